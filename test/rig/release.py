"""Builds Davit's first release from this repository's history, for the tests of an upgrade."""

import shutil
from pathlib import Path

from . import sysroot
from .system import CACHE, REPO, RigError, run, succeeds

COMMIT = "31970cca2d911d86d0096527e025dfa5891ad007"
VERSION = "0.1.0"
SOURCE = CACHE / f"release-{COMMIT[:7]}"
PROGRAMS = SOURCE / "build"
PACKAGES = "qemu-system-x86 seabios ovmf qemu-utils genisoimage nftables e2fsprogs curl".split()


def system() -> Path:
    """Returns what that release's images were made from: Debian 12, with QEMU 7.2."""
    return sysroot.unpack("bookworm", [*PACKAGES, *sysroot.packages_for("libraries")])


def unpack(folder: Path) -> None:
    """Writes that release's source into `folder`."""
    if not succeeds("git", "-C", REPO, "cat-file", "-e", f"{COMMIT}^{{commit}}"):
        raise RigError(
            f"the first release is built from commit {COMMIT[:7]}, which this checkout lacks; "
            "use a full clone, or run `git fetch --unshallow`"
        )
    run("git", "-C", REPO, "archive", f"--output={folder / 'source.tar'}", COMMIT)
    run("tar", "--extract", "--file=source.tar", cwd=folder)


def build() -> None:
    """Fills SOURCE and PROGRAMS, unless an earlier call has."""
    finished = SOURCE / "finished"
    if finished.exists():
        return

    shutil.rmtree(SOURCE, ignore_errors=True)
    SOURCE.mkdir(parents=True)
    unpack(SOURCE)
    run("meson", "setup", PROGRAMS, SOURCE)
    run("meson", "compile", "-C", PROGRAMS)
    finished.touch()
