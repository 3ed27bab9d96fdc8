"""One guest with fio and iperf3, under Davit's launcher or under a QEMU with KubeVirt's defaults.

Each has its own pod link to its own node, both in network namespaces with no way out."""

import functools
import json
import os
import re
import shutil
import socket
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from rig import guest as guest_files
from rig import sysroot
from rig.system import BUILD, SEARCH_PATH, RigError, run
from support import cni
from support.launcher import Launchers, kernel_image, qemu_pid
from support.machine import Machine
from support.process import Process

from .meters import cpu_seconds_of_pid
from .migrating import Monitor

MIB = 1024 * 1024
MEMORY_MIB = 512
DISK_MIB = {"full": 256, "sparse": 16384}
MACHINE_TYPE = "pc-q35-10.0"
SHELL_PORT = 23
NODE_ADDRESS = "10.244.0.1"
CMDLINE = f"{guest_files.CMDLINE} maxcpus=1 address={cni.POD[4]}/24"


def tool_command(name):
    """Runs fio or iperf3 from Debian 13, whose fio needs a library in Ceph's own folder."""
    root = sysroot.unpack(sysroot.SHIPPED_RELEASE, ["fio", "iperf3"])
    libraries = root / sysroot.LIBRARIES
    search = ["--library-path", f"{libraries}:{libraries}/ceph"]
    return [libraries / "ld-linux-x86-64.so.2", *search, root / "usr/bin" / name]


@functools.cache
def initrd():
    """The test guest's initrd, with the tools and with io-guest-init as its PID 1."""
    files = guest_files.build()
    root = shutil.copytree(files / "root", files / "io-root")
    shutil.copy(Path(__file__).with_name("io-guest-init"), root / "init")
    for name in ("fio", "iperf3"):
        *loader, program = tool_command(name)
        guest_files.add_program(root, program, loader)
    guest_files.write_initrd(root, files / "initrd-io")
    return files / "initrd-io"


def write_full_disk(path):
    block = os.urandom(MIB)
    with path.open("wb") as disk:
        for _ in range(DISK_MIB["full"]):
            disk.write(block)
        disk.flush()
        os.fsync(disk.fileno())
        os.posix_fadvise(disk.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def vhost_processes(qemu):
    """Before Linux 6.4, vhost's workers are processes of the kernel, and not threads of QEMU."""
    workers = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text() == f"vhost-{qemu}\n":
                workers.append(int(process.name))
    return workers


class Guest:
    """A booted guest. Its disk `full` is a file without holes, and `sparse` starts as one hole."""

    def __init__(self, stack, vcpus, kvm):
        self.stack = stack
        self.vcpus = vcpus
        self.kvm = kvm
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.disks = self.make_disks()
        self.node = stack.enter_context(cni.pod_on_node(self.folder))
        cni.ptp(self.node, [4])

        owner, self.qemu, monitor_path = self.boot()
        self.monitor = stack.enter_context(closing(Monitor(monitor_path)))
        self.vcpu_threads = [cpu["thread-id"] for cpu in self.monitor.run("query-cpus-fast")]
        self.processes = {owner.process.pid, self.qemu, *vhost_processes(self.qemu)}
        with self.node.entered():
            self.node_links = stack.enter_context(open("/proc/thread-self/net/dev", "rb", 0))
            shell = socket.create_connection((cni.POD[4], SHELL_PORT), timeout=60)
        shell.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.shell = stack.enter_context(stack.enter_context(shell).makefile("rw"))

    def boot(self):
        """Returns the process that was started, QEMU's PID, and the path of a free QMP socket."""
        raise NotImplementedError

    def make_disks(self):
        """The files are in the checkout, because /tmp may be in RAM."""
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD)))
        disks = {name: folder / name / "disk.img" for name in DISK_MIB}
        for path in disks.values():
            path.parent.mkdir()
        write_full_disk(disks["full"])
        run("truncate", f"--size={DISK_MIB['sparse']}M", disks["sparse"])
        return disks

    def run(self, script):
        """Runs a line in the guest's shell, which must succeed."""
        self.shell.write(f"{{ {script}; }} 2>&1; echo status $?\n")
        self.shell.flush()
        output = ""
        while not (status := re.search(r"status (\d+)\n", output)):
            line = self.shell.readline()
            if not line:
                raise RigError(f"the guest has ended during `{script}`: {output}")
            output += line
        if status[1] != "0":
            raise RigError(f"`{script}` failed in the guest: {output}")

    def disk_bytes(self):
        """What the guest's finished requests have read and written."""
        devices = [device["stats"] for device in self.monitor.run("query-blockstats")]
        return sum(device["rd_bytes"] + device["wr_bytes"] for device in devices)

    def network_bytes(self):
        """What has crossed the pod's link in either direction."""
        table = os.pread(self.node_links.fileno(), 65536, 0).decode()
        columns = re.search(r"veth\w+:(.*)", table)[1].split()
        return int(columns[0]) + int(columns[8])

    def cpu_seconds(self):
        return sum(cpu_seconds_of_pid(pid) for pid in self.processes)

    def vcpu_seconds(self):
        files = [Path(f"/proc/{self.qemu}/task/{thread}/schedstat") for thread in self.vcpu_threads]
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9


