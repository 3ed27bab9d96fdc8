"""Devices, on a made-up sysfs. Unless a test gives it a kernel, the guest is only its firmware."""

import json
import re
import shutil
import signal
from contextlib import contextmanager

import pytest

from rig import guest
from rig.system import BUILD, run
from support.launcher import without_supervisor
from support.machine import SOUND
from support.process import Process

GPU = {"name": "gpu1", "resource": "nvidia.com/X", "variable": "PCI_RESOURCE_NVIDIA_COM_X"}
GIB = 1024**3
LARGE_CARD = {"driver": "pci-testdev", "membar": 32 * GIB}
SOUND_CARD = {"driver": "ich9-intel-hda"}


def bars(*sizes):
    """64-bit and prefetchable, as sysfs shows them."""
    return "\n".join(f"{1 << 40:#x} {(1 << 40) + size - 1:#x} 0x14220c" for size in sizes)


@pytest.fixture
def vfio(machine):
    machine.add_pci("ffff:41:00.0", 41)
    return {"environment": {GPU["variable"]: "ffff:41:00.0"}, "gpus": [GPU]}


def test_a_dry_run_prints_arguments_and_changes_nothing(launchers, vfio, folder):
    launcher = launchers.start("--dry-run", **vfio, kernel={"cmdline": "a\nb"})
    assert launcher.wait() == 0

    arguments = launcher.output().splitlines()
    assert arguments[:3] == ["qemu-system-x86_64", "-name", "guest=a,,b"]
    assert json.loads(arguments[-1]) == {
        "driver": "vfio-pci",
        "id": "gpu-gpu1",
        "bus": "port128",
        "host": "ffff:41:00.0",
        "addr": "0.0",
    }
    assert arguments[arguments.index("-append") + 1] == "a\\nb"
    assert not (folder / "outcome").exists()


def test_too_few_addresses_name_the_gpu_and_the_variable(launchers, vfio):
    vfio["gpus"].append({**GPU, "name": "gpu2"})
    message = launchers.failure("DeviceUnavailable", **vfio)
    assert message == 'GPU "gpu2": too few addresses in PCI_RESOURCE_NVIDIA_COM_X=ffff:41:00.0'


def test_qemus_own_complaint_reaches_the_outcome(launchers, vfio):
    """The device is only in the made-up sysfs, so QEMU gets as far as looking for it."""
    assert "ffff:41:00.0: no such host device" in launchers.failure("DeviceFailed", **vfio)


def test_too_little_lockable_memory_gives_both_numbers(launchers, vfio):
    wrapper = ["prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock"]
    message = launchers.failure("MemlockTooLow", wrapper=wrapper, **vfio)
    assert "pins 192Mi of memory, and the pod may lock 64Ki" in message


def test_too_few_address_bits_are_named(launchers, machine, vfio):
    machine.write("/sys/bus/pci/devices/ffff:41:00.0/resource", bars(1024 * GIB))
    assert "address bits, and the CPU has 40" in launchers.failure("TooFewAddressBits", **vfio)


def test_a_missing_kvm_or_group_is_named(launchers, machine, vfio):
    assert "cannot open /dev/kvm" in launchers.failure("KVMUnavailable", emulation=False)
    machine.at("/dev/vfio/41").unlink()
    assert "the device plugin must give" in launchers.failure("DeviceUnavailable", **vfio)


@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_a_deaf_guest_loses_power_after_its_grace(launchers, folder, architecture):
    gpus = [{"name": f"g.{n}", "resource": "a.com/b", "emulated": True} for n in range(32)]
    launcher = launchers.boot(gpus=gpus, architecture=architecture)
    assert (folder / "booted").exists()
    assert launchers.outcome()["reason"] == "LauncherKilled"

    launcher.signal(signal.SIGTERM)
    assert launcher.wait() == 1
    assert launchers.outcome()["reason"] == "ShutdownTimeout"


def test_qemu_takes_the_settings_for_windows(launchers):
    disk = {"name": "c", "source": "empty", "size": GIB, "bus": "sata"}
    interface = {"name": "n", "link": "eth0", "binding": "user", "model": "e1000e"}
    launchers.boot(os="Windows", firmware="UEFI", disks=[disk], interfaces=[interface])


