"""The launcher and a real QEMU, with no pod around them. The guest is only its firmware."""

import json
import signal

import pytest

from rig.system import BUILD
from support.process import Process

GPU = {"name": "gpu1", "resource": "nvidia.com/X", "variable": "PCI_RESOURCE_NVIDIA_COM_X"}


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(*flags, environment=None, **changes):
        plan = {
            "version": 1,
            "name": "a,b",
            "uid": "0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01",
            "emulation": True,
            "sockets": 2,
            "coresPerSocket": 2,
            "memoryMiB": 128,
            "graceSeconds": 1,
        }
        (tmp_path / "plan").write_text(json.dumps({**plan, **changes}))
        command = [
            BUILD / "davit-launcher",
            f"--plan={tmp_path / 'plan'}",
            f"--sysfs={tmp_path / 'sys'}",
            f"--termination-log={tmp_path / 'outcome'}",
            f"--booted-marker={tmp_path / 'booted'}",
            *flags,
        ]
        started.append(Process(tmp_path, "launcher", command, **(environment or {})))
        return started[-1]

    yield start
    for process in started:
        process.signal(signal.SIGTERM)
        process.wait()


@pytest.fixture
def vfio(tmp_path):
    device = tmp_path / "sys/bus/pci/devices/ffff:41:00.0"
    device.mkdir(parents=True)
    (device / "driver").symlink_to("../../drivers/vfio-pci")
    return {GPU["variable"]: device.name}


def outcome(folder):
    return json.loads((folder / "outcome").read_text())


def test_a_dry_run_prints_arguments_and_changes_nothing(launch, vfio, tmp_path):
    launcher = launch("--dry-run", environment=vfio, gpus=[GPU], kernel={"cmdline": "a\nb"})
    assert launcher.wait() == 0

    arguments = launcher.output().splitlines()
    assert arguments[:3] == ["qemu-system-x86_64", "-name", "guest=a,,b"]
    assert "vfio-pci,id=gpu-gpu1,bus=port64,host=ffff:41:00.0" in arguments
    assert arguments[arguments.index("-append") + 1] == "a\\nb"
    assert not (tmp_path / "outcome").exists()


def test_too_few_addresses_name_the_gpu_and_the_variable(launch, vfio, tmp_path):
    assert launch(environment=vfio, gpus=[GPU, {**GPU, "name": "gpu2"}]).wait() == 1
    assert outcome(tmp_path) == {
        "reason": "DeviceUnavailable",
        "message": 'GPU "gpu2": too few addresses in PCI_RESOURCE_NVIDIA_COM_X=ffff:41:00.0',
        "booted": False,
    }


def test_qemus_own_complaint_reaches_the_outcome(launch, vfio, tmp_path):
    """The device is only in the made-up sysfs, so QEMU gets as far as looking for it."""
    assert launch(environment=vfio, gpus=[GPU]).wait() == 1
    result = outcome(tmp_path)
    assert (result["reason"], result["booted"]) == ("QEMUFailed", False)
    assert "ffff:41:00.0: no such host device" in result["message"]


@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_a_deaf_guest_loses_power_after_its_grace(launch, tmp_path, architecture):
    gpus = [{"name": f"g.{n}", "resource": "a.com/b", "emulated": True} for n in range(32)]
    launcher = launch(gpus=gpus, architecture=architecture)
    launcher.wait_for_text("the guest has started")
    assert (tmp_path / "booted").exists()
    assert outcome(tmp_path)["reason"] == "LauncherKilled"

    launcher.signal(signal.SIGTERM)
    assert launcher.wait() == 1
    assert outcome(tmp_path)["reason"] == "ShutdownTimeout"
