"""How a real QEMU reaches its disks and gets its RAM, seen from the guest, QMP and the node."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig.system import run
from support.api import eventually
from support.disks import loop_device, partitioned
from support.launcher import failing_call, kernel_image, qemu_pid, script_disk, without_supervisor
from support.process import Process
from support.qmp import Monitor, command
from support.web import serving

MIB = 1024 * 1024
BLOCK = {"name": "block", "source": "volumeBlock"}


def file_disk(name, **settings):
    return {"name": name, "source": "volumeFile", **settings}


@pytest.fixture
def block(folder, machine):
    """The first disk is a thin device of 8 MiB with 4K sectors. Returns the file behind it."""
    with loop_device(folder / "block", machine.at("/dev/davit-disk-0"), sector_size=4096):
        yield folder / "block"


@contextmanager
def without_direct_io(folder):
    run("mount", "-t", "ramfs", "ramfs", folder)
    try:
        yield
    finally:
        run("umount", "--lazy", folder)


def boot_guest(launchers, machine, script, disks, **options):
    """Only one vCPU comes online at boot. That is faster, and QEMU's emulation can crash if one
    vCPU moves a device's memory while another runs."""
    with kernel_image(machine, "vmlinux") as kernel:
        kernel["cmdline"] += " maxcpus=1"
        disks = [*disks, script_disk(script)]
        return launchers.boot(kernel=kernel, disks=disks, memoryMiB=256, sockets=1, **options)


def allocated(path):
    return path.stat().st_blocks * 512


def direct_files(pid):
    """The paths that the process has open with O_DIRECT."""
    paths = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        info = Path(f"/proc/{pid}/fdinfo/{link.name}").read_text()
        if int(re.search(r"flags:\s+(\d+)", info)[1], 8) & os.O_DIRECT:
            paths.add(link.readlink())
    return paths


# On each writable disk, both CPUs write 4 MiB. The guest then discards half and zeroes a quarter.
# Last come a write and a discard that cover only parts of 4K sectors.
EXERCISE = """
    modprobe -a ahci sd_mod
    until [ -e /dev/sda ]; do sleep 0.1; done
    echo 1 >/sys/devices/system/cpu/cpu1/online
    yes data | head -c 4194304 >/data
    printf small >/small
    for disk in vda vdb vdc vdd sda; do
        sizes=$(cd /sys/block/$disk/queue; cat logical_block_size physical_block_size)
        echo "$disk:" sectors $sizes, queues $(ls /sys/block/$disk/mq | wc -l).
        taskset 1 dd if=/data of=/dev/$disk bs=1M oflag=direct &
        taskset 2 dd if=/data of=/dev/$disk bs=1M seek=4 oflag=direct
        wait
        blkdiscard -o 4194304 -l 4194304 /dev/$disk || echo "I/O failed"
        dd if=/dev/zero of=/dev/$disk bs=1M seek=2 count=2 oflag=direct || echo "I/O failed"
        dd if=/small of=/dev/$disk bs=512 seek=1 conv=sync oflag=direct || echo "I/O failed"
        blkdiscard -o 4194816 -l 9216 /dev/$disk || echo "I/O failed"
    done
    echo "last sector: $(dd if=/dev/vde bs=512 skip=8 iflag=direct 2>/dev/null | tr -d '\\0')."
"""
DATA = (b"data\n" * MIB)[: 2 * MIB]
EXERCISED = (DATA[:512] + b"small".ljust(512, b"\0") + DATA[1024:]).ljust(8 * MIB, b"\0")


