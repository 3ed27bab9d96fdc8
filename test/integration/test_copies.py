"""Volumes that are filled from a claim or a snapshot, and the commands that ask for that. The
scheduler and the volumes are real, and the test plays the kubelets and the disk pods."""

import json

import pytest

from support.api import condition, eventually
from support.channel import is_exec, serve_launcher
from support.checker import check_silence
from support.killer import KillAtEachWrite
from support.objects import VM, default_volume_claim, gpus, on_volume, set_quota, vm
from support.plugin import Plugin
from support.snapshots import (
    SNAPSHOT,
    VOLUME_SNAPSHOT,
    ScriptedPods,
    cut,
    disk_pods,
    run_disk_pods_until,
    snapshot,
)
from support.volumes import PVC

COPYING = "VolumeCopying"
COPIED = "davit.dev/copied"


class DiskPodPair:
    """Answers the controller as a source pod and a target pod do."""

    def __init__(self, api, kubelets):
        self.api = api
        self.kubelets = kubelets
        self.pulls = []
        self.outcome = {"stage": "done"}

    def __call__(self, exchange):
        if is_exec(exchange):
            serve_launcher(exchange, {"serve": self.serve, "pull": self.pull})

    def serve(self, arguments):
        served = [{"name": each["name"], "state": "serving"} for each in arguments["exports"]]
        return {"exports": [{**each, "size": 512} for each in served]}

    def pull(self, arguments):
        if "address" in arguments:
            self.pulls.append(arguments["exports"])
        return {"key": "ab" * 32, **(self.outcome if self.pulls else {"stage": "idle"})}

    def pods(self):
        return disk_pods(self.api)

    def run_until(self, check):
        def step():
            self.kubelets.obey_deletions()
            return check()

        run_disk_pods_until(self.kubelets, step)


@pytest.fixture
def pair(api, kubelets):
    return DiskPodPair(api, kubelets)


def with_disks(name, policy="Always", instance=None, **populates):
    volumes = [
        {"name": disk, **on_volume(f"{name}-{disk}", create={"size": "1Gi"}, populate=populate)}
        for disk, populate in populates.items()
    ]
    instance = {**(instance or {}), "disks": [{"name": disk} for disk in populates]}
    return vm(name, policy, instance, volumes=volumes)


def make_original(api, kubelets):
    api.create(with_disks("old", root={"blank": {}}))
    kubelets.boot("old")


def stop(api, kubelets, name):
    api.set_policy(name, "Halted")
    kubelets.shut_down(name)
    kubelets.obey_until(lambda: f"vm-{name}-0" not in api.names("Pod"))


def is_copied(api, claim):
    return COPIED in api.get(PVC, claim)["metadata"].get("annotations", {})


def conditions_of(api, name):
    return api.get(VM, name)["status"]["conditions"]


def test_a_vm_starts_on_whole_copies_though_the_controller_dies_at_every_write(
    rig, api, controllers, kubelets, proxy, pair
):
    kubelets.add_node("one")
    first = controllers.start()
    make_original(api, kubelets)
    stop(api, kubelets, "old")
    first.kill()

    killer = KillAtEachWrite(controllers, proxy)
    proxy.before = lambda exchange: (pair if is_exec(exchange) else killer)(exchange)
    pair.outcome = {"stage": "copying", "percent": 40}
    source = {"claimName": "old-root"}
    api.create(with_disks("new", first=source, second=source))
    pair.run_until(lambda: "40%" in condition(api.get(VM, "new"), COPYING)["message"])
    assert "vm-new-0" not in api.names("Pod") and not is_copied(api, "new-first")
    assert [(each["name"], each.get("volume", 0)) for each in pair.pulls[0]] == [
        ("part-0", 0),
        ("part-0", 1),
    ]

    pair.outcome = {"stage": "done"}
    eventually(lambda: "has yet to end" in api.wait_reason(VM, "new", "CopyingVolume"))
    pair.run_until(lambda: "vm-new-0" in api.names("Pod"))
    assert "VolumeInUse" not in api.event_reasons("new")
    assert is_copied(api, "new-first") and is_copied(api, "new-second") and len(pair.pulls) == 1
    plan = json.loads(kubelets.boot("new")["metadata"]["annotations"]["davit.dev/plan"])
    assert not any("populate" in disk for disk in plan["disks"])
    pair.run_until(lambda: api.names("Pod") == ["vm-new-0"])

    api.delete(VM, "old")
    api.delete(PVC, "old-root")
    eventually(lambda: COPYING not in [each["type"] for each in conditions_of(api, "new")])
    with killer.lock:
        proxy.heal()
    check_silence(rig, controllers)


