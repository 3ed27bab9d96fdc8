"""Classes with a deviceClassName, with the real scheduler allocating the cards."""

import json

import pytest

from rig.system import run
from support.api import ApiError, eventually, uid
from support.checker import check_silence
from support.dra import (
    DEVICE_CLASS,
    PCIE_ROOT,
    address_of,
    at_address,
    card,
    dra_class,
    pod_using,
    resource_claim,
    selecting,
)
from support.enforcement import refusal
from support.killer import KillAtEachWrite
from support.objects import (
    VM,
    VM_POOL,
    claim,
    gpu_class,
    gpus,
    on_node,
    pod_name,
    set_quota,
    vm,
    vm_pool,
)
from support.plugin import Plugin
from support.promises import is_deleted

SLOT = "gpuclass.davit.dev/test"


def addresses(status):
    return sorted(device["pciAddress"] for device in status["devices"])


def variables(pod):
    return {entry["name"]: entry["value"] for entry in pod["spec"]["containers"][0]["env"]}


def wait_refused(api, kubelets, name):
    eventually(lambda: kubelets.is_refused(api.get("Pod", name)))


def stop(api, kubelets, name):
    api.set_policy(name, "Halted")
    kubelets.shut_down(name)


def delete_claim(api, kubelets, name):
    api.delete("GPUClaim", name)
    kubelets.obey_until(lambda: name not in api.names("GPUClaim"))


def test_a_claim_keeps_its_card_through_a_stop_a_drain_and_a_reboot(
    rig, api, controller, controllers, kubelets, cards
):
    cards.add({"one": 2})
    held = cards.bind("mine", selectors=at_address(address_of(1)))
    assert held["devices"] == [
        {
            "name": "gpu-vfio-1",
            "driver": "gpu.nvidia.com",
            "pool": "one",
            "pciAddress": address_of(1),
        }
    ]
    cards.add_rival("first")
    api.wait_status("GPUClass", "test", capacity=2, held=1, inUse=1, free=0)
    cards.add_rival("second")
    wait_refused(api, kubelets, "second")

    api.create(vm("a", instance=gpus(claimName="mine")))
    assert variables(kubelets.boot("a")) == {"DAVIT_GPU_0": address_of(1)}
    api.wait_status("GPUClass", "test", held=0, inUse=2)
    stop(api, kubelets, "a")
    eventually(lambda: cards.consumers("mine") == ["gpuclaims", "pods"])

    # A drain takes the holder, and a kubelet that starts deletes its node's slices.
    kubelets.cordon("one")
    kubelets.remove(cards.holders("mine")[0])
    eventually(lambda: cards.consumers("mine") == ["gpuclaims"])
    api.wait_status("GPUClass", "test", held=1, free=0, waiting=0)
    api.delete("ResourceSlice", "one")
    assert "gpu-vfio-1 (0000:42:00.0)" in api.wait_reason("GPUClaim", "mine", "DeviceMissing")
    kubelets.uncordon("one")
    api.set_policy("a", "Always")
    api.wait_reason(VM, "a", "DeviceMissing")

    cards.publish("one", [card(0), card(1)])
    assert variables(kubelets.boot("a")) == {"DAVIT_GPU_0": address_of(1)}
    eventually(lambda: cards.consumers("mine") == ["gpuclaims", "pods", "pods"])
    api.wait_status("GPUClaim", "mine", devices=held["devices"], boundAt=held["boundAt"])
    api.wait_status("GPUClass", "test", inUse=2)
    assert "nodeName" not in api.get("Pod", "second")["spec"]
    check_silence(rig, controllers)
    controllers.start()

    stop(api, kubelets, "a")
    delete_claim(api, kubelets, "mine")
    kubelets.obey_until(lambda: api.get("Pod", "second")["spec"]["nodeName"])
    assert api.names("ResourceClaim") == ["first", "second"]


