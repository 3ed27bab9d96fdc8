"""Small disk images, archives and block devices."""

import io
import random
import struct
import tarfile
import zipfile
from contextlib import contextmanager

from rig.system import run

SECTOR = 512


def partition_table(size):
    """Returns the first sector of a disk that one partition fills."""
    entry = struct.pack("<B3xB3xII", 0, 0x83, 1, size // SECTOR - 1)
    return (bytes(446) + entry).ljust(510, b"\0") + b"\x55\xaa"


def partitioned(size, seed=0):
    """Returns a disk with one partition. Its second quarter is zeros, and the rest is random."""
    table = partition_table(size)
    data = random.Random(seed).randbytes(size)
    return table + data[SECTOR:size // 4] + bytes(size // 4) + data[size // 2:]


@contextmanager
def loop_device(file, link, sector_size=SECTOR):
    """Makes `link` lead to a block device of 8 MiB, whose data is in the sparse `file`."""
    run("truncate", "--size=8M", file)
    device = run("losetup", "--find", "--show", f"--sector-size={sector_size}", file).strip()
    try:
        link.symlink_to(device)
        yield
    finally:
        run("losetup", "--detach", device)


def as_tar(files):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return output.getvalue()


def as_zip(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()