def test_a_hotplugged_copy_does_not_take_its_own_disk_pod_for_a_rival(
    api, controllers, kubelets, proxy, pair
):
    kubelets.add_node("one")
    proxy.before = pair
    controllers.start(proxy.flag)
    make_original(api, kubelets)
    stop(api, kubelets, "old")
    api.create(vm("new"))
    kubelets.boot("new")

    pair.outcome = {"stage": "copying", "percent": 40}
    spec = with_disks("new", data={"claimName": "old-root"})["spec"]
    spec["volumes"][0]["persistentVolumeClaim"]["hotpluggable"] = True
    api.patch(VM, "new", {"spec": spec})
    pair.run_until(lambda: "40%" in condition(api.get(VM, "new"), COPYING)["message"])

    def wait_for_ending_pod():
        (volume,) = api.get(VM, "new")["status"]["volumeStatus"]
        assert "has yet to end" in volume["message"]
        return volume

    pair.outcome = {"stage": "done"}
    assert eventually(wait_for_ending_pod)["reason"] == "CopyingVolume"
    assert is_copied(api, "new-data")


def test_a_copy_says_what_it_waits_for_and_goes_where_the_gpus_are(
    api, controllers, kubelets, proxy, pair, pool
):
    proxy.before = pair
    controllers.start(proxy.flag)
    pool.add({"plain": 0, "other": 1, "held": 1})
    pool.bind("mine", "held")
    api.create(with_disks("lost", root={"snapshot": {"name": "gone"}}))
    assert 'no VirtualMachineSnapshot "gone"' in api.wait_reason(VM, "lost", "SourceUnusable")
    assert api.names(PVC) == []

    api.create(default_volume_claim("old-root"))
    api.create(with_disks("new", "Halted", gpus(claimName="mine"), root={"claimName": "old-root"}))
    api.wait_reason(VM, "new", "WaitingForSource", COPYING)
    make_original(api, kubelets)
    assert '"old"' in api.wait_reason(VM, "new", "VolumeInUse", COPYING)
    assert pair.pods() == []

    pair.outcome = {"stage": "failed", "message": "No space left"}
    stop(api, kubelets, "old")
    pair.run_until(lambda: condition(api.get(VM, "new"), COPYING)["reason"] == "CopyFailed")
    (target,) = [pod for pod in pair.pods() if "-copy-" in pod["metadata"]["name"]]
    assert target["spec"]["nodeName"] == "held"
    assert "No space left" in Plugin(api.namespace)("why", "new")

    api.patch(VM, "new", {"spec": {"volumes": [{"name": "root", **on_volume("new-root")}]}})
    pair.run_until(lambda: pair.pods() == [])


def test_a_restore_that_cannot_be_made_is_taken_back(api, controllers, kubelets, proxy, pair):
    davit = Plugin(api.namespace)
    controllers.start(proxy.flag)
    kubelets.add_node("one")
    make_original(api, kubelets)
    stop(api, kubelets, "old")
    proxy.before = ScriptedPods()
    api.create(snapshot("before", "old"))
    pair.run_until(lambda: api.get(SNAPSHOT, "before")["status"]["readyToUse"])
    spec = api.get(VM, "old")["spec"]
    claims = api.names(PVC)

    assert "is of old, not of new" in davit.refusal("restore", "new", "before")
    assert "not found" in davit.refusal("restore", "old", "after")
    set_quota(api, {"persistentvolumeclaims": str(len(claims))})
    refusal = davit.refusal("restore", "old", "before")
    assert "exceeded quota" in refusal and "its earlier spec and disks again" in refusal
    assert api.get(VM, "old")["spec"] == spec and api.names(PVC) == claims


def test_the_storage_fills_the_clone_of_a_csi_snapshot(api, controllers, kubelets, pair):
    controllers.start()
    kubelets.add_node("one")
    make_original(api, kubelets)
    stop(api, kubelets, "old")
    api.create(snapshot("before", "old", volumeSnapshotClassName="fast"))
    (name,) = eventually(lambda: api.names(VOLUME_SNAPSHOT))
    cut(api, name, readyToUse=True)

    Plugin(api.namespace)("clone", "snapshot/before", "new", "--timeout=1m")
    (volume,) = api.get(VM, "new")["spec"]["volumes"]
    claim = api.get(PVC, volume["persistentVolumeClaim"]["claimName"])
    assert claim["spec"]["dataSource"]["name"] == name
    api.set_policy("new", "Always")
    eventually(lambda: api.get("Pod", "vm-new-0"))
    assert pair.pods() == []