def test_a_vm_orders_cards_by_class_within_a_budget(api, controller, kubelets, cards):
    cards.add({"one": 4})
    set_quota(api, {f"requests.{SLOT}": "3"})
    cards.bind("mine", selectors=at_address(address_of(0)))
    api.create(vm("a", instance=gpus(className="test", count=2)))
    kubelets.boot("a")

    def told():
        annotations = api.get("Pod", pod_name("a"))["metadata"]["annotations"]
        return annotations["davit.dev/gpu-addresses"]

    name, _, listed = eventually(told).strip().partition("=")
    (made,) = [item for item in api.list("ResourceClaim") if "vm-a" in item["metadata"]["name"]]
    results = made["status"]["allocation"]["devices"]["results"]
    indexes = [int(result["device"].removeprefix("gpu-vfio-")) for result in results]
    assert (name, listed.split(",")) == ("DAVIT_GPU_0", [address_of(i) for i in indexes])
    api.wait_status("GPUClass", "test", held=1, inUse=2, free=1)

    report = json.loads(Plugin(api.namespace)("gpus", "-A", "-o", "json"))
    node = {"name": "one", "capacity": 4, "inUse": 2, "held": 1, "free": 1}
    assert report["classes"][0]["nodes"] == [node]
    assert report["allocations"][0]["devices"] == [address_of(0)]

    api.create(claim("extra", "test"))
    assert "exceeded quota" in api.wait_reason("GPUClaim", "extra", "HolderRefused")
    stop(api, kubelets, "a")
    api.wait_status("GPUClaim", "extra", phase="Bound")


def test_claims_queue_and_choose_their_cards(api, controller, kubelets, cards):
    cards.add({"one": 4})
    cards.bind("first", selectors=at_address(address_of(0)))
    pair = cards.bind("pair", count=2, matchAttribute=PCIE_ROOT)
    assert addresses(pair) == [address_of(1), address_of(3)]

    # A claim that no free card suits lets the next one pass.
    api.create(claim("same", "test", selectors=at_address(address_of(0))))
    api.wait_reason("GPUClaim", "same", "WaitingForGPU")
    assert addresses(cards.bind("any")) == [address_of(2)]
    api.create(claim("last", "test"))
    api.wait_reason("GPUClaim", "last", "WaitingForGPU")

    delete_claim(api, kubelets, "first")
    kubelets.obey_until(lambda: api.get("GPUClaim", "same")["status"]["phase"] == "Bound")
    assert api.get("GPUClaim", "last")["status"]["phase"] == "Pending"


def test_a_tenant_cannot_share_change_or_delete_the_resource_claim(api, controller, cards):
    cards.add({"one": 1})
    api.wait_reason("GPUClass", "test", "Enforced", "Enforced")
    name = cards.bind("mine")["resourceClaim"]["name"]
    scope = f"--namespace={api.namespace}"
    run("kubectl", "create", "rolebinding", "ada", "--clusterrole=edit", "--user=ada", scope)
    eventually(lambda: refusal(api, resource_claim("own"), user="ada") == "")
    assert refusal(api, pod_using("own", "own"), user="ada") == ""

    assert "is Davit's" in refusal(api, pod_using("sharer", name, nodeName="one"), user="ada")
    assert "only Davit" in refusal(api, resource_claim(f"{name}1"), user="ada")
    path = api.path("ResourceClaim", name)
    unowned = {"metadata": {"ownerReferences": None}}
    for method, body in (("DELETE", None), ("PATCH", unowned)):
        with pytest.raises(ApiError, match="only Davit"):
            api.request(method, path, body, user="ada")


def test_admission_names_a_bad_choice(api, admission, cards):
    admission()
    cards.add({"one": 1})
    api.create(gpu_class("plain", "nvidia.com/TEST"))
    broken = selecting("device.colour == 1")

    refused = refusal(api, claim("c", "test", selectors=at_address("x") + broken))
    assert "spec.selectors[1].cel.expression" in refused and "colour" in refused
    refused = refusal(api, vm_pool("p", 1, vm("m"), {"className": "test", "selectors": broken}))
    assert "spec.claimTemplate.spec.selectors[0].cel.expression" in refused
    refused = refusal(api, claim("c", "plain", matchAttribute=PCIE_ROOT))
    assert "spec.matchAttribute: needs a class with a deviceClassName" in refused
    assert "a domain and a name" in refusal(api, claim("c", "test", matchAttribute="numa"))
    assert "exactly one of" in refusal(api, dra_class("c", resourceName="nvidia.com/OTHER"))
    assert '"test" manages' in refusal(api, dra_class("twin"))
    assert refusal(api, claim("c", "test", selectors=at_address("x"))) == ""
    assert api.warnings == []


