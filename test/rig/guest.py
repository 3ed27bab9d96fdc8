"""Builds a small Linux guest: Debian's kernel, and BusyBox in an initrd."""

import atexit
import functools
import lzma
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import sysroot
from .system import BUILD, Argument, run
from .tools import cache_lock, unpack_package

# guest-init loads the modules of the first line. A test's script loads any others that it needs.
MODULES = """
    virtio_pci virtio_blk virtio_net isofs button evdev pvpanic-pci
    efivarfs ahci sd_mod sr_mod e1000e virtio-rng virtiofs ext4 crc32c_generic xhci-pci
    9p 9pnet_virtio vfio_iommu_type1 vfio-pci kvm-amd snd-hda-intel tun vhost_net nvme virtio_mem
    virtio_scsi e1000
""".split()

# Mitigations and self-tests are slow under emulation, and the timer check fails on a busy machine.
CMDLINE = "console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check"
BOOT_MENU = f"DEFAULT linux\nLABEL linux\nKERNEL vmlinuz\nAPPEND initrd=initrd {CMDLINE}\n"


@cache_lock()
def add_modules(kernel_tree: Path, root: Path, modules: list[str]) -> None:
    version = next((kernel_tree / "lib/modules").iterdir()).name
    run("depmod", "--basedir", kernel_tree, version)
    location = [f"--dirname={kernel_tree}", f"--set-version={version}"]
    steps = run("modprobe", *location, "--all", "--show-depends", *modules)
    files = dict.fromkeys(Path(name) for name in re.findall(r"^insmod (.+\.ko\S*)", steps, re.M))

    for file in files:
        target = root / file.relative_to(kernel_tree)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    run("depmod", "--basedir", root, version)


def uncompressed(bz_image: bytes) -> bytes:
    """Extracts the ELF kernel. A guest that must unpack its kernel takes twice as long to boot."""
    setup_sectors = bz_image[0x1F1]
    payload_offset = int.from_bytes(bz_image[0x248:0x24C], "little")
    start = (1 + setup_sectors) * 512 + payload_offset
    return lzma.LZMADecompressor().decompress(bz_image[start:])


def build_kernel(folder: Path) -> None:
    """Writes `initrd`, and the kernel: `vmlinuz` is compressed, and `vmlinux` is not."""
    kernel_tree = unpack_package("linux-image-amd64")
    bz_image = next(kernel_tree.glob("boot/vmlinuz-*")).read_bytes()
    (folder / "vmlinuz").write_bytes(bz_image)
    (folder / "vmlinux").write_bytes(uncompressed(bz_image))

    root = folder / "root"
    (root / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(Path(__file__).with_name("guest-init"), root / "init")
    add_modules(kernel_tree, root, MODULES)
    write_initrd(root, folder / "initrd")


def build_agent_initrd(folder: Path) -> None:
    """Writes `initrd-agent`, with which the guest runs Debian's qemu-guest-agent."""
    root = shutil.copytree(folder / "root", folder / "agent-root")
    add_modules(unpack_package("linux-image-amd64"), root, ["virtio_console"])
    program = unpack_package("qemu-guest-agent") / "usr/sbin/qemu-ga"
    shutil.copy(Path(__file__).with_name("guest-start-agent"), root / "bin/start-agent")

    # QEMU needs the same libraries, so the shipped system has them.
    add_program(root, program, sysroot.loader(sysroot.shipped()))
    write_initrd(root, folder / "initrd-agent")


def add_program(root: Path, program: Path, loader: Sequence[Argument]) -> None:
    """Copies a program, and the libraries that the command `loader` finds for it."""
    shutil.copy(program, root / "bin")
    (root / "lib64").mkdir(exist_ok=True)
    shutil.copy(loader[0], root / "lib64")
    for library in re.findall(r"\.so\S* => (/.+) \(0x", run(*loader, "--list", program)):
        shutil.copy(library, root / "lib")


def write_initrd(root: Path, target: Path) -> None:
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    run("cpio", "--create", "--format=newc", f"--file={target}", stdin=names, cwd=root)


def build_disks(folder: Path) -> None:
    """Writes `disk.raw` and `disk.qcow2`, which boot the kernel in `folder` from a BIOS."""
    disk = folder / "disk.raw"
    (folder / "syslinux.cfg").write_text(BOOT_MENU)
    run("mformat", "-C", "-T", "65536", "-h", "16", "-s", "32", "-i", disk, "::")
    run("mcopy", "-i", disk, "vmlinuz", "initrd", "syslinux.cfg", "::", cwd=folder)
    run("syslinux", "--install", disk)
    run("qemu-img", "convert", "-f", "raw", "-O", "qcow2", disk, folder / "disk.qcow2")


@functools.cache
def build() -> Path:
    """Returns a folder with the kernel, the initrd and the disks. It is removed at exit."""
    sysroot.ensure_tools()
    folder = Path(tempfile.mkdtemp(prefix="guest-", dir=BUILD))
    atexit.register(shutil.rmtree, folder)
    build_kernel(folder)
    build_disks(folder)
    return folder


@functools.cache
def agent_initrd() -> Path:
    """The initrd for tests that need the guest agent. Other tests boot faster without it."""
    build_agent_initrd(build())
    return build() / "initrd-agent"


def write_seed(script: str, target: Path) -> None:
    """Writes a disk from which the guest runs `script` as it boots."""
    source = target.with_name("user-data")
    source.write_text(f"#!/bin/sh\n{script}\n")
    run("genisoimage", "-quiet", "-volid", "cidata", "-rock", "-output", target, source)
