import sys

from dro_gait.cli.main import run

sys.exit(run())
