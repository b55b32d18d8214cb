import sys

from dro_gait.cli.main import main

sys.exit(main())
