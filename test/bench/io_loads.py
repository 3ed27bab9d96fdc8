"""A guest's disk and network throughput, and the node's CPU time for each request.

Both guests run the same load, but only one at a time: they take short turns, and the other's load
is stopped meanwhile. All counters and clocks are the node's."""

import itertools
import os
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass

from support.api import eventually
from support.process import Process

from . import io_guests
from .io_guests import DISK_MIB, MIB, NODE_ADDRESS, DavitGuest, KubeVirtGuest

WARM_UP_SECONDS = 0.1
TURN_SECONDS = 0.4
LONGEST_LOAD_SECONDS = 120
PORTS = itertools.count(5201)
KVM_DEVICES = ("/dev/kvm", "/dev/vhost-net")


@dataclass(frozen=True)
class Units:
    """The names of a load's units, and how many requests or seconds make one of each."""

    request: str
    rate: str
    requests: int
    time: str
    seconds: float


LARGE_REQUESTS = Units("MiB", " GiB/s", 1024, " ms", 1e-3)
SMALL_REQUESTS = Units("request", "k/s", 1000, " µs", 1e-6)


@dataclass(frozen=True)
class DiskLoad:
    """Each vCPU runs one of fio's jobs, which keeps `depth` requests in flight."""

    name: str
    pattern: str
    request_bytes: int
    depth: int
    disk: str = "full"

    @property
    def units(self):
        return LARGE_REQUESTS if self.request_bytes == MIB else SMALL_REQUESTS

    def command(self, guest, _stack):
        share_mib = DISK_MIB[self.disk] // guest.vcpus
        return (
            f"fio --name=load --filename=/disks/{self.disk} --direct=1 --ioengine=libaio"
            f" --rw={self.pattern} --bs={self.request_bytes} --iodepth={self.depth}"
            f" --thread --numjobs={guest.vcpus} --size={share_mib}M --offset_increment={share_mib}M"
            f" --cpus_allowed=0-{guest.vcpus - 1} --cpus_allowed_policy=split"
            f" --norandommap --gtod_reduce=1 --time_based --runtime={LONGEST_LOAD_SECONDS}"
        )

    def requests(self, guest):
        return guest.disk_bytes() / self.request_bytes


@dataclass(frozen=True)
class NetworkLoad:
    """Each vCPU has one TCP connection to the node. One MiB counts as a request."""

    name: str
    flags: str
    units = LARGE_REQUESTS

    def command(self, guest, stack):
        """Also starts the node's end."""
        port = next(PORTS)
        server = [*io_guests.tool_command("iperf3"), "--server", "--one-off", "--forceflush"]
        with guest.node.entered():
            process = Process(guest.folder, f"iperf3-{port}", [*server, f"--port={port}"])
        stack.callback(process.kill)
        process.wait_for_text("Server listening")
        return (
            f"iperf3 --client {NODE_ADDRESS} --port {port} --parallel {guest.vcpus}"
            f" --interval 0 --time {LONGEST_LOAD_SECONDS} {self.flags}"
        )

    def requests(self, guest):
        return guest.network_bytes() / MIB


LOADS = (
    DiskLoad("1 MiB sequential reads", "read", MIB, depth=8),
    DiskLoad("1 MiB sequential writes", "write", MIB, depth=8),
    DiskLoad("4 KiB random reads", "randread", 4096, depth=32),
    DiskLoad("4 KiB random writes", "randwrite", 4096, depth=32),
    DiskLoad("4 KiB random reads, one at a time", "randread", 4096, depth=1),
    DiskLoad("4 KiB random writes to a sparse file", "randwrite", 4096, depth=32, disk="sparse"),
    NetworkLoad("TCP from the guest", ""),
    NetworkLoad("TCP to the guest", "--reverse"),
)


@dataclass
class Figures:
    rate: float  # Requests each second.
    cpu: float  # Seconds for each request, in QEMU, the launcher and vhost's workers.
    device_cpu: float  # The same, without the vCPUs' threads.


def median(turns):
    return Figures(
        statistics.median(turn.rate for turn in turns),
        statistics.median(turn.cpu for turn in turns),
        statistics.median(turn.device_cpu for turn in turns),
    )


def start_stopped(load, guest, stack):
    """Starts the load, and stops it as soon as its program has set itself up."""
    before = load.requests(guest)
    guest.run(f"{load.command(guest, stack)} >/tmp/load.log 2>&1 & load=$!")
    stack.callback(guest.run, "kill -KILL $load; wait")

    def has_begun():
        guest.run("kill -0 $load || ! cat /tmp/load.log")
        return load.requests(guest) > before + 64

    eventually(has_begun, seconds=30, pause=0.1)
    guest.run("kill -STOP $load")


def read_counters(load, guest):
    return load.requests(guest), time.monotonic(), guest.cpu_seconds(), guest.vcpu_seconds()


def take_turn(load, guest):
    guest.run("kill -CONT $load")
    time.sleep(WARM_UP_SECONDS)
    first = read_counters(load, guest)
    time.sleep(TURN_SECONDS)
    eventually(lambda: load.requests(guest) >= first[0] + 1)
    last = read_counters(load, guest)
    guest.run("kill -STOP $load")

    requests, seconds, cpu, vcpu = (end - start for start, end in zip(first, last))
    return Figures(requests / seconds, cpu / requests, (cpu - vcpu) / requests)


def compare(load, guests, rounds):
    """Returns each guest's medians. The order of the turns is reversed in every other round."""
    turns = {guest: [] for guest in guests}
    with ExitStack() as stack:
        for guest in guests:
            start_stopped(load, guest, stack)
        for number in range(rounds):
            for guest in reversed(guests) if number % 2 else guests:
                turns[guest].append(take_turn(load, guest))
    return [median(turns[guest]) for guest in guests]


def several_vcpus():
    """Half of the machine's CPUs are left for QEMU's other threads and for the node."""
    return min(max(len(os.sched_getaffinity(0)) // 2, 2), 8)


def missing_kvm_device():
    return next((path for path in KVM_DEVICES if not os.path.exists(path)), None)


def measure(loads, vcpus, rounds, kvm):
    """Yields each load, with Davit's figures and those of KubeVirt's options."""
    io_guests.initrd()  # This may download, which the guests' network namespaces cannot.
    with ExitStack() as stack:
        guests = [kind(stack, vcpus, kvm) for kind in (DavitGuest, KubeVirtGuest)]
        for load in loads:
            yield load, *compare(load, guests, rounds)