def test_dra_is_read_only_for_a_dra_class_which_then_says_what_it_lacks(
    api, controllers, kubelets, cards, proxy
):
    def without_dra(exchange):
        if "resource.k8s.io" in exchange.route:
            exchange.answer(404, b'{"reason": "NotFound"}')

    proxy.before = without_dra
    controller = controllers.start(proxy.flag)
    kubelets.add_node("one", {"nvidia.com/TEST": "1"})
    api.create(gpu_class("plain", "nvidia.com/TEST"))
    api.create(claim("picked", "plain", matchAttribute=PCIE_ROOT))
    assert "spec.matchAttribute" in api.wait_reason("GPUClaim", "picked", "InvalidSpec")
    assert not [route for route in proxy.sent("GET") if "resource.k8s.io" in route]

    api.create(dra_class("test"))
    api.create(claim("mine", "test"))
    api.create(vm("a", instance=gpus(className="test")))
    waiting = (("GPUClass", "test"), ("GPUClaim", "mine"), (VM, "a"))
    for kind, name in waiting:
        assert "1.34" in api.wait_reason(kind, name, "DRAUnavailable")
    api.create(claim("other", "plain"))
    api.wait_status("GPUClaim", "other", phase="Bound")

    controller.stop()
    controllers.start()
    for kind, name in waiting:
        assert DEVICE_CLASS in api.wait_reason(kind, name, "DeviceClassNotFound")
    cards.add_device_class()
    api.wait_reason("GPUClass", "test", "NoGPUs")
    api.create(claim("broken", "test", selectors=selecting("device.colour == 1")))
    assert "colour" in api.wait_reason("GPUClaim", "broken", "HolderRefused")


@pytest.mark.long
def test_a_pool_claims_cards_and_the_metrics_count_them(
    api, controller, controllers, kubelets, cards
):
    cards.add({"one": 4})
    order = {"className": "test", "count": 2, "matchAttribute": PCIE_ROOT}
    api.create(vm_pool("p", 2, vm("member"), order))
    given = sorted(variables(kubelets.boot(name))["DAVIT_GPU_0"] for name in ("p-0", "p-1"))
    assert given == [f"{address_of(i)},{address_of(i + 2)}" for i in (0, 1)]
    api.wait_status("GPUClass", "test", inUse=4)
    totals = controllers.metrics[controller].totals("davit_gpus", "davit_gpus_allocated")
    assert list(totals) == [4, 4]

    change = {"claimTemplate": {"spec": {"selectors": at_address(address_of(0))}}}
    api.patch(VM_POOL, "p", {"spec": change})
    assert "selectors" in api.wait_reason(VM_POOL, "p", "ClaimOutdated", "UpToDate")
    assert "selectors" not in api.get("GPUClaim", "p-0")["spec"]


@pytest.mark.long
def test_a_name_that_comes_back_for_another_card_is_not_used(api, controller, kubelets, cards):
    cards.add({"one": 1})
    held = cards.bind("mine")
    cards.publish("one", [card(0, address="0000:99:00.0")])
    assert "0000:99:00.0" in api.wait_reason("GPUClaim", "mine", "DeviceMissing")
    assert api.get("GPUClaim", "mine")["status"]["devices"] == held["devices"]
    api.create(vm("a", instance=gpus(claimName="mine")))
    api.wait_reason(VM, "a", "DeviceMissing")
    assert "delete the claim" in " ".join(Plugin(api.namespace)("why", "a").split())


