"""Runs each target on its seeds, on the inputs that once broke it, and then on new ones."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from rig.system import BUILD

from .seeds import SEEDS

PROGRAMS = BUILD / "fuzz/test/fuzz"
REGRESSIONS = Path(__file__).with_name("regressions")
BRIEF = ["-seed=1", "-runs=5000"]


def built_targets():
    """Returns the names of the programs that test/fuzz/meson.build defines."""
    targets = json.loads((BUILD / "fuzz/meson-info/intro-targets.json").read_text())
    return {
        target["name"]
        for target in targets
        if target["type"] == "executable" and target["defined_in"].endswith("test/fuzz/meson.build")
    }


def fuzz(target, limits):
    """Returns whether the target survived. An input that breaks it is kept in the run's folder."""
    folder = BUILD / "fuzz/runs" / target
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "corpus").mkdir(parents=True)
    seeds = list(SEEDS[target]())
    assert seeds, f"{target} has no seeds"
    for number, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    for path in REGRESSIONS.glob(f"{target}-*"):
        shutil.copy(path, folder / "corpus")

    command = [PROGRAMS / target, *limits, "-max_len=32768", "-close_fd_mask=3", "corpus"]
    with (folder / "log").open("w") as log:
        passed = subprocess.run(command, cwd=folder, stderr=log).returncode == 0
    lines = (folder / "log").read_text(errors="replace").splitlines()
    if passed:
        print(f"{target}: {lines[-1]}", flush=True)
    else:
        print(f"{folder}:", *lines[-60:], sep="\n", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument(
        "--seconds", type=int, help="time per target; by default a brief run with a fixed seed"
    )
    parser.add_argument("--only", nargs="+", choices=SEEDS, default=SEEDS)
    options = parser.parse_args()

    forgotten = built_targets() - SEEDS.keys()
    assert not forgotten, f"{forgotten} would never run: add seeds to seeds.py"

    limits = [f"-max_total_time={options.seconds}"] if options.seconds else BRIEF
    results = [fuzz(target, limits) for target in options.only]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