@contextmanager
def kernel_image(machine, name):
    """A shim offers that kernel to the launcher."""
    shutil.copy(guest.build() / name, machine.at("/vmlinux"))
    shutil.copy(BUILD / "davit-shim", machine.root)
    machine.at("/run/davit").mkdir()
    command = ["chroot", machine.root, "/davit-shim", "serve-kernel", "/run/davit/kernel.sock"]
    shim = Process(machine.root, "shim", command)
    try:
        yield {"cmdline": guest.CMDLINE}
    finally:
        shim.kill()


@pytest.mark.parametrize(
    "settings, cure", [({"firmware": "UEFI"}, "bzImage"), ({"architecture": "arm64"}, "Image file")]
)
def test_a_kernel_that_uefi_cannot_boot_is_refused(launchers, machine, settings, cure):
    with kernel_image(machine, "vmlinux") as kernel:
        message = launchers.failure("DiskUnusable", kernel=kernel, **settings)
    assert message.startswith("kernel: /vmlinux is an ELF file, which UEFI cannot boot")
    assert cure in message


def test_uefi_is_given_a_compressed_kernel(launchers, machine):
    with kernel_image(machine, "vmlinuz") as kernel:
        launchers.boot(kernel=kernel, firmware="UEFI")


def with_stand_ins(argument, folder):
    """A test device with a 32 GiB BAR takes each GPU's place, and a sound card its audio's."""
    if not argument.startswith("{"):
        return argument.replace(f"{folder}/var/lib/davit/kernel", str(guest.build() / "vmlinuz"))

    props = json.loads(argument)
    if props.get("driver") == "vfio-pci":
        del props["host"]
        is_audio = props["addr"] == "0.1"
        props.update(SOUND_CARD if is_audio else LARGE_CARD)
    if "host-nodes" in props:  # This machine has no such NUMA nodes.
        del props["host-nodes"], props["policy"]
    return json.dumps(props)


REPORT = """for d in $(grep -l 0x0005 /sys/bus/pci/devices/*/device); do d=${d%/*}
echo "card: node $(cat $d/numa_node) $(sed -n 3p $d/resource) $(cat ${d%0}1/class)"; done"""


@pytest.mark.parametrize("firmware", ["BIOS", "UEFI"])
def test_a_guest_finds_eight_large_gpus_on_their_numa_nodes(launchers, machine, folder, firmware):
    for card in range(8):
        machine.add_pci(f"0000:{card}1:00.0", card, numa_node=card // 4, resource=bars(32 * GIB))
        machine.add_pci(f"0000:{card}1:00.1", card, SOUND)
    for node in range(2):
        machine.write(f"/sys/devices/system/node/node{node}/cpulist", node)

    dry_run = launchers.start(
        "--dry-run",
        "--host-cpus=0-1",
        environment={GPU["variable"]: ",".join(f"0000:{card}1:00.0" for card in range(8))},
        gpus=[{**GPU, "name": f"gpu{card}"} for card in range(8)],
        disks=[{"name": f"d{n}", "source": "empty"} for n in range(4)],
        interfaces=[{"name": f"n{n}", "link": "eth0", "binding": "user"} for n in range(2)],
        kernel={"cmdline": guest.CMDLINE},
        **{"sockets": 1, "dedicatedCPUs": True, "memoryMiB": 512, "firmware": firmware},
    )
    assert dry_run.wait() == 0, dry_run.log()

    scratch = machine.at("/var/lib/davit")
    run("cp", "/usr/share/OVMF/OVMF_VARS_4M.fd", scratch / "uefi-variables")
    run("truncate", "--size=1M", *(scratch / f"disk-{n}" for n in range(1, 4)))
    guest.write_seed(REPORT, scratch / "disk-0")
    arguments = without_supervisor(dry_run.output().splitlines())
    command = [with_stand_ins(argument, folder) for argument in arguments]
    command.remove("-S")  # No supervisor will start the guest.
    qemu = Process(folder, "qemu", [*command, "-initrd", guest.build() / "initrd"])
    try:
        qemu.wait_for_text("guest: ready")
    finally:
        qemu.kill()

    cards = re.findall(r"card: node (\S+) (\S+) (\S+) \S+ 0x040300", qemu.output())
    assert [node for node, _, _ in cards] == list("00001111"), qemu.output()
    for _, first, last in cards:
        assert int(first, 16) > 0 and int(last, 16) - int(first, 16) + 1 == 32 * GIB