@pytest.mark.long
def test_cards_change_only_when_the_hold_ends_or_moves(api, controllers, kubelets, cards):
    controllers.start("--gpu-loss-grace-period=1s")
    cards.add({"one": 1, "two": 1})
    first = cards.bind("mine", nodeSelector=on_node("one"))["resourceClaim"]
    api.patch("GPUClaim", "mine", {"spec": {"nodeSelector": None}})

    def wait_for_other_cards(former, node):
        def has_them():
            status = api.get("GPUClaim", "mine")["status"]
            is_new = status["resourceClaim"]["uid"] != former["uid"]
            return is_new and status["nodeName"] == node and len(api.list("ResourceClaim")) == 1

        kubelets.obey_until(has_them)
        return api.get("GPUClaim", "mine")["status"]["resourceClaim"]

    api.create(vm("a", instance=gpus(claimName="mine"), nodeSelector=on_node("two")))
    second = wait_for_other_cards(first, "two")
    assert kubelets.boot("a")["spec"]["resourceClaims"][0]["resourceClaimName"] == second["name"]
    stop(api, kubelets, "a")

    api.delete("ResourceClaim", second["name"])
    third = wait_for_other_cards(second, "two")

    api.delete("ResourceSlice", "two")
    api.delete("Node", "two")
    wait_for_other_cards(third, "one")

    api.patch("GPUClaim", "mine", {"spec": {"releaseAfterIdle": "1s"}})
    kubelets.obey_until(lambda: not api.list("ResourceClaim"))
    api.wait_status("GPUClaim", "mine", phase="Released", devices=None, resourceClaim=None)


@pytest.mark.long
def test_a_claim_whose_finalizer_is_removed_leaves_no_cards_behind(
    api, controllers, kubelets, cards
):
    controller = controllers.start()
    cards.add({"one": 1})
    cards.bind("mine")
    controller.stop()
    api.patch("GPUClaim", "mine", {"metadata": {"finalizers": None}})
    api.delete("GPUClaim", "mine")

    controllers.start()
    kubelets.obey_until(lambda: not api.list("ResourceClaim"))


@pytest.mark.long
def test_the_garbage_collector_ends_no_hold_under_a_guest(api, controller, kubelets, cards):
    cards.add({"one": 1})
    held = cards.bind("mine")
    api.create(vm("a", instance=gpus(claimName="mine")))
    kubelets.boot("a")
    eventually(lambda: len(cards.holders("mine")[0]["metadata"]["ownerReferences"]) == 2)

    api.delete("GPUClaim", "mine", propagationPolicy="Foreground")
    eventually(lambda: is_deleted(api.get("ResourceClaim", held["resourceClaim"]["name"])))
    api.wait_reason("GPUClaim", "mine", "DeletionWaits")
    assert not is_deleted(cards.holders("mine")[0])
    stop(api, kubelets, "a")
    kubelets.obey_until(lambda: not api.list("GPUClaim") and not api.list("ResourceClaim"))


def live_through_everything(api, kubelets, cards, name):
    held = cards.bind(name)
    api.create(vm(name, instance=gpus(claimName=name)))
    first_run = kubelets.boot(name)
    stop(api, kubelets, name)

    (holder,) = cards.holders(name)
    kubelets.remove(holder)
    eventually(lambda: [uid(pod) != uid(holder) for pod in cards.holders(name)] == [True])
    eventually(lambda: cards.consumers(name) == ["gpuclaims", "pods"])
    api.set_policy(name, "Always")
    assert variables(kubelets.boot(name)) == variables(first_run)
    api.wait_status("GPUClaim", name, resourceClaim=held["resourceClaim"], boundAt=held["boundAt"])
    stop(api, kubelets, name)
    delete_claim(api, kubelets, name)

    api.patch(VM, name, {"spec": {"runPolicy": "Always", "instance": gpus(className="test")}})
    kubelets.obey_until(lambda: api.get("Pod", pod_name(name))["spec"]["nodeName"])
    kubelets.boot(name)
    eventually(lambda: address_of(0) in str(api.get("Pod", pod_name(name))["metadata"]))
    stop(api, kubelets, name)
    kubelets.obey_until(lambda: not api.list("ResourceClaim") and not api.list("Pod"))


@pytest.mark.parametrize(
    "moment, routes",
    [
        ("after", "resourceclaim"),
        pytest.param("after", "", marks=pytest.mark.long),
        pytest.param("before", "", marks=pytest.mark.long),
    ],
)
def test_a_kill_at_every_write_loses_no_card(
    api, controllers, kubelets, cards, proxy, moment, routes
):
    """The short run kills only at the writes to DRA's own objects."""
    killer = KillAtEachWrite(controllers, proxy)
    setattr(proxy, moment, lambda exchange: killer(exchange) if routes in exchange.route else None)
    cards.add({"one": 1})
    live_through_everything(api, kubelets, cards, "a")
    with killer.lock:
        proxy.heal()
    killer.process.wait_for_text("the caches have synced")
    assert sum("resourceclaim" in route for route, _ in killer.seen) >= 7
