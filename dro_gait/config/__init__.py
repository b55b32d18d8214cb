"""Settings and the cost definition, shared by the nodes, the command line and Python."""

from dro_gait.config.cost import FLAGS, ROW_COLUMNS
from dro_gait.config.robot import MAX_GAITS
from dro_gait.config.settings import CHOICES, Settings, read_parameters
from dro_gait.config.transitions import Transition
from dro_gait.config.values import column_name, spelled_as

__all__ = [
    "CHOICES",
    "FLAGS",
    "MAX_GAITS",
    "ROW_COLUMNS",
    "Settings",
    "Transition",
    "column_name",
    "read_parameters",
    "spelled_as",
]