@pytest.mark.parametrize(
    ("machine_type", "physical_sector"),
    [("pc-q35-10.0", 4096), pytest.param("pc-q35-7.2", 512, marks=pytest.mark.long)],
)
def test_each_kind_of_volume_takes_io_and_stays_thin(
    launchers, machine, block, machine_type, physical_sector
):
    disks = [
        BLOCK,
        file_disk("plain", bootOrder=1),
        file_disk("odd"),
        file_disk("memory"),
        file_disk("odd-read-only", readOnly=True),
        file_disk("sata", bus="sata"),
    ]
    files = [machine.at(f"/mnt/disk-{number}/disk.img") for number in range(1, 6)]
    plain, odd, memory, read_only, sata = files
    read_only.write_bytes(bytes(4096) + b"the end".ljust(512, b"\0"))
    run("truncate", f"--size={8 * MIB + 512}", odd)

    with without_direct_io(memory.parent):
        run("truncate", "--size=8M", plain, memory, sata)
        options = {"coresPerSocket": 8, "machineType": machine_type}
        launcher = boot_guest(launchers, machine, EXERCISE, disks, **options)
        launcher.wait_for_text("guest: ready")
        assert memory.read_bytes()[: 4 * MIB] == EXERCISED[: 4 * MIB]

    output = launcher.output()
    assert "I/O failed" not in output and "last sector: the end." in output
    assert "qemu-system" not in launcher.log()
    assert f"vda: sectors 512 {physical_sector}, queues 8." in output
    assert f"sda: sectors 512 {physical_sector}, queues 1." in output
    for path in (block, plain, odd, sata):
        assert path.read_bytes()[: 8 * MIB] == EXERCISED, path
        assert allocated(path) < 2.1 * MIB, path

    pid = qemu_pid(launcher)
    device = machine.at("/dev/davit-disk-0").resolve()
    seed = machine.at("/var/lib/davit/disk-6")
    assert direct_files(pid) - {seed} == {device, plain, read_only, sata}
    assert '"disk":"odd","cause":"its size is not' in launcher.log()
    assert '"disk":"memory","cause":"its file system refuses' in launcher.log()

    # The main thread serves the SATA disk, and two I/O threads serve the two CPUs' queues.
    threads = Monitor(machine).run(command("query-iothreads"))
    assert [thread["poll-max-ns"] for thread in threads] == [0, 0]
    assert Path(f"/proc/{pid}/maps").read_text().count("[aio]") >= 3


def test_an_existing_vm_keeps_its_sector_sizes_on_a_4k_volume(launchers, machine, block):
    launchers.boot(disks=[BLOCK], machineType=None)
    sizes = re.findall(r"(\w+)_block_size = (\d+)", Monitor(machine).device_tree())
    assert sizes == [("logical", "512"), ("physical", "512")]


def test_a_partition_table_for_4k_sectors_gets_a_warning(launchers, machine, block):
    run("sfdisk", "--quiet", machine.at("/dev/davit-disk-0"), stdin="label: gpt\n,\n")
    assert "losetup --sector-size 4096" in launchers.boot(disks=[BLOCK]).log()


def test_a_failed_request_stops_the_guest_until_it_succeeds(launchers, machine, folder, block):
    script = """
        echo "reading"
        until grep -qs go /sector; do
            dd if=/dev/vda of=/sector count=1 iflag=direct 2>/dev/null || echo "I/O failed"
        done
        dd if=/sector of=/dev/vda seek=8 oflag=direct || echo "I/O failed"
    """
    launcher = boot_guest(launchers, machine, script, [BLOCK], coresPerSocket=1)
    launcher.wait_for_text("reading")

    fault = [*failing_call("io_submit", "EIO"), f"--attach={qemu_pid(launcher)}"]
    tracer = Process(folder, "strace", fault)
    try:
        message = launchers.wait_stalled("DiskError")
    finally:
        tracer.signal(signal.SIGTERM)
        tracer.wait()
    assert 'disk "block" cannot be read: Input/output error' in message

    device = machine.at("/dev/davit-disk-0")
    run("blockdev", "--setro", device)
    try:
        with block.open("r+b") as file:
            file.write(b"go")
        launchers.request("resume", id="read")
        eventually(lambda: "cannot be written" in launchers.request().get("message", ""))
    finally:
        run("blockdev", "--setrw", device)

    launchers.request("resume", id="write")
    launcher.wait_for_text("guest: ready")
    assert "I/O failed" not in launcher.output()
    assert block.read_bytes()[4096:4098] == b"go"


