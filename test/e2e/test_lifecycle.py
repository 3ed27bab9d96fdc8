"""Starting and stopping real guests."""

import pytest

from rig import install
from rig.system import run
from support.api import Api, eventually, uid
from support.guests import console, fetch, guest, last_run
from support.objects import VM, gpus, pod
from support.process import Process

POWER_OFF = "poweroff -f"
PANIC = "echo c >/proc/sysrq-trigger"


def test_deleting_the_vm_shuts_the_guest_down_cleanly(api, tmp_path):
    api.create(guest("a", terminationGracePeriodSeconds=600))
    console(api, "a")
    command = ["kubectl", "logs", "--follow", "--namespace", api.namespace, "vm-a-0"]
    logs = Process(tmp_path, "logs", command)
    logs.wait_for_text("guest: ready")

    api.delete(VM, "a")
    logs.wait()
    assert "guest: power button pressed" in logs.output()
    assert "The guest shut down when asked." in logs.output()
    api.wait_gone("Pod", "vm-a-0")


def test_halting_a_booting_guest_is_still_a_shutdown(api):
    api.create(guest("a", terminationGracePeriodSeconds=600))
    api.wait_status(VM, "a", phase="Running")
    api.set_policy("a", "Halted")
    assert last_run(api, "a")["message"] == "The guest shut down when asked."


def test_a_guest_that_ignores_the_button_is_still_stopped(api):
    api.create(guest("a", script="rm -r /etc/acpi/PWRF", terminationGracePeriodSeconds=1))
    console(api, "a")
    api.set_policy("a", "Halted")
    assert last_run(api, "a")["reason"] == "ShutdownTimeout"
    api.wait_status(VM, "a", phase="Succeeded")


@pytest.mark.parametrize(
    ("policy", "script", "reason", "restarts"),
    [
        ("Always", POWER_OFF, "GuestShutdown", True),
        ("Once", PANIC, "GuestPanicked", False),
        pytest.param("RerunOnFailure", POWER_OFF, "GuestShutdown", False, marks=pytest.mark.long),
        pytest.param("RerunOnFailure", PANIC, "GuestPanicked", True, marks=pytest.mark.long),
        pytest.param("Manual", POWER_OFF, "GuestShutdown", False, marks=pytest.mark.long),
    ],
)
def test_run_policies(api, policy, script, reason, restarts):
    api.create(guest("a", policy, script))
    if policy == "Manual":
        api.power_on("a")
    assert last_run(api, "a")["reason"] == reason

    if restarts:
        eventually(lambda: api.get(VM, "a")["status"]["restartCount"])
    else:
        api.wait_gone("Pod", "vm-a-0")
        phase = "Succeeded" if reason == "GuestShutdown" else "Failed"
        api.wait_status(VM, "a", phase=phase, nextRetryAt=None, restartCount=None)


def test_a_failed_liveness_probe_is_a_failure(api):
    probe = {"tcpSocket": {"port": 81}, "periodSeconds": 1, "failureThreshold": 1}
    api.create(guest("a", "Once", interface={"masquerade": {}}, livenessProbe=probe))
    assert last_run(api, "a")["reason"] == "StoppedByKubelet"
    api.wait_status(VM, "a", phase="Failed")


@pytest.mark.node2
def test_a_gpu_with_no_address_is_explained(api):
    """The pod gets a GPU but no variable with its PCI address. That happens with a device plugin
    made for containers, or when the kubelet has lost its checkpoint."""
    capacity = {"nvidia.com/gpu": "1"}
    api.patch_status("Node", "node2", {"capacity": capacity, "allocatable": capacity})
    api.create(guest("a", "Manual", instance=gpus(resourceName="nvidia.com/gpu")))
    api.power_on("a")
    message = api.wait_reason(VM, "a", "DeviceUnavailable")
    assert 'GPU "gpu"' in message
    assert "PCI_RESOURCE_NVIDIA_COM_gpu" in message


@pytest.mark.alone
def test_guests_outlive_the_control_plane(rig, api):
    system = Api(rig, "davit-system")
    api.create(guest("a", interface={}))
    api.create(guest("doomed"))
    console(api, "a")
    console(api, "doomed")
    before = api.get(VM, "a")

    run("kubectl", "scale", *install.CONTROLLER, "--replicas=0")
    eventually(lambda: not system.list("Pod"))
    assert system.get("Lease", "davit-controller")["spec"]["holderIdentity"] == ""
    assert fetch(before["status"]["ip"]) == "hello from a"

    api.create(pod("plain"))
    api.wait_status("Pod", "plain", phase="Running")
    api.delete("Pod", "plain")
    api.delete(VM, "doomed")
    api.wait_gone("Pod", "vm-doomed-0")

    run("kubectl", "scale", *install.CONTROLLER, "--replicas=2")
    install.wait_for_controller()
    assert {replica["spec"]["nodeName"] for replica in system.list("Pod")} == {"node1", "node2"}
    api.create(guest("later", "Halted"))
    api.wait_reason(VM, "later", "Stopped")
    assert api.get(VM, "a") == before
    guest_pod = api.get("Pod", "vm-a-0")
    assert uid(guest_pod) == before["status"]["vmPodUID"]
    assert "deletionTimestamp" not in guest_pod["metadata"]
    assert fetch(before["status"]["ip"]) == "hello from a"
