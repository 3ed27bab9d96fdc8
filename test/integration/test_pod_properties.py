"""What holds for the pod of any VM, tried on seeded random ones."""

import json
import random

import pytest

from rig.system import BUILD, RigError, run
from support.api import ApiError
from support.objects import claim, gpu_class, on_volume, vm, volume_claim

GPU = "nvidia.com/TEST"
SLOT = "gpuclass.davit.dev/test"
HELD = 2
TEXT = 'a, "b"\n$(HOME) größe'
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SOURCES = [
    {"containerDisk": {"image": "a"}},
    {"containerRootfs": {"image": "a", "size": "1Gi"}},
    {"emptyDisk": {"capacity": "1G"}},
    {"configMap": {"name": "a"}},
    {"secret": {"secretName": "a"}},
    {"cloudInit": {"userData": TEXT, "networkDataSecretName": "a"}},
    on_volume("file", populate={"image": "a"}),
    on_volume("block"),
    {"dataVolume": {"volumeName": "other"}},
]
ORDERS = [{"claimName": "held"}, {"className": "test", "count": 3}, {"resourceName": GPU}]
RESOURCES = [
    {},
    {"limits": {GPU: 1}},
    {"requests": {GPU: "2", "memory": "3Gi"}},
    {"limits": {"cpu": 2, "memory": "2Gi", "ephemeral-storage": "1Gi"}},
    {"requests": {"cpu": "1500m", "a.com/b": 1}},
]
CLUSTER = [
    {"apiVersion": "davit.dev/v1alpha1", **gpu_class("test", GPU)},
    {"apiVersion": "davit.dev/v1alpha1", **claim("held", "test", count=HELD)},
    {"apiVersion": "v1", **volume_claim("block", mode="Block")},
]


def named(items, prefix):
    return [{"name": f"{prefix}{number}", **item} for number, item in enumerate(items)]


def random_affinity(pick):
    zone = {"key": "zone", "operator": pick(["In", "NotIn"]), "values": ["a"]}
    name = {"key": "metadata.name", "operator": "NotIn", "values": ["b"]}
    terms = [pick([{"matchExpressions": [zone]}, {"matchFields": [name]}]) for _ in range(2)]
    others = {REQUIRED: [{"topologyKey": "zone", "labelSelector": {"matchLabels": {"a": "b"}}}]}
    kinds = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    kinds.update(podAffinity=others, podAntiAffinity=others)
    return {kind: rules for kind, rules in kinds.items() if pick([True, False])}


def random_vm(dice):
    pick = dice.choice
    volumes = named(dice.sample(SOURCES, dice.randint(0, 5)), pick(["v", "v" * 62]))
    binding = pick([None, "bridge", "masquerade", "user"])
    instance = {
        "kernel": {"image": "k", "cmdline": TEXT},
        "cpu": pick([{}, {"vcpus": 3}, {"sockets": 2}, {"dedicatedCPUPlacement": True}]),
        "memory": pick([{}, {"size": "1Gi"}, {"size": "1Gi", "hugepages": {"pageSize": "2Mi"}}]),
        "gpus": named(dice.sample(ORDERS, dice.randint(0, 3)), "g"),
        "hostDevices": named(pick([[], [{"resourceName": GPU}]]), "h"),
        "interfaces": named([{binding: {}}] if binding else [], "n"),
        "disks": [],
        "fileSystems": [],
    }
    for volume in volumes:
        instance[pick(["disks"] * 7 + ["fileSystems"])].append({"name": volume["name"]})

    return vm(
        pick(["a", "a.b", "n" * 253]),
        instance=instance,
        volumes=volumes,
        networks=named([{"pod": {}}] if binding else [], "n"),
        resources=pick(RESOURCES),
        affinity=random_affinity(pick),
        architecture=pick(["amd64", "arm64"]),
        antiAffinity={"mode": pick(["Preferred", "Required", "None"])},
    )


def pod_if_accepted(api, item, emulation):
    text = "\n".join(map(json.dumps, [*CLUSTER, {"apiVersion": "davit.dev/v1alpha1", **item}]))
    flags = ("-f-", "-ojson", "-n", api.namespace, f"--emulation={emulation}")
    try:
        api.create(item, dryRun="All")
        return json.loads(run(BUILD / "kubectl-davit", "render", *flags, stdin=text))
    except (ApiError, RigError):
        return None


def is_within(mine, whole):
    """Whether `whole` only adds to `mine`."""
    if isinstance(mine, dict):
        return all(is_within(value, whole[key]) for key, value in mine.items())
    if isinstance(mine, list):
        return len(whole) >= len(mine) and all(map(is_within, mine, whole))
    return mine == whole


@pytest.mark.parametrize("seed", range(2))
def test_slots_match_affinity_survives_and_the_api_server_agrees(api, seed):
    dice = random.Random(seed)
    accepted = 0
    for _ in range(150):
        item = random_vm(dice)
        if not (pod := pod_if_accepted(api, item, dice.choice(["true", "false"]))):
            continue
        accepted += 1
        spec = api.create(pod, dryRun="All")["spec"]

        limits = spec["containers"][0]["resources"].get("limits", {})
        held = HELD * ("claimName" in json.dumps(item["spec"]["instance"]["gpus"]))
        assert int(limits.get(GPU, 0)) == int(limits.get(SLOT, 0)) + held, item
        assert GPU not in json.dumps(spec["initContainers"])
        assert is_within(item["spec"]["affinity"], spec["affinity"]), item
        assert (
            json.loads(pod["metadata"]["annotations"]["davit.dev/plan"])["kernel"]["cmdline"]
            == TEXT
        )
    assert accepted >= 50
