"""Builds a small Linux guest: Debian's kernel, and BusyBox in an initrd."""

import shutil
from pathlib import Path

from .system import run
from .tools import unpack_package

MODULES = ("virtio_pci", "virtio_blk", "virtio_net", "isofs", "button", "evdev", "pvpanic-pci")
BOOT_MENU = "DEFAULT linux\nLABEL linux\nKERNEL vmlinux\nAPPEND initrd=initrd console=ttyS0 quiet\n"


def add_modules(kernel_tree: Path, root: Path) -> None:
    version = next((kernel_tree / "lib/modules").iterdir()).name
    run("depmod", "--basedir", kernel_tree, version)
    location = [f"--dirname={kernel_tree}", f"--set-version={version}"]
    steps = run("modprobe", *location, "--all", "--show-depends", *MODULES).splitlines()
    files = dict.fromkeys(Path(step.split()[1]) for step in steps if step.startswith("insmod"))

    # The numbers keep the order in which they must be loaded.
    (root / "modules").mkdir()
    for number, file in enumerate(files):
        shutil.copy(file, root / "modules" / f"{number:02}-{file.name}")


def build_kernel(folder: Path) -> None:
    """Writes `vmlinux` and `initrd`."""
    kernel_tree = unpack_package("linux-image-cloud-amd64")
    shutil.copy(next(kernel_tree.glob("boot/vmlinuz-*")), folder / "vmlinux")

    root = folder / "root"
    (root / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(Path(__file__).with_name("guest-init"), root / "init")
    add_modules(kernel_tree, root)

    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    run("cpio", "--create", "--format=newc", f"--file={folder / 'initrd'}", stdin=names, cwd=root)


def build_disks(folder: Path) -> None:
    """Writes `disk.raw` and `disk.qcow2`, which boot the kernel in `folder` from a BIOS."""
    disk = folder / "disk.raw"
    (folder / "syslinux.cfg").write_text(BOOT_MENU)
    run("mformat", "-C", "-T", "65536", "-h", "16", "-s", "32", "-i", disk, "::")
    run("mcopy", "-i", disk, "vmlinux", "initrd", "syslinux.cfg", "::", cwd=folder)
    run("syslinux", "--install", disk)
    run("qemu-img", "convert", "-f", "raw", "-O", "qcow2", disk, folder / "disk.qcow2")
