"""Prints the table. Arguments pick some of its parts."""

import subprocess
import sys
from importlib import import_module

from benchmarks.markdown import print_rows, print_table
from benchmarks.peers.rows import HEADER

PARTS = ("duals", "learning", "large_logs", "serving")

if len(sys.argv) == 2:
    for rows in import_module(f"benchmarks.peers.{sys.argv[1]}").ALL:
        print_rows(rows())
else:
    print_table(HEADER, [], end="")
    # A process each, so that no part inherits another's memory or threads.
    for part in sys.argv[1:] or PARTS:
        subprocess.run([sys.executable, "-m", "benchmarks.peers", part], check=True)
    print()