class DavitGuest(Guest):
    def boot(self):
        machine = Machine(self.folder)
        for number, path in enumerate(self.disks.values()):
            machine.at(f"/mnt/disk-{number}").symlink_to(path.parent)
        machine.at("/dev/kvm").symlink_to("/dev/kvm")

        launchers = Launchers(machine)
        self.stack.callback(launchers.stop_all)
        with kernel_image(machine, "vmlinux", initrd=initrd()):
            launcher = launchers.boot(environment={"PATH": SEARCH_PATH}, **self.plan())
        launcher.wait_for_text("guest: ready")
        return launcher, qemu_pid(launcher), machine.at("/var/lib/davit/qmp.sock")

    def plan(self):
        return {
            "emulation": not self.kvm,
            "machineType": MACHINE_TYPE,
            "sockets": 1,
            "coresPerSocket": self.vcpus,
            "memoryMiB": MEMORY_MIB,
            "graceSeconds": 0,
            "kernel": {"cmdline": CMDLINE},
            "disks": [{"name": name, "source": "volumeFile"} for name in self.disks],
            "interfaces": [{"name": "pod", "link": "eth0", "mac": "52:54:00:00:00:01"}],
        }


class KubeVirtGuest(Guest):
    """Has the disks and the card that KubeVirt 1.9 and libvirt give a VM with no tuning. The
    processor, the RAM and the machine type are Davit's, so that only the I/O differs."""

    def boot(self):
        self.bridge_pod_link()
        qemu = Process(self.folder, "qemu", self.command(), PATH=SEARCH_PATH)
        self.stack.callback(qemu.kill)
        qemu.wait_for_text("guest: ready")
        return qemu, qemu.process.pid, self.folder / "qmp.sock"

    def bridge_pod_link(self):
        """The default binding is a plain bridge. The guest takes the pod's address and MAC."""
        self.mtu = json.loads(cni.ip("-json link show eth0"))[0]["mtu"]
        cni.ip("address flush dev eth0")
        cni.ip("link add br0 up type bridge")
        cni.ip("link set eth0 address 02:00:00:00:00:02 master br0")
        cni.ip("link set eth0 type bridge_slave learning off")
        cni.ip("tuntap add tap0 mode tap vnet_hdr")
        cni.ip(f"link set tap0 mtu {self.mtu} master br0 up")

    def command(self):
        processor = "kvm -cpu host" if self.kvm else "tcg,tb-size=64 -cpu max"
        words = f"""qemu-system-x86_64 -nodefaults -no-user-config -machine {MACHINE_TYPE}
            -accel {processor} -smp sockets=1,cores={self.vcpus} -m {MEMORY_MIB} -device VGA
            -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny
            -display none -serial stdio -qmp unix:{self.folder}/qmp.sock,server=on,wait=off
            -boot strict=on""".split()
        words += ["-kernel", guest_files.build() / "vmlinux", "-initrd", initrd()]
        words += ["-append", CMDLINE]

        # A file without holes gets native AIO, as a Block volume does. Any other gets QEMU's
        # default, which is a pool of threads.
        words += self.disk_options("full", "native", port=1)
        words += self.disk_options("sparse", "threads", port=2)
        return words + self.card_options(port=3)

    def disk_options(self, name, aio, port):
        """QEMU's main thread serves the disk. Without `blockMultiQueue` nothing sets the number of
        queues, so QEMU makes one for each vCPU. libvirt puts no `raw` node above a raw file."""
        node = {
            "driver": "file",
            "filename": str(self.disks[name]),
            "node-name": name,
            "aio": aio,
            "discard": "unmap",
            "cache": {"direct": True, "no-flush": False},
        }
        device = f"virtio-blk-pci-non-transitional,drive={name},serial={name}"
        device += ",write-cache=on,werror=stop,rerror=stop"
        return ["-blockdev", json.dumps(node), *behind_root_port(device, port)]

    def card_options(self, port):
        """The card has one pair of queues. libvirt uses vhost only with KVM."""
        tap = "tap,id=pod,ifname=tap0,script=no,downscript=no"
        tap += ",vhost=on" if self.kvm else ""
        device = f"virtio-net-pci-non-transitional,netdev=pod,mac={cni.POD_MAC}"
        device += f",host_mtu={self.mtu},romfile="
        return ["-netdev", tap, *behind_root_port(device, port)]


def behind_root_port(device, number):
    port = f"pcie-root-port,id=port{number},chassis={number}"
    return ["-device", port, "-device", f"{device},bus=port{number}"]
