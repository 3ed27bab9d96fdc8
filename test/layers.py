"""Checks that each folder of lib/ includes only what the design allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]

# Each folder, and those directly below it.
USES = {
    "base": "",
    "http": "base",
    "kube": "http",
    "plan": "base",
    "api": "kube plan",
    "resolve": "api",
    "pod": "resolve",
    "controller": "pod",
    "device": "plan",
    "launcher": "device api",  # Of api, it links only the table of reasons.
    "node": "device",
    "cli": "controller device",
}


def reach(folder: str) -> set[str]:
    return {folder}.union(*(reach(used) for used in USES[folder].split()))


def faults() -> Iterator[str]:
    for path in sorted(REPO.glob("lib/*/*.[ch]")):
        name = path.relative_to(REPO)
        if path.parent.name not in USES:
            yield f"{name}: its folder is not in the layout"
            continue
        included = re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
        for folder in sorted(set(included) - reach(path.parent.name)):
            yield f"{name}: it may not use lib/{folder}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
