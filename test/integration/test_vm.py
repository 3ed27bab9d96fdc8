"""A VM's life, as the API server sees it."""

import json

import pytest

from support.api import condition, eventually, uid
from support.objects import VM, gpus, pod_name, vm


@pytest.fixture(autouse=True)
def node(controller, kubelets):
    kubelets.add_node("one")


def test_a_start_is_four_writes_and_one_event(api, controllers, kubelets):
    api.create(vm("a"))
    pod = kubelets.boot("a")
    eventually(lambda: api.event_reasons("a"))
    controllers.wait_until_idle()
    controllers.stop_all()

    assert controllers.requests() == [
        "create pods vm-a-0",
        "patch virtualmachines/status a",
        "patch pods vm-a-0",
        "patch virtualmachines/status a",
        "create events",
    ]
    status = api.get(VM, "a")["status"]
    assert (status["vmPodUID"], status["nodeName"]) == (uid(pod), "one")
    assert "managedFields" not in api.get("Pod", pod_name("a"))["metadata"]


def test_every_slow_start_is_explained_in_the_end(api, controllers):
    controllers.stop_all()
    controllers.start("--slow-start-notice=1s")
    names = [f"vm{number}" for number in range(8)]
    for name in names:
        api.create(vm(name, schedulerName="absent"))

    for name in names:
        eventually(lambda: api.event_reasons(name) == ["WaitingForScheduler"])
        assert condition(api.get(VM, name), "Ready")["reason"] == "WaitingForScheduler"


@pytest.mark.parametrize(
    ("policy", "reason", "phase", "restarts"),
    [
        ("Always", "GuestShutdown", "Succeeded", True),
        ("Always", "QEMUFailed", "Failed", True),
        ("RerunOnFailure", "GuestShutdown", "Succeeded", False),
        ("RerunOnFailure", "QEMUFailed", "Failed", True),
        ("Once", "GuestShutdown", "Succeeded", False),
        ("Once", "QEMUFailed", "Failed", False),
    ],
)
def test_run_policy_decides_a_restart(api, controllers, kubelets, policy, reason, phase, restarts):
    api.create(vm("a", policy))
    first = kubelets.boot("a")
    status = kubelets.end("a", reason)

    assert status["phase"] == phase
    assert ("nextRetryAt" in status) == restarts
    if not restarts:
        api.wait_gone("Pod", pod_name("a"))
        controllers.wait_until_idle()
        assert not api.list("Pod")
        api.power_on("a")
    assert uid(kubelets.boot("a")) != uid(first)
    api.wait_status(VM, "a", restartCount=1, powerAction=None, nextRetryAt=None)


def test_the_plan_says_whether_an_earlier_run_has_booted(api, kubelets):
    def has_booted(pod):
        return json.loads(pod["metadata"]["annotations"]["davit.dev/plan"]).get("hasBooted", False)

    api.create(vm("a", "Once"))
    assert not has_booted(kubelets.boot("a"))
    kubelets.end("a", "GuestShutdown")
    api.wait_gone("Pod", pod_name("a"))
    api.power_on("a")
    assert has_booted(kubelets.boot("a"))


def test_manual_runs_only_on_power_on(api, controllers, kubelets):
    api.create(vm("a", "Manual"))
    assert "PowerOn" in api.wait_reason(VM, "a", "Stopped")
    controllers.wait_until_idle()
    assert not api.list("Pod")

    api.power_on("a")
    kubelets.boot("a")
    assert "nextRetryAt" not in kubelets.end("a", "QEMUFailed")
    assert api.wait_reason(VM, "a", "QEMUFailed") == "From the launcher."


def test_halted_stops_gracefully_and_ignores_power_on(api, controllers, kubelets):
    api.create(vm("a", terminationGracePeriodSeconds=100))
    kubelets.boot("a")
    api.set_policy("a", "Halted")

    eventually(lambda: api.get("Pod", "vm-a-0")["metadata"]["deletionGracePeriodSeconds"] == 115)
    assert kubelets.shut_down("a")["phase"] == "Succeeded"
    api.power_on("a")
    api.wait_status(VM, "a", powerAction=None)
    controllers.wait_until_idle()
    assert not api.list("Pod")


def test_no_second_pod_while_the_first_shuts_down(api, controllers, kubelets):
    api.create(vm("a"))
    first = kubelets.boot("a")
    api.set_policy("a", "Halted")
    api.wait_reason(VM, "a", "Stopping")
    api.set_policy("a", "Always")

    api.wait_status(VM, "a", observedGeneration=3, vmPodUID=uid(first))
    controllers.wait_until_idle()
    assert [uid(pod) for pod in api.list("Pod")] == [uid(first)]
    assert "nextRetryAt" not in kubelets.shut_down("a")
    assert uid(kubelets.boot("a")) != uid(first)


def test_a_run_that_never_booted_does_not_spend_once(api, kubelets):
    api.create(vm("a", "Once"))
    kubelets.wait_scheduled("a")
    kubelets.end("a", "DiskUnusable", booted=False)
    assert "DiskUnusable: From the launcher." in api.wait_reason(VM, "a", "BackOff")
    kubelets.boot("a")


def test_back_off_grows_and_survives_the_controller(api, controllers, controller, kubelets):
    api.create(vm("a"))
    kubelets.boot("a")
    api.patch_status(VM, "a", {"failureCount": 20})
    status = kubelets.end("a", "QEMUFailed")
    assert status["failureCount"] == 21
    api.wait_gone("Pod", "vm-a-0")

    controller.stop()
    controllers.start()
    controllers.wait_until_idle()
    assert api.get(VM, "a")["status"] == status
    assert not api.list("Pod")

    api.set_policy("a", "Halted")
    api.wait_status(VM, "a", nextRetryAt=None)


