"""The CRDs and the examples, as the API server judges them."""

import itertools
import re

import pytest
import yaml

from rig.system import REPO, run
from support.api import ApiError
from support.objects import claim, gpu_class, gpus, on_volume, vm

DISK = {"name": "a", "containerDisk": {"image": "x"}}
OBSCURE = re.compile(r'should match|\[a-z|Invalid value: "(object|array|string|integer|boolean|)"')


def with_volume(**source):
    return vm("a", instance={"disks": [{"name": "a"}]}, volumes=[{"name": "a", **source}])


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (vm("a", "Sometimes"), "spec.runPolicy: Unsupported value"),
        (vm("a", instance={"cpu": {"vcpus": 0}}), "spec.instance.cpu.vcpus"),
        (vm("a", instance={"cpu": {"vcpus": 2, "sockets": 2}}), "together with sockets"),
        (
            vm("a", instance={"cpu": {"vcpus": 2}}, resources={"requests": {"cpu": 2}}),
            "together with spec.resources.requests.cpu",
        ),
        (vm("a", instance={"memory": {"size": "1GB"}}), "spec.instance.memory.size"),
        (vm("a", instance={"memory": {"size": "512m"}}), "must be from 16Mi to 16Ti"),
        (vm("a", instance={"memory": {"size": 2048}}), "must be from 16Mi to 16Ti"),
        (vm("a", instance={"disks": [{"name": "a"}]}), "each disk needs an entry"),
        (vm("a", volumes=[DISK]), "each volume needs an entry"),
        (vm("a", instance={"disks": [{"name": "a"}] * 2}, volumes=[DISK]), "Duplicate value"),
        (vm("a", instance={"interfaces": [{"name": "a"}]}), "each interface needs an entry"),
        (vm("a", instance=gpus()), "exactly one of claimName, className and resourceName"),
        (vm("a", instance=gpus(claimName="c", count=2)), "goes only with className"),
        (vm("a", instance=gpus(resourceName="gpuclass.davit.dev/c")), "is a slot"),
        (vm("a", resources={"limits": {"gpuclass.davit.dev/c": 1}}), "are reserved"),
        (vm("a", priorityClassName="davit-holder"), "are reserved"),
        (vm("a", livenessProbe={"exec": {}}), 'unknown field "spec.livenessProbe.exec"'),
        (vm("a", instance={"floppy": {}}), 'unknown field "spec.instance.floppy"'),
        (gpu_class("c" * 64, "a.com/b"), "at most 63 characters"),
        (gpu_class("c", "cpu"), "spec.resourceName"),
        (claim("c", "k", count=0), "spec.count"),
        (claim("c", "k", releaseAfterIdle="2d"), "write two days as 48h"),
        (claim("c", "k", releaseAfterIdle="0s"), "must be at least 1s"),
        (claim("c", "H100"), "lower-case letters"),
        (gpu_class("c", "a.com/b", maxIdle="1.5h"), "whole hours, minutes or seconds"),
        (gpu_class("c", "a.com/b", memoryOverhead="512m"), "a size such as 512Mi"),
        (vm("a", resources={"limits": {"memory": "4GB"}}), "MB and GB are not units"),
        (vm("a", resources={"requests": {"cpu": "two", "memory": 1}}), "must be a number"),
        (with_volume(emptyDisk={"capacity": "10 Gi"}), "capacity: Forbidden: must be a number"),
        (with_volume(containerDisk={"image": "a b"}), "with no spaces"),
        (with_volume(secret={"secretName": "My_Keys"}), "lower-case letters"),
        (with_volume(**on_volume("v", populate={"url": "s3://a"})), "must start with http://"),
        (vm("a", instance={"uuid": "1"}), "must be a UUID"),
        (vm("a", priorityClassName="High"), "lower-case letters"),
    ],
)
def test_the_schema_refuses(api, item, message):
    with pytest.raises(ApiError) as refusal:
        api.create(item, dryRun="All")
    assert message in str(refusal.value)
    assert not OBSCURE.search(str(refusal.value)), refusal.value


