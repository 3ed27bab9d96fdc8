"""The shim as a VM pod's startup probe."""

import subprocess
from pathlib import Path

import pytest

from rig.system import BUILD
from support.api import eventually

SHIM = BUILD / "davit-shim"


def test_the_startup_probe_waits_for_the_guest(folder):
    with subprocess.Popen([SHIM, "exists", folder / "booted"]) as probe:
        state = Path(f"/proc/{probe.pid}/stat")
        eventually(lambda: "(davit-shim) S" in state.read_text(), seconds=5)
        (folder / "booted").touch()
        assert probe.wait(timeout=60) == 0


@pytest.mark.long
def test_the_startup_probe_fails_if_no_guest_starts(folder):
    assert subprocess.run([SHIM, "exists", folder / "booted"], timeout=60).returncode == 1
