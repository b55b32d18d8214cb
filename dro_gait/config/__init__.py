"""Settings and the cost definition, shared by the nodes, the command line and Python."""

from dro_gait.config.parameter_file import read_parameters
from dro_gait.config.settings import DEVICES, FLAGS, MAX_GAITS, MODELS, ROW_COLUMNS, Settings
from dro_gait.config.values import column_name

__all__ = [
    "DEVICES",
    "FLAGS",
    "MAX_GAITS",
    "MODELS",
    "ROW_COLUMNS",
    "Settings",
    "column_name",
    "read_parameters",
]
