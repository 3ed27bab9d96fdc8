"""A VM pod's own processes, with a container disk, cloud-init and a bridge, but no kubelet."""

import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from rig import guest, sysroot
from rig.system import BUILD, run
from support.api import eventually
from support.launcher import Launchers
from support.machine import Machine
from support.process import Process

from .meters import memory_mib

NETWORK = """ip link add eth0 up type veth peer name outside; ip link set outside up
ip address add 10.244.0.2/24 dev eth0; ip route add default via 10.244.0.1
date +%s.%N >&2; exec "$@"
"""
PLAN = {
    "disks": [
        {"name": "root", "source": "image"},
        {"name": "seed", "source": "cloudInit", "readOnly": True, "cloudInit": {"userData": "#!"}},
    ],
    "interfaces": [{"name": "pod", "link": "eth0", "mac": "52:54:00:00:00:01"}],
    "graceSeconds": 0,
}


def qemu_of(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        commands = [Path(f"/proc/{child}/cmdline").read_bytes() for child in children]
        return any(b"qemu-system" in command for command in commands)
    except OSError:
        return False


def start_once(launchers):
    """Returns the seconds until QEMU runs, and the launcher's anonymous memory."""
    launcher = launchers.start(wrapper=["unshare", "--net", "sh", "-ec", NETWORK, "sh"], **PLAN)
    eventually(lambda: qemu_of(launcher.process.pid), pause=0.001)
    seconds = time.time() - float(launcher.log().split()[0])

    launcher.wait_for_text("the guest has started")
    memory = memory_mib(launcher.process.pid, "RssAnon")
    launchers.stop_all()
    return seconds, memory


def qemu_overhead(vcpus):
    """Returns QEMU's resident memory in MiB, without the guest's RAM, after the guest's boot."""
    sysroot.use_shipped_qemu()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        launchers = Launchers(Machine(Path(name)))
        disks = [{"name": "root", "source": "volumeFile", "bootOrder": 1}]
        shutil.copy(guest.build() / "disk.raw", launchers.machine.at("/mnt/disk-0/disk.img"))
        launcher = launchers.start(disks=disks, memoryMiB=1024, sockets=1, coresPerSocket=vcpus)
        try:
            launcher.wait_for_text("guest: ready")
            pid = launcher.process.pid
            qemu = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
            mappings = Path(f"/proc/{qemu}/smaps").read_text()
            sizes = re.findall(r"^Size: +(\d+).*?^Rss: +(\d+)", mappings, re.M | re.S)
            return sum(int(rss) for size, rss in sizes if int(size) != 1024 * 1024) / 1024
        finally:
            launchers.stop_all()


def measure(rounds, disk_size):
    """Returns the median time, and the memory of the launcher and the disk's shim together."""
    sysroot.use_shipped_qemu()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        machine = Machine(Path(name))
        run("truncate", f"--size={disk_size}", machine.at("/disk"))
        shutil.copy(BUILD / "davit-shim", name)
        address = machine.at("/run/davit/disk-0.sock")
        command = ["chroot", name, "/davit-shim", "serve-disk", "/run/davit/disk-0.sock"]
        shim = Process(machine.root, "shim", command)
        try:
            eventually(address.exists)
            launchers = Launchers(machine)
            times, memories = zip(*(start_once(launchers) for _ in range(rounds)))
            return statistics.median(times), max(memories) + memory_mib(shim.process.pid, "RssAnon")
        finally:
            shim.kill()