def unmatched_lists(api, lists):
    """Offers a VM with these names in its lists, and returns the kinds of entry that lack a match.
    A list of None is left out."""
    sources = {"volumes": {"persistentVolumeClaim": {"claimName": "c"}}, "networks": {"pod": {}}}
    item = vm("a")
    for key, names in lists.items():
        owner = item["spec"] if key in sources else item["spec"]["instance"]
        if names is not None:
            owner[key] = [{"name": name, **sources.get(key, {})} for name in names]
    try:
        api.create(item, dryRun="All")
    except ApiError as error:
        assert "evaluating rule" not in str(error)
        return set(re.findall(r"each ([a-z ]+) needs an entry", str(error)))
    return set()


def test_lists_must_match_whether_they_are_absent_or_empty(api):
    choices = (None, "", "a", "ab")
    for lists in itertools.product(choices, repeat=3):
        volumes, disks, folders = (set(names or "") for names in lists)
        faults = {
            "disk": disks - volumes,
            "file system": folders - volumes,
            "volume": volumes - (disks ^ folders),
        }
        found = unmatched_lists(api, dict(zip(("volumes", "disks", "fileSystems"), lists)))
        assert found == {kind for kind, names in faults.items() if names}, lists

    for lists in itertools.product(choices, repeat=2):
        networks, interfaces = (set(names or "") for names in lists)
        faults = {"interface": interfaces - networks, "network": networks - interfaces}
        found = unmatched_lists(api, dict(zip(("networks", "interfaces"), lists)))
        assert found == {kind for kind, names in faults.items() if names}, lists


def test_what_is_immutable_stays(api, controllers):
    api.create(gpu_class("c", "a.com/b"))
    api.create(claim("c", "c"))
    for kind, spec in [
        ("GPUClass", {"resourceName": "a.com/c"}),
        ("GPUClaim", {"className": "d"}),
        ("GPUClaim", {"count": 2}),
    ]:
        with pytest.raises(ApiError, match="Forbidden: cannot be changed; "):
            api.patch(kind, "c", {"spec": spec})


@pytest.mark.parametrize("size", [2**30, "1Gi", "1.5G", "+1e9", "1288490188800m"])
def test_the_schema_takes_every_spelling_of_a_size(api, size):
    item = with_volume(emptyDisk={"capacity": size})
    item["spec"]["instance"]["memory"] = {"size": size}
    item["spec"]["resources"] = {"limits": {"memory": size}}
    assert api.create(item, dryRun="All")["spec"]["resources"]["limits"]["memory"] == size


def test_defaults(api):
    item = {"kind": "VirtualMachine", "metadata": {"name": "a"}, "spec": {"instance": {}}}
    spec = api.create(item, dryRun="All")["spec"]
    assert (spec["runPolicy"], spec["architecture"]) == ("Once", "amd64")
    assert spec["antiAffinity"]["mode"] == "Preferred"


def undescribed(schema, path):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if not field.get("description"):
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


@pytest.mark.parametrize("path", sorted((REPO / "crds").iterdir()), ids=lambda path: path.name)
def test_every_field_is_described(path):
    schema = yaml.safe_load(path.read_text())["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert list(undescribed(schema, "")) == [".apiVersion", ".kind", ".metadata"]


def test_examples_are_accepted_and_become_pods(api, controller, kubelets):
    kubelets.add_node("one", {"davit.dev/emulated-gpu": "2", "nvidia.com/GH100_H100_PCIE": "2"})
    run("kubectl", "apply", "--namespace", api.namespace, "-f", REPO / "manifests/examples")
    assert api.names("VirtualMachine") == ["demo", "rival", "trainer", "workstation"]
    api.power_on("workstation")
    for name in api.names("VirtualMachine"):
        kubelets.wait_scheduled(name)
