"""Filling volumes, and what must never happen to one."""

import bz2
import contextlib
import gzip
import hashlib
import lzma
import random
import shutil
import signal
import socket
import ssl
import threading

import pytest

from rig.system import run
from support.api import eventually
from support.disks import as_tar, as_zip, loop_device, partitioned
from support.launcher import failing_call
from support.promises import check_disk
from support.web import QuietHandler, serving

MIB = 1024 * 1024
GIB = 1024 * MIB
CONTENT = b"a system".ljust(2 * MIB, b"!")
UNFINISHED_MARK = b"davit: this volume is being filled\n"
DISK = partitioned(4 * MIB)
NOISE = random.Random(1).randbytes(8 * MIB)
SIGN_IN_PAGE = b"<!DOCTYPE html>\n<title>Sign in</title>".ljust(2 * MIB)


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
    with loop_device(folder / "block", machine.at("/dev/davit-disk-0")):
        yield machine.at("/dev/davit-disk-0")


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


# Formats


def converted(folder, kind, *options):
    """Returns DISK in another of qemu-img's formats."""
    (folder / "source").write_bytes(DISK)
    run("qemu-img", "convert", "-O", kind, *options, folder / "source", folder / "converted")
    return (folder / "converted").read_bytes()


def zstd(folder, content):
    (folder / "source").write_bytes(content)
    run("zstd", "--force", "--quiet", folder / "source")
    return (folder / "source.zst").read_bytes()


def xz(content):
    return lzma.compress(content, preset=0)


def sparse_tar(folder, content=DISK):
    """Google Cloud's layout."""
    (folder / "disk.raw").write_bytes(content)
    run("fallocate", "--dig-holes", folder / "disk.raw")
    run("tar", "--format=oldgnu", "--sparse", "-czf", "sparse.tgz", "disk.raw", cwd=folder)
    return (folder / "sparse.tgz").read_bytes()


def ext4(folder):
    run("mke2fs", "-q", "-t", "ext4", folder / "ext4", "4M")
    return (folder / "ext4").read_bytes()


def iso(folder):
    run("genisoimage", "-quiet", "-output", folder / "iso", folder / "image.raw")
    return (folder / "iso").read_bytes()


def vmdk_with_parent(folder):
    converted(folder, "vmdk")
    parent = ("-F", "vmdk", "-b", folder / "converted")
    run("qemu-img", "create", "-f", "vmdk", *parent, folder / "child")
    return (folder / "child").read_bytes()


def with_a_flipped_byte(content):
    middle = len(content) * 3 // 4
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1:]


def with_a_wild_table(qcow2):
    table = int.from_bytes(qcow2[40:48], "big")
    return qcow2[:table] + (1 << 40).to_bytes(8, "big") + qcow2[table + 8:]


def packed_five_times(content):
    for _ in range(5):
        content = gzip.compress(content, 1)
    return content


