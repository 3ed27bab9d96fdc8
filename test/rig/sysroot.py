"""Unpacks Debian 13 under .cache/, so that the rig and the tests run the QEMU, the firmware and the
libraries that the images ship. Nothing is installed, and the machine's apt is not reconfigured."""

import functools
import hashlib
import os
import shlex
import sys
import tempfile
from pathlib import Path

from .namespaces import NEW_MOUNTS, unshare
from .system import CACHE, SHIPPED_TOOLS, Argument, RigError, run, succeeds
from .tools import cache_lock

SHIPPED_RELEASE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LIBRARIES = "usr/lib/x86_64-linux-gnu"

COLLECTOR_PACKAGES = ("base-files", "bash", "coreutils", "grep", "libc-bin", "ca-certificates")
RIG_PACKAGES = ("containerd", "qemu-system-arm", "qemu-efi-aarch64", "libllhttp-dev")

QEMU_SYSTEMS = ("qemu-system-x86_64", "qemu-system-aarch64")
QEMU_TOOLS = (
    "usr/bin/qemu-img",
    "usr/bin/qemu-io",
    "usr/bin/qemu-storage-daemon",
    "usr/libexec/virtiofsd",
)
FIRMWARE_FOLDERS = ("OVMF", "qemu-efi-aarch64")
CONTAINERD_PROGRAMS = ("containerd", "containerd-shim-runc-v2", "ctr")


def mirrors(label: str) -> list[str]:
    """Returns this machine's mirrors of the archive with that label."""
    listing = ("--format=$(REPO_URI)", "Origin: Debian", f"Label: {label}")
    return run("apt-get", "indextargets", *listing).split()


def sources(release: str) -> list[str]:
    if not mirrors("Debian"):
        succeeds("apt-get", "update")
    if not mirrors("Debian"):
        raise RigError("apt knows no mirror of Debian; see why `apt-get update` fails")

    suites = {release: mirrors("Debian"), f"{release}-security": mirrors("Debian-Security")}
    return [
        f"deb [signed-by={KEYRING}] {urls[0]} {suite} main"
        for suite, urls in suites.items()
        if urls
    ]


def bootstrap(release: str, root: Path, *options: str) -> None:
    """Runs mmdebstrap, whose apt has a state of its own and verifies Debian's signatures."""
    proxies = run("apt-config", "dump", "Acquire::http::Proxy", "Acquire::https::Proxy")
    settings = [f"--aptopt={line}" for line in proxies.splitlines()]
    run("mmdebstrap", "--quiet", *settings, *options, release, root, *sources(release))


def packages_for(*kinds: str) -> list[str]:
    return run(Path(__file__).with_name("packages.sh"), "--list", *kinds).split()


def bundle_certificates(root: Path) -> None:
    """Writes the file that ca-certificates would write if it were installed."""
    certificates = sorted(root.glob("usr/share/ca-certificates/mozilla/*.crt"))
    bundle = b"".join(path.read_bytes() for path in certificates)
    (root / "etc/ssl/certs/ca-certificates.crt").write_bytes(bundle)


def unpack(release: str, packages: list[str]) -> Path:
    """Returns a root with those packages and all that they need. It is kept for the next call."""
    include = ",".join(sorted({*packages, *COLLECTOR_PACKAGES}))
    target = CACHE / "roots" / f"{release}-{hashlib.sha256(include.encode()).hexdigest()[:12]}"
    if target.exists():
        return target

    with cache_lock():
        if target.exists():
            return target
        print(f"Unpacking QEMU and libraries from Debian {release}", file=sys.stderr)
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder) / "root"
            bootstrap(release, draft, "--variant=extract", f"--include={include}")
            bundle_certificates(draft)
            (draft / "mnt").mkdir(exist_ok=True)
            draft.rename(target)
    return target


@functools.cache
def shipped() -> Path:
    return unpack(SHIPPED_RELEASE, [*packages_for("launcher", "libraries"), *RIG_PACKAGES])


def passt_command() -> list[Argument]:
    """Debian 12's passt lacks vhost-user."""
    root = unpack(SHIPPED_RELEASE, ["passt"])
    return [*loader(root), root / "usr/bin/passt"]


def run_in(root: Path, folders: dict[str, Path], *command: Argument) -> str:
    """Runs a command with `root` as its root, and with each of `folders` at /mnt/NAME."""
    mounts = [f"{name}={folder}" for name, folder in folders.items()]
    script = Path(__file__).with_name("in-root")
    return run("unshare", "--mount", script, root, *mounts, "--", *command)


def loader(root: Path) -> tuple[Argument, ...]:
    """The start of a command that runs a program with the libraries of `root`."""
    folders = f"{root / LIBRARIES}:{root / LIBRARIES}/swtpm"
    return (root / LIBRARIES / "ld-linux-x86-64.so.2", "--library-path", folders)


def wrapper_text(root: Path, program: Path, *arguments: Argument) -> str:
    """Debian 12's C library is too old for these programs, so Debian 13's loader runs them."""
    modules = f"QEMU_MODULE_DIR={root / LIBRARIES}/qemu"
    words = ("env", modules, *loader(root), program, *arguments)
    return f'#!/bin/sh\nexec {shlex.join(str(word) for word in words)} "$@"\n'


@functools.cache
def ensure_tools() -> None:
    """Fills SHIPPED_TOOLS. Each file is replaced in one step, since another suite may run it."""
    root = shipped()
    firmware = ("-L", root / "usr/share/qemu", "-L", root / "usr/share/seabios")
    wrappers = {Path(path).name: wrapper_text(root, root / path) for path in QEMU_TOOLS}
    wrappers["swtpm"] = wrapper_text(root, root / "usr/bin/swtpm")
    for name in QEMU_SYSTEMS:
        wrappers[name] = wrapper_text(root, root / "usr/bin" / name, *firmware)

    SHIPPED_TOOLS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SHIPPED_TOOLS.parent) as folder:
        drafts = Path(folder)
        for name, text in wrappers.items():
            (drafts / name).write_text(text)
            (drafts / name).chmod(0o755)
        for name in CONTAINERD_PROGRAMS:
            (drafts / name).symlink_to(root / "usr/bin" / name)
        for draft in list(drafts.iterdir()):
            draft.rename(SHIPPED_TOOLS / draft.name)


@functools.cache
def use_shipped_qemu() -> None:
    """Lets this process start a launcher outside its image: QEMU is on the PATH, and the firmware
    is where the image has it. The rest of the machine does not see these mounts."""
    ensure_tools()
    os.environ["PATH"] = f"{SHIPPED_TOOLS}:{os.environ['PATH']}"

    unshare(NEW_MOUNTS)
    run("mount", "--make-rslave", "/")

    # An overlay makes the mount points, which this machine may lack, without changing the machine.
    with tempfile.TemporaryDirectory() as folder:
        run("mount", "-t", "tmpfs", "points", folder)
        for name in FIRMWARE_FOLDERS:
            (Path(folder) / name).mkdir()
        run("mount", "-t", "overlay", f"-olowerdir={folder}:/usr/share", "share", "/usr/share")
        run("umount", "--lazy", folder)
    for name in FIRMWARE_FOLDERS:
        run("mount", "--bind", "-oro", shipped() / "usr/share" / name, f"/usr/share/{name}")
