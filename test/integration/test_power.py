"""Power actions and `kubectl davit`, under every run policy."""

import json
import re
import subprocess

import pytest

from support.api import eventually, uid
from support.objects import VM, claim, gpu_class, gpus, vm
from support.plugin import Plugin

GPU = "nvidia.com/TEST"


@pytest.fixture(autouse=True)
def node(controller, kubelets):
    kubelets.add_node("one", {GPU: "3"})


@pytest.fixture
def davit(api):
    return Plugin(api.namespace)


@pytest.mark.parametrize("policy", ["Always", "RerunOnFailure", "Once", "Manual", "Halted"])
def test_start_restart_and_stop_do_what_they_say(api, controllers, kubelets, davit, policy):
    api.create(vm("a", policy))
    runs = set()
    for _ in range(2):
        davit("start", "a", "--wait=false")
        runs.add(uid(kubelets.boot("a")))
        davit("restart", "a", "--wait=false")
        kubelets.shut_down("a")
        runs.add(uid(kubelets.boot("a")))

        davit("stop", "a", "--wait=false")
        kubelets.shut_down("a")
        api.wait_reason(VM, "a", "Stopped")
        api.wait_gone("Pod", "vm-a-0")
    assert len(runs) == 4
    controllers.wait_until_idle()
    assert not api.list("Pod")


def test_an_action_that_cannot_be_done_says_why(api, davit):
    api.create(vm("a", "Halted"))
    assert "its run policy is Halted" in davit.refusal("restart", "a")
    assert "is not running" in davit.refusal("console", "a")
    assert "not found" in davit.refusal("start", "absent")

    api.power("a", "Reset")
    eventually(lambda: "PowerActionIgnored" in api.event_reasons("a"))
    api.wait_status(VM, "a", powerAction=None, resetCount=None)


def test_a_wait_is_shown_traced_and_listed(api, kubelets, davit):
    api.create(gpu_class("test", GPU))
    for name, phase in [("first", "Bound"), ("second", "Pending")]:
        api.create(claim(name, "test", count=2))
        api.wait_status("GPUClaim", name, phase=phase)
    api.create(vm("a", "Manual", gpus(claimName="second")))
    api.create(vm("b", instance=gpus(className="test")))
    kubelets.boot("b")
    api.wait_status("GPUClass", "test", held=2, inUse=1, waiting=2)

    assert 'GPUClaim "second"' in davit.refusal("start", "a", "--timeout=3s")
    api.wait_reason(VM, "a", "WaitingForClaim")
    answer = json.loads(davit("why", "a", "-o", "json"))
    assert [link["subject"] for link in answer["chain"]] == ["virtualmachine/a", "gpuclaim/second"]
    assert answer["cause"]["reason"] == "WaitingForGPU"
    assert "kubectl davit gpus" in answer["cure"]

    table = davit("gpus", "-A")
    assert re.search(r"test +one +\[#\+\+\] +1 +2 +0", table)
    assert re.search(r"1 +InUse .* vm/b", table)
    assert re.search(r"gpuclaim/second .* WaitingForGPU", table)


def test_three_device_failures_name_the_node_and_the_cause(api, kubelets, davit):
    api.create(vm("a", "Manual"))
    for _ in range(3):
        api.power_on("a")
        kubelets.wait_scheduled("a")
        kubelets.end("a", "DeviceFailed", booted=False)
        api.wait_gone("Pod", "vm-a-0")

    message = api.wait_reason(VM, "a", "DeviceFailed", "DeviceFailing")
    assert "on node one" in message and "From the launcher." in message
    assert "davit-node probe" in davit("why", "a")


def test_the_shell_completes_commands_and_names(api):
    def complete(*words):
        command = ["kubectl", "__complete", "davit", *words]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()

    api.create(vm("trainer", "Halted"))
    assert complete("scr")[0] == "screenshot"
    assert complete("start", "-n", api.namespace, "tr") == ["trainer", ":4"]
