"""Gives the rig, and each node in it, a cgroup tree of its own, under version 1 or 2."""

import os
from contextlib import suppress
from pathlib import Path

from .system import RigError, run

ROOT = Path("/sys/fs/cgroup")


def is_version_2() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def version_1_hierarchies() -> dict[str, str]:
    """Maps each hierarchy's controllers, such as "cpu,cpuacct", to this process's cgroup."""
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return {controllers: path for _, controllers, path in rows if controllers}


def mount_point(controllers: str) -> Path:
    return ROOT / controllers.removeprefix("name=")


def plan(name: str) -> list[Path]:
    """Returns the folders that a new cgroup will have: one for each hierarchy."""
    if not is_version_2():
        # Stay below the caller's cgroup, so that its limits still apply.
        hierarchies = version_1_hierarchies().items()
        return [mount_point(key) / path.lstrip("/") / name for key, path in hierarchies]

    # The caller's cgroup has processes, so it cannot hand controllers down.
    lacking = {"cpu", "memory", "pids"} - set((ROOT / "cgroup.subtree_control").read_text().split())
    if lacking:
        raise RigError(f"it needs {' and '.join(lacking)} in {ROOT}/cgroup.subtree_control")
    return [ROOT / name]


def join(folders: list[Path]) -> None:
    """Creates a cgroup and moves this process into it."""
    for folder in folders:
        folder.mkdir()
        if not is_version_2() and (folder / "cpuset.cpus").exists():
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (folder / setting).write_text((folder.parent / setting).read_text())
        (folder / "cgroup.procs").write_text("0")


def mount_own_root() -> None:
    """In new mount and cgroup namespaces, makes /sys show this network and this cgroup alone."""
    version_2 = is_version_2()
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    if version_2:
        run("mount", "-t", "cgroup2", "cgroup2", ROOT)
        hand_controllers_down()
        return

    run("mount", "-t", "tmpfs", "cgroups", ROOT)
    for controllers in version_1_hierarchies():
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        mount_point(controllers).mkdir()
        run("mount", "-t", "cgroup", "-o", options, "cgroup", mount_point(controllers))


def hand_controllers_down() -> None:
    join([ROOT / "daemons"])
    controllers = (ROOT / "cgroup.controllers").read_text().split()
    (ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def remove(folders: list[Path]) -> bool:
    """Removes a cgroup and its children. Returns False if a process is still inside."""
    try:
        for folder in folders:
            for path, _, _ in os.walk(folder, topdown=False):
                os.rmdir(path)
    except OSError:
        return False
    return True


def members() -> set[int]:
    """Returns the processes anywhere below the root that `mount_own_root` gave the caller."""
    found: set[int] = set()
    for folder, _, _ in os.walk(ROOT if is_version_2() else mount_point("pids")):
        with suppress(FileNotFoundError):
            found.update(map(int, Path(folder, "cgroup.procs").read_text().split()))

    # A process that this PID namespace cannot see is listed as 0.
    return found - {0}
