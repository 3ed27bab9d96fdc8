"""Filling volumes, and what must never happen to one."""

import hashlib
import signal
import socket

import pytest

from rig.system import run
from support.web import serving

MIB = 1024 * 1024
CONTENT = b"a system".ljust(2 * MIB, b"!")
UNFINISHED_MARK = b"davit: this volume is being filled\n"


@pytest.fixture
def url(folder):
    (folder / "image.raw").write_bytes(CONTENT)
    run("qemu-img", "convert", "-O", "qcow2", folder / "image.raw", folder / "image.qcow2")
    with serving(folder) as address:
        yield address


@pytest.fixture
def disk_file(machine):
    return machine.at("/mnt/disk-0/disk.img")


@pytest.fixture
def block(folder, machine):
    """The first disk's block device, which is a loop device of 8 MiB."""
    run("truncate", "--size=8M", folder / "block")
    device = run("losetup", "--find", "--show", folder / "block").strip()
    machine.at("/dev/davit-disk-0").symlink_to(device)
    yield machine.at("/dev/davit-disk-0")
    run("losetup", "--detach", device)


def volume(source="volumeFile", size=8 * MIB, **populate):
    disk = {"name": "root", "source": source, "size": size}
    return {"disks": [{**disk, "populate": populate} if populate else disk]}


def boot_once(launchers, **options):
    launcher = launchers.boot(graceSeconds=0, **options)
    launchers.stop_all()
    return launcher.log()


def test_a_download_is_converted_grown_and_done_once(launchers, url, folder, disk_file):
    digest = hashlib.sha256((folder / "image.qcow2").read_bytes()).hexdigest()
    log = boot_once(launchers, **volume(url=f"{url}/image.qcow2", sha256=digest.upper()))
    assert "downloading disk" in log and "filling disk" in log
    assert disk_file.read_bytes() == CONTENT.ljust(8 * MIB, b"\0")

    disk_file.write_bytes(b"my work")
    boot_once(launchers, **volume(size=16 * MIB, url=f"{url}/image.qcow2"))
    assert disk_file.read_bytes() == b"my work".ljust(16 * MIB, b"\0")


@pytest.mark.parametrize(
    ("name", "settings", "error"),
    [
        ("image.raw", {"sha256": "0" * 64}, "the download's sha256 is"),
        ("absent", {}, "404"),
        ("sparse", {}, "the image has 20Mi, and the volume has room for 8Mi"),
        ("image.raw", {"size": MIB}, "the download is larger than the volume"),
        ("overlay", {}, "backing file"),
        ("split", {}, "data file"),
    ],
)
def test_a_failed_fill_leaves_nothing(launchers, url, folder, disk_file, name, settings, error):
    create = ("qemu-img", "create", "-f", "qcow2")
    run(*create, "-F", "raw", "-b", folder / "image.raw", folder / "overlay")
    run(*create, folder / "sparse", "20M")
    run(*create, "-o", f"data_file={folder}/data", folder / "split", "1M")

    assert error in launchers.failure("DiskUnusable", **volume(url=f"{url}/{name}", **settings))
    assert not list(disk_file.parent.iterdir())


def test_an_interrupted_fill_is_started_again(launchers, url, disk_file):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        launcher = launchers.start(**volume(url=f"http://127.0.0.1:{silent.getsockname()[1]}/"))
        silent.settimeout(120)
        with silent.accept()[0]:
            launcher.kill()

    assert "has no disk.img" in launchers.failure("DiskUnusable", **volume())
    boot_once(launchers, **volume(url=f"{url}/image.raw"))
    assert disk_file.read_bytes().startswith(CONTENT)
    assert list(disk_file.parent.iterdir()) == [disk_file]


def test_a_stop_ends_a_download(launchers, disk_file):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        launcher = launchers.start(**volume(url=f"http://127.0.0.1:{silent.getsockname()[1]}/"))
        launcher.wait_for_text("downloading")
        launcher.signal(signal.SIGTERM)
        assert launcher.wait() == 0
    assert launchers.outcome()["reason"] == "Terminated"
    assert not list(disk_file.parent.iterdir())


def test_a_block_volume_is_filled_only_if_blank_or_unfinished(launchers, url, block):
    filled = volume("volumeBlock", url=f"{url}/image.qcow2")
    work = (bytes(MIB + 5) + b"my work").ljust(8 * MIB, b"\0")
    block.write_bytes(work)
    assert "the volume has data" in boot_once(launchers, **filled)
    assert block.read_bytes() == work

    block.write_bytes(UNFINISHED_MARK)
    assert "was interrupted" in launchers.failure("DiskUnusable", **volume("volumeBlock"))
    boot_once(launchers, **filled)
    assert block.read_bytes().startswith(CONTENT)


def test_a_header_that_a_guest_wrote_is_only_data(launchers, folder, disk_file):
    """If QEMU probed the disk's format, it would fail to find the backing file."""
    run("qemu-img", "create", "-f", "qcow2", "-u", "-F", "raw", "-b", "/absent", disk_file, "1M")
    run("truncate", "--size=1M", disk_file)
    boot_once(launchers, **volume())

    disk_file.unlink()
    disk_file.symlink_to(folder / "plan")
    assert "not a plain file" in launchers.failure("DiskUnusable", **volume())


def test_a_disk_in_use_is_awaited_for_a_while(launchers, disk_file):
    disk_file.write_bytes(CONTENT)
    first = launchers.boot(**volume())
    assert "still has it locked" in launchers.failure("DiskBusy", "--busy-timeout=1s", **volume())

    second = launchers.start(**volume())
    second.wait_for_text("waiting for a disk")
    first.signal(signal.SIGTERM)
    second.wait_for_text("the guest has started")