PUBLISHED = {
    "raw": lambda _: DISK,
    "gzip": lambda _: gzip.compress(DISK),
    "gzip in parts": lambda _: gzip.compress(DISK[:99]) + gzip.compress(DISK[99:]) + bytes(9),
    "xz": lambda _: xz(DISK),
    "bzip2": lambda _: bz2.compress(DISK),
    "zstd": lambda folder: zstd(folder, DISK),
    "zip": lambda _: as_zip({"README": b"hello\n", "._a.img": b"\0\5", "a": DISK}),
    "tar.xz": lambda _: xz(as_tar({"disk.raw": DISK, "disk.raw.sha256": b"0\n"})),
    "sparse tar.gz": sparse_tar,
    "qcow2.xz": lambda folder: xz(converted(folder, "qcow2")),
    "compressed qcow2": lambda folder: converted(folder, "qcow2", "-c"),
    "vmdk": lambda folder: converted(folder, "vmdk"),
    "ova": lambda folder: as_tar(
        {"a.ovf": b"<a/>", "a.vmdk": converted(folder, "vmdk", "-osubformat=streamOptimized")}
    ),
    "vhd": lambda folder: converted(folder, "vpc"),
    "fixed vhd": lambda folder: converted(folder, "vpc", "-osubformat=fixed"),
    "vhdx.zip": lambda folder: as_zip({"a.vhdx": converted(folder, "vhdx")}),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_image_is_imported_as_it_is_published(launchers, url, folder, disk_file, name):
    published = PUBLISHED[name](folder)
    (folder / "file").write_bytes(published)
    boot_once(launchers, **volume(url=f"{url}/file"))
    assert disk_file.read_bytes() == DISK.ljust(8 * MIB, b"\0")
    assert disk_file.stat().st_blocks * 512 < 3.5 * MIB


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_image_that_is_cut_short_is_refused(launchers, url, folder, disk_file, name):
    (folder / "file").write_bytes(PUBLISHED[name](folder)[: -128 * 1024])
    assert "cut short" in launchers.failure("DiskUnusable", **volume(url=f"{url}/file"))
    assert not list(disk_file.parent.iterdir())


UNSOUND = {
    "is a web page": lambda _: SIGN_IN_PAGE,
    "unpacked image is a web page": lambda _: gzip.compress(SIGN_IN_PAGE),
    "is a JSON document": lambda _: b'{"error": "denied"}',
    "is text": lambda _: b"version https://git-lfs.example.com/spec/v1\n",
    "is empty": lambda _: b"",
    "is not a disk image": lambda _: NOISE[: 2 * MIB],
    "gzip file is damaged": lambda _: with_a_flipped_byte(gzip.compress(DISK)),
    "zip file is damaged": lambda _: with_a_flipped_byte(as_zip({"a": DISK})),
    "zstd file is damaged": lambda folder: with_a_flipped_byte(zstd(folder, DISK)),
    "bzip2 file is damaged": lambda _: with_a_flipped_byte(bz2.compress(DISK)),
    "xz file is damaged": lambda _: xz(as_tar({"a": DISK}))[:-4],
    "qcow2 image is damaged": lambda folder: with_a_wild_table(converted(folder, "qcow2")),
    "data beyond its end": lambda folder: converted(folder, "qcow2")[:-100],
    "has a backing file": vmdk_with_parent,
    "is a VMDK descriptor": lambda folder: converted(folder, "vmdk", "-osubformat=monolithicFlat"),
    "is a VDI file": lambda folder: converted(folder, "vdi"),
    "holds no disk image": lambda _: as_zip({"README": b"hello\n"}),
    "more than one disk image": lambda _: as_tar({"a": DISK, "b": DISK}),
    "packed more than 4 times": lambda _: packed_five_times(DISK),
    "image is larger than the volume": lambda _: gzip.compress(DISK + bytes(5 * MIB), 1),
    "larger than the volume": lambda _: as_zip({"filler": bytes(80 * MIB), "a": DISK}),
}


@pytest.mark.parametrize("cause", UNSOUND)
def test_what_is_not_a_sound_image_is_refused(launchers, url, folder, disk_file, cause):
    (folder / "file").write_bytes(UNSOUND[cause](folder))
    assert cause in launchers.failure("DiskUnusable", **volume(url=f"{url}/file"))
    assert not list(disk_file.parent.iterdir())


@pytest.mark.parametrize(
    "pack",
    [
        "qemu-img convert -O qcow2 large.raw large",
        "tar --create --sparse --file=large large.raw",
        pytest.param("zstd -1 large.raw -o large", marks=pytest.mark.long),
    ],
)
def test_sizes_and_offsets_may_need_more_than_32_bits(launchers, url, folder, disk_file, pack):
    with (folder / "large.raw").open("wb") as image:
        image.write(DISK)
        image.seek(5 * GIB)
        image.write(NOISE)
    run(*pack.split(), cwd=folder)

    boot_once(launchers, **volume(size=6 * GIB, url=f"{url}/large"))
    assert disk_file.stat().st_size == 6 * GIB
    assert disk_file.stat().st_blocks * 512 < 64 * MIB
    with disk_file.open("rb") as disk:
        assert disk.read(len(DISK)) == DISK
        disk.seek(5 * GIB)
        assert disk.read(len(NOISE)) == NOISE


@pytest.mark.parametrize("source", ["volumeFile", "volumeBlock"])
def test_a_write_that_fails_late_ends_the_fill(launchers, url, folder, disk_file, block, source):
    """The kernel reports such a failure once, so the last fsync() would succeed."""
    (folder / "file").write_bytes(partitioned(8 * MIB))
    wrapper = [*failing_call("sync_file_range", "EIO"), "--daemonize"]
    plan = volume(source, url=f"{url}/file")
    assert "Input/output error" in launchers.failure("DiskUnusable", wrapper=wrapper, **plan)
    assert not list(disk_file.parent.iterdir())
    assert block.read_bytes() == bytes(8 * MIB)


@pytest.mark.parametrize("sandboxed", [False, True])
def test_an_image_may_exceed_what_is_kept_in_memory(launchers, url, folder, disk_file, sandboxed):
    content = partitioned(8 * MIB) * 14
    (folder / "file").write_bytes(content)
    wrapper = [*failing_call("sync_file_range", "ENOSYS"), "--daemonize"] if sandboxed else []
    boot_once(launchers, wrapper=wrapper, **volume(size=len(content), url=f"{url}/file"))
    assert disk_file.read_bytes() == content


def test_a_hole_at_the_end_of_a_tar_file_counts(launchers, url, folder, disk_file):
    content = DISK[:MIB].ljust(len(DISK), b"\0")
    (folder / "file").write_bytes(sparse_tar(folder, content))
    boot_once(launchers, **volume(url=f"{url}/file"))
    assert disk_file.read_bytes().startswith(content)


@pytest.mark.parametrize("make", [ext4, iso])
def test_a_bare_file_system_is_taken_only_whole(launchers, url, folder, disk_file, make):
    content = make(folder)
    (folder / "whole").write_bytes(content)
    (folder / "half").write_bytes(content[:MIB])
    assert "file system needs" in launchers.failure("DiskUnusable", **volume(url=f"{url}/half"))
    boot_once(launchers, **volume(url=f"{url}/whole"))
    assert disk_file.read_bytes().startswith(content)


def test_a_checksum_covers_the_published_bytes_and_vouches(launchers, url, folder, disk_file):
    published = xz(b"any data\n")
    (folder / "file").write_bytes(published)
    inner = volume(url=f"{url}/file", sha256=hashlib.sha256(b"any data\n").hexdigest())
    assert "the download's sha256 is" in launchers.failure("DiskUnusable", **inner)
    boot_once(launchers, **volume(url=f"{url}/file", sha256=hashlib.sha256(published).hexdigest()))
    assert disk_file.read_bytes().startswith(b"any data\n\0")


@pytest.mark.parametrize("name", ["raw", "compressed qcow2", "qcow2.xz"])
def test_a_container_image_fills_a_volume(launchers, folder, machine, disk_file, name):
    (folder / "file").write_bytes(PUBLISHED[name](folder))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as shim:
        shim.bind(str(machine.at("/run/davit/disk-0.sock")))
        shim.listen()
        shim.settimeout(120)
        launcher = launchers.start(graceSeconds=0, **volume(fromImage=True))
        with shim.accept()[0] as connection, (folder / "file").open() as file:
            socket.send_fds(connection, [b"\0"], [file.fileno()])
    launcher.wait_for_text("the guest has started")
    assert disk_file.read_bytes() == DISK.ljust(8 * MIB, b"\0")


# Downloads


def breaking_server(versions, requests, etag=True, obeys_if_range=True, release=None):
    """Returns a handler that hangs up during its first answer, after `release` if there is
    one. It then serves the last of `versions`, and notes each request's Range."""

    class Handler(QuietHandler):
        def do_GET(self):
            is_first = not requests
            requests.append(self.headers["Range"])
            content = versions[0] if is_first else versions[-1]
            tag = f'"{hashlib.sha256(content).hexdigest()}"'

            start = 0
            if self.headers["Range"] and (self.headers["If-Range"] == tag or not obeys_if_range):
                start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            self.send_response(206 if start else 200)
            if start:
                self.send_header("Content-Range", f"bytes {start}-{len(content)-1}/{len(content)}")
            if etag:
                self.send_header("ETag", tag)
            self.send_header("Content-Length", len(content) - start)
            self.end_headers()

            with contextlib.suppress(ConnectionError):
                self.wfile.write(content[: len(content) * 3 // 4] if is_first else content[start:])
            if is_first and release:
                release.wait(120)

    return Handler


@pytest.mark.parametrize("name", ["raw", "tar.xz"])
def test_a_broken_download_is_resumed(launchers, folder, disk_file, name):
    published = PUBLISHED[name](folder)
    digest = hashlib.sha256(published).hexdigest()
    requests = []
    with serving(folder, handler=breaking_server([published], requests)) as url:
        boot_once(launchers, **volume(url=url, sha256=digest))
    assert requests == [None, f"bytes={len(published) * 3 // 4}-"]
    assert disk_file.read_bytes().startswith(DISK)


@pytest.mark.parametrize("server", [{}, {"etag": False}, {"obeys_if_range": False}])
@pytest.mark.parametrize("source", ["volumeFile", "volumeBlock"])
def test_a_changed_file_starts_over(launchers, folder, disk_file, block, source, server):
    """The old file has data where the new one has zeros."""
    old = DISK[:512] + NOISE[512:len(DISK)]
    with serving(folder, handler=breaking_server([old, DISK], [], **server)) as url:
        assert "starts over" in boot_once(launchers, **volume(source, url=url))
    filled = block if source == "volumeBlock" else disk_file
    assert filled.read_bytes() == DISK.ljust(8 * MIB, b"\0")


def test_a_killed_stream_leaves_a_marked_volume(launchers, url, folder, block):
    release = threading.Event()
    with serving(folder, handler=breaking_server([DISK], [], release=release)) as stalled:
        launcher = launchers.start(**volume("volumeBlock", url=stalled))
        eventually(lambda: block.read_bytes()[512:MIB] == DISK[512:MIB])
        launcher.kill()
        release.set()
    check_disk(block.read_bytes(), None, DISK)
    assert "was interrupted" in launchers.failure("DiskUnusable", **volume("volumeBlock"))

    (folder / "small").write_bytes(partitioned(8192))
    boot_once(launchers, **volume("volumeBlock", url=f"{url}/small"))
    assert block.read_bytes() == partitioned(8192).ljust(8 * MIB, b"\0")


def test_headers_go_only_to_their_own_server(launchers, folder, machine, disk_file):
    seen = []

    class Handler(QuietHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["X-Token"]))
            if self.path == "/file":
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", "/second" if self.path == "/first" else f"{other}/file")
            self.end_headers()

    (folder / "file").write_bytes(DISK)
    with serving(folder, handler=Handler) as own, serving(folder, "127.0.0.2", Handler) as other:
        plan = volume(url=f"{own}/first", headersSecretName="login")
        assert 'Secret "login" is missing' in launchers.failure("DiskUnusable", **plan)

        machine.write("/mnt/headers-0/X-Token", "sesame\r\nHost: b")
        message = launchers.failure("DiskUnusable", **plan)
        assert "must hold one line" in message and "sesame" not in message

        machine.write("/mnt/headers-0/X-Token", "sesame")
        assert "sesame" not in boot_once(launchers, **plan)
    assert seen == [("/first", "sesame"), ("/second", "sesame"), ("/file", None)]
    assert disk_file.read_bytes().startswith(DISK)


def test_a_private_ca_is_trusted_only_when_named(launchers, url, folder, machine, disk_file):
    new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key")
    names = ("-subj", "/CN=images", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", *new_key, *names, "-out", "certificate", cwd=folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate", folder / "key")

    with serving(folder, tls=tls) as private:
        image = f"{private}/image.raw"
        assert "certificate" in launchers.failure("DiskUnusable", **volume(url=image))

        plan = volume(url=image, caSecretName="ca")
        assert 'no Secret "ca"' in launchers.failure("DiskUnusable", **plan)
        shutil.copy(folder / "certificate", machine.at("/mnt/ca-0/ca.crt"))
        boot_once(launchers, **plan)
    assert disk_file.read_bytes().startswith(CONTENT)


# Block volumes


def test_a_failed_fill_leaves_a_block_volume_blank(launchers, url, folder, block):
    (folder / "half").write_bytes(DISK[: 3 * MIB])
    (folder / "whole").write_bytes(DISK)
    half = volume("volumeBlock", url=f"{url}/half")
    assert "cut short" in launchers.failure("DiskUnusable", **half)
    assert block.read_bytes() == bytes(8 * MIB)

    boot_once(launchers, **volume("volumeBlock", url=f"{url}/whole"))
    assert block.read_bytes() == DISK.ljust(8 * MIB, b"\0")
    assert (folder / "block").stat().st_blocks * 512 < 3.5 * MIB


def test_a_stream_that_meets_data_takes_itself_back(launchers, url, folder, block):
    (folder / "file").write_bytes(gzip.compress(DISK))
    work = (bytes(3 * MIB) + b"my work").ljust(8 * MIB, b"\0")
    block.write_bytes(work)
    assert "the volume has data" in boot_once(launchers, **volume("volumeBlock", url=f"{url}/file"))
    check_disk(block.read_bytes(), work, DISK)


NEW_VOLUMES = {
    "encrypted": NOISE,
    "erased flash": b"\xff" * 8 * MIB,
    "wiped by LVM": bytes(4096) + NOISE[4096:],
}


@pytest.mark.parametrize("name", NEW_VOLUMES)
def test_a_volume_of_noise_is_filled_only_when_asked(launchers, url, folder, block, name):
    (folder / "file").write_bytes(DISK)
    block.write_bytes(NEW_VOLUMES[name])
    unasked = volume("volumeBlock", url=f"{url}/file")
    assert "set populate.assumeEmpty" in launchers.failure("DiskUnusable", **unasked)
    assert block.read_bytes() == NEW_VOLUMES[name]

    asked = volume("volumeBlock", url=f"{url}/file", assumeEmpty=True)
    boot_once(launchers, **asked)
    assert block.read_bytes().startswith(DISK)
    assert "holds a disk already" in boot_once(launchers, **asked)


def test_a_vm_that_has_booted_before_keeps_its_volume_of_noise(launchers, url, block):
    block.write_bytes(NOISE)
    log = boot_once(launchers, hasBooted=True, **volume("volumeBlock", url=f"{url}/file"))
    assert "set populate.assumeEmpty" in log
    assert block.read_bytes() == NOISE


USED_VOLUMES = {
    "partitioned": DISK + NOISE[len(DISK):],
    "LUKS": b"LUKS\xba\xbe" + NOISE[6:],
    "no layout": CONTENT.ljust(8 * MIB, b"\0"),
    "random at the start": NOISE[: 2 * MIB].ljust(8 * MIB, b"\0"),
}


@pytest.mark.parametrize("name", USED_VOLUMES)
def test_a_used_volume_boots_untouched(launchers, url, block, name):
    block.write_bytes(USED_VOLUMES[name])
    plan = volume("volumeBlock", url=f"{url}/image.raw", assumeEmpty=True)
    assert "so it is not filled" in boot_once(launchers, **plan)
    assert block.read_bytes() == USED_VOLUMES[name]
