"""Runs the command line as `python -m dro_gait`."""

import sys

from dro_gait.cli.main import run

sys.exit(run())
