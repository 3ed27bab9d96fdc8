"""Runs every end-to-end test on one rig: three at a time, and then those that must be alone."""

import subprocess
import sys
from pathlib import Path

from support.installed_rig import inside_new_rig

PYTEST = [sys.executable, "-B", "-m", "pytest", Path(__file__).parent]
ROUNDS = (["-m", "not alone", "--numprocesses=3", "--dist=loadgroup"], ["-m", "alone"])


def main():
    with inside_new_rig():
        for options in ROUNDS:
            if status := subprocess.call([*PYTEST, *options, *sys.argv[1:]]):
                sys.exit(status)


if __name__ == "__main__":
    main()