def test_an_evicted_guest_has_failed(api, kubelets):
    api.create(vm("a", "RerunOnFailure"))
    kubelets.boot("a")
    api.evict("vm-a-0")

    status = kubelets.shut_down("a")
    assert (status["phase"], status["lastRun"]["reason"]) == ("Failed", "Evicted")
    kubelets.boot("a")


def test_a_pod_that_vanished_unseen_has_failed(api, controllers, controller, kubelets):
    api.create(vm("a", "Once"))
    kubelets.boot("a")
    controller.stop()
    api.delete("Pod", "vm-a-0", gracePeriodSeconds=0)

    controllers.forget_requests()
    controllers.start()
    api.wait_reason(VM, "a", "PodVanished")
    assert controllers.requests()[0] == "get pods vm-a-0"
    controllers.wait_until_idle()
    assert not api.list("Pod")


def test_an_edit_waits_for_the_next_start(api, controllers, kubelets):
    api.create(vm("a"))
    first = kubelets.boot("a")

    api.set_policy("a", "RerunOnFailure")
    api.patch("Pod", "vm-a-0", {"metadata": {"labels": None}})
    api.wait_status(VM, "a", observedGeneration=2)
    assert condition(api.get(VM, "a"), "RestartRequired")["status"] == "False"

    api.patch(VM, "a", {"spec": {"instance": {"cpu": {"vcpus": 4}}}})
    api.wait_reason(VM, "a", "SpecChanged", "RestartRequired")
    controllers.wait_until_idle()
    api.wait_status(VM, "a", phase="Running", vmPodUID=uid(first))
    assert "deletionTimestamp" not in api.get("Pod", "vm-a-0")["metadata"]

    kubelets.end("a", "GuestShutdown")
    api.power_on("a")
    second = kubelets.boot("a")
    assert second["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "400m"
    api.wait_reason(VM, "a", "UpToDate", "RestartRequired")


def test_correcting_an_unschedulable_vm_starts_it(api, kubelets):
    api.create(vm("a", "Manual", nodeSelector={"disk": "none"}))
    api.power_on("a")
    assert "didn't match Pod's node affinity/selector" in api.wait_reason(VM, "a", "Unschedulable")
    eventually(lambda: "Unschedulable" in api.event_reasons("a"))

    api.patch(VM, "a", {"spec": {"nodeSelector": None}})
    kubelets.boot("a")
    api.wait_status(VM, "a", restartCount=None, failureCount=None)


def test_broken_vms_say_why_and_hold_up_no_other(api, controllers, kubelets):
    api.create(vm("vendor", instance=gpus(resourceName="amd.com/S7100")))
    api.create(vm("classless", instance=gpus(className="none")))
    api.create(vm("priority", priorityClassName="none"))
    api.create(vm("good"))
    kubelets.boot("good")

    assert api.wait_reason(VM, "vendor", "InvalidSpec").startswith(
        "spec.instance.gpus[0].resourcePCIAddressEnvVarName: is required"
    )
    assert api.wait_reason(VM, "classless", "ClassNotFound") == 'There is no GPUClass "none".'
    assert "no PriorityClass with name none" in api.wait_reason(VM, "priority", "PodRefused")
    eventually(lambda: api.event_reasons("vendor") == ["InvalidSpec"])
    controllers.wait_until_idle()
    assert api.event_reasons("vendor") == ["InvalidSpec"]
    assert api.names("Pod") == ["vm-good-0"]


def test_a_refused_vm_starts_when_its_quota_is_raised(api, kubelets):
    api.create(
        {"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": "0"}}}
    )
    eventually(lambda: api.get("ResourceQuota", "q")["status"]["hard"])
    api.create(vm("a"))
    assert "exceeded quota: q" in api.wait_reason(VM, "a", "PodRefused")

    api.patch("ResourceQuota", "q", {"spec": {"hard": {"pods": "1"}}})
    kubelets.boot("a")


def test_a_recreated_vm_waits_for_the_old_guest_to_end(api, kubelets):
    api.create(vm("a"))
    old = kubelets.boot("a")
    api.delete(VM, "a")
    api.create(vm("a"))

    eventually(lambda: "still shutting down" in api.wait_reason(VM, "a", "PodNameTaken"))
    api.delete("Pod", "vm-a-0", gracePeriodSeconds=0)
    assert uid(kubelets.boot("a")) != uid(old)


def test_the_scheduler_follows_anti_affinity_and_architecture(api, kubelets):
    kubelets.add_node("two")
    kubelets.add_node("arm", architecture="arm64")
    apart = {"group": "apart", "mode": "Required"}
    for name in ("a", "b"):
        api.create(vm(name, antiAffinity=apart))
    assert {kubelets.boot(name)["spec"]["nodeName"] for name in ("a", "b")} == {"one", "two"}

    api.create(vm("c", antiAffinity=apart))
    api.create(vm("d", architecture="arm64"))
    assert "anti-affinity" in api.wait_reason(VM, "c", "Unschedulable")
    assert kubelets.boot("d")["spec"]["nodeName"] == "arm"


def test_the_longest_name_works(api):
    name = ".".join(["a" * 40] * 6) + ".b12345"
    api.create(vm(name))
    pod = eventually(lambda: api.get(VM, name)["status"]["vmPodName"])
    eventually(lambda: api.get("Pod", pod)["spec"]["nodeName"])