def test_a_node_without_aio_contexts_gives_a_warning_and_a_working_disk(launchers, machine):
    machine.write("/proc/sys/fs/aio-max-nr", 65536)
    machine.write("/proc/sys/fs/aio-nr", 65000)
    machine.at("/mnt/disk-0/disk.img").write_bytes(partitioned(MIB))
    wrapper = [*failing_call("io_setup", "EAGAIN"), "--daemonize"]
    launcher = launchers.boot(wrapper=wrapper, disks=[file_disk("root", bootOrder=1)])

    # The launcher can say this only if the firmware has read the disk's partition table.
    assert "has partitions" in launchers.wait_stalled("NoBootableDisk")
    assert "fs.aio-max-nr" in launcher.log() and "falling back to thread pool" in launcher.log()


def test_a_large_guest_runs_within_1024_open_files(launchers, machine):
    """The firmware tries each disk, and QEMU then opens the descriptors of all its queues."""
    blank = {"source": "empty", "size": MIB}
    disks = [{**blank, "name": f"d{number}", "bootOrder": number} for number in range(1, 17)]
    size = {"sockets": 1, "coresPerSocket": 32}
    launcher = launchers.boot(disks=disks, wrapper=["prlimit", "--nofile=1024"], **size)
    launchers.wait_stalled("NoBootableDisk")

    assert 16 * 8 * 2 < len(os.listdir(f"/proc/{qemu_pid(launcher)}/fd")) < 512
    assert re.findall(r"num-queues = (\d+)", Monitor(machine).device_tree()) == ["8"] * 16
    assert len(Monitor(machine).run(command("query-iothreads"))) == 4
    assert "may open only 1024 files" in launcher.log() and "qemu-system" not in launcher.log()


def test_the_soft_limit_on_open_files_is_raised(launchers):
    launcher = launchers.boot(wrapper=["prlimit", "--nofile=1024:8192"])
    for pid in (launcher.process.pid, qemu_pid(launcher)):
        assert re.search(r"open files +8192 +8192", Path(f"/proc/{pid}/limits").read_text())
    assert "LimitNOFILE" not in launcher.log()


def resident_bytes(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def test_ram_is_allocated_ahead_only_for_passthrough(launchers, machine):
    assert resident_bytes(qemu_pid(launchers.boot(memoryMiB=512))) < 256 * MIB
    launchers.stop_all()

    machine.add_pci("0000:41:00.0", 41)
    gpu = {"name": "g", "resource": "a.com/b", "variable": "GPU"}
    environment = {"GPU": "0000:41:00.0"}
    dry_run = launchers.start("--dry-run", memoryMiB=512, gpus=[gpu], environment=environment)
    assert dry_run.wait() == 0, dry_run.log()

    # The card is only in the made-up sysfs, so QEMU starts without it.
    arguments = without_supervisor(dry_run.output().splitlines())
    (card,) = [index for index, word in enumerate(arguments) if '"vfio-pci"' in word]
    del arguments[card], arguments[card - 1]
    qemu = Process(machine.root, "qemu", arguments)
    try:
        threads = command("qom-get", {"path": "/objects/ram0", "property": "prealloc-threads"})
        assert Monitor(machine).run(threads) == 4
        assert resident_bytes(qemu.process.pid) > 512 * MIB
    finally:
        qemu.kill()


def test_a_fill_keeps_a_volume_thin_that_cannot_punch_holes(launchers, machine, folder, block):
    """LVM's thin volumes are such: they take a discard, but do not promise zeros after it."""
    image = partitioned(4 * MIB)
    (folder / "whole").write_bytes(image)
    (folder / "half").write_bytes(image[: 3 * MIB])
    options = {"wrapper": [*failing_call("fallocate", "EOPNOTSUPP"), "--daemonize"]}

    with serving(folder) as url:
        half = {**BLOCK, "populate": {"url": f"{url}/half"}}
        assert "cut short" in launchers.failure("DiskUnusable", disks=[half], **options)
        assert block.read_bytes() == bytes(8 * MIB) and allocated(block) < 0.1 * MIB

        # After this mark of the first release's, a fill must clear whatever is zeros in the image.
        with block.open("r+b") as file:
            file.write(b"davit: this volume is being filled\n")
        launchers.boot(disks=[{**BLOCK, "populate": {"url": f"{url}/whole"}}], **options)
    assert block.read_bytes() == image.ljust(8 * MIB, b"\0") and allocated(block) < 3.1 * MIB
