"""Settings and the cost definition, shared by the nodes, the command line and Python."""

from dro_gait.config.parameter_file import read_parameters
from dro_gait.config.settings import CHOICES, FLAGS, MAX_GAITS, ROW_COLUMNS, Limit, Settings
from dro_gait.config.values import column_name

__all__ = [
    "CHOICES",
    "FLAGS",
    "MAX_GAITS",
    "ROW_COLUMNS",
    "Limit",
    "Settings",
    "column_name",
    "read_parameters",
]
