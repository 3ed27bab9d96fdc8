"""`kubectl davit render`, with no cluster, and the plugin's usage."""

import json
import re

import pytest
import yaml

from rig.system import REPO
from support.plugin import offline

VM = """\
apiVersion: davit.dev/v1alpha1
kind: VirtualMachine
metadata:
  name: a
  annotations: {note: "größe 😀"}
spec:
  instance:
    memory: {size: 1Gi}
    kernel: {image: k, cmdline: c}
"""
MERGED = VM.replace("kernel: {image: k,", "kernel: {<<: &base {image: k},")
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))


def render(content, *flags):
    stdin = content if isinstance(content, bytes) else content.encode()
    return offline("render", "-f", "-", *flags, stdin=stdin)


CHOOSING_CLAIM = """\
---
apiVersion: davit.dev/v1alpha1
kind: GPUClaim
metadata: {name: mine}
spec: {className: h100, count: 2, matchAttribute: resource.kubernetes.io/pcieRoot}
"""
PLAIN_CLASS = """\
---
apiVersion: davit.dev/v1alpha1
kind: GPUClass
metadata: {name: h100}
spec: {resourceName: nvidia.com/H100}
"""


def test_a_claim_that_chooses_its_cards_needs_a_dra_class():
    content = VM + "    gpus: [{name: g, claimName: mine}]\n" + CHOOSING_CLAIM
    status, output, notes = render(content)
    (launcher,) = yaml.safe_load(output)["spec"]["containers"]
    assert (status, launcher["resources"]["claims"]) == (0, [{"name": "davit-gpu-0"}])
    assert launcher["env"] == [{"name": "DAVIT_GPU_0", "value": "0000:01:00.0,0000:02:00.0"}]
    assert "assuming a DeviceClass" in notes

    status, _, errors = render(content + PLAIN_CLASS)
    assert status == 1 and "spec.matchAttribute: needs a class with a deviceClassName" in errors


def test_one_vm_prints_one_pod_and_what_was_assumed():
    status, output, notes = render(VM + "    gpus: [{name: g, claimName: mine}]\n", "-n", "team")
    pod = yaml.safe_load(output)
    assert (status, pod["kind"], pod["metadata"]["namespace"]) == (0, "Pod", "team")
    assert pod["metadata"]["annotations"]["note"] == "größe 😀"
    assert re.search(r"note: assuming .*mine", notes)


@pytest.mark.parametrize(
    ("changes", "expected"), [({}, "pc-q35-10.0"), ({"status": {"observedGeneration": 1}}, None)]
)
def test_a_new_vm_is_rendered_with_the_newest_machine_type(changes, expected):
    pod = json.loads(render(json.dumps({**yaml.safe_load(VM), **changes}), "-o", "json")[1])
    plan = json.loads(pod["metadata"]["annotations"]["davit.dev/plan"])
    assert plan.get("machineType") == expected


def test_the_secrets_of_a_download_are_mounted_and_named_in_the_plan():
    populate = {
        "url": "https://a/b",
        "headersSecretName": "login",
        "caSecretName": "ca",
        "assumeEmpty": True,
    }
    vm = yaml.safe_load(VM)
    vm["spec"]["instance"]["disks"] = [{"name": "root"}]
    claim = {"claimName": "root", "populate": populate}
    vm["spec"]["volumes"] = [{"name": "root", "persistentVolumeClaim": claim}]

    pod = json.loads(render(json.dumps(vm), "-o", "json")[1])
    plan = json.loads(pod["metadata"]["annotations"]["davit.dev/plan"])
    assert plan["disks"][0]["populate"] == populate

    secrets = {volume["name"]: volume.get("secret") for volume in pod["spec"]["volumes"]}
    mounts = pod["spec"]["containers"][0]["volumeMounts"]
    mounted = {mount["mountPath"]: secrets[mount["name"]] for mount in mounts}
    assert mounted["/mnt/headers-0"] == {"secretName": "login", "optional": True}
    assert mounted["/mnt/ca-0"] == {"secretName": "ca", "optional": True}


def test_classes_and_claims_in_the_input_are_used():
    trainer = (REPO / "manifests/examples/trainer.yaml").read_text()
    pod = json.loads(render(trainer, "-o", "json")[1])
    assert pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/GH100_H100_PCIE"] == "2"


def test_the_example_of_a_board_requests_one_unit():
    board = (REPO / "manifests/examples/hgx/board.yaml").read_text()
    pod = json.loads(render(board, "-o", "json")[1])
    assert pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/HGX_H100_8GPU"] == "1"


@pytest.mark.parametrize(
    "content",
    [
        VM.replace("\n", "\r\n"),
        VM.encode("utf-8-sig"),
        VM.encode("utf-16"),
        b"\xfe\xff" + VM.encode("utf-16-be"),
        f"---\n# nothing\n---\n{VM}...\n---\napiVersion: v1\nkind: Secret\n---\n",
        MERGED,
        json.dumps(yaml.safe_load(VM), indent="\t"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(VM)]}),
    ],
    ids=["crlf", "mark", "utf-16", "big-endian", "documents", "merge", "json", "list"],
)
def test_a_file_as_people_save_it_gives_the_same_pod(content):
    _, expected, _ = render(VM)
    assert yaml.safe_load(expected)["kind"] == "Pod"
    assert render(content)[:2] == (0, expected)


@pytest.mark.parametrize(
    ("content", "errors"),
    [
        (VM.replace("memory", "memroy"), [":8: error: spec.instance.memroy", 'mean "memory"']),
        (
            f"{VM}    disks:\n    - name: d\n  runPolicy: Never\n",
            [":11: error: spec.instance.disks[0]", ":12: error: spec.runPolicy"],
        ),
        (
            f"{VM}    interfaces: [{{name: a, vdpa: {{}}}}]\n  networks: [{{name: a, pod: {{}}}}]",
            ["interfaces[0].vdpa: goes only with a multus network"],
        ),
        (
            f"{VM}---\napiVersion: virt.virtink.smartx.com/v1alpha1\nkind: VirtualMachineMigration",
            ["migration"],
        ),
        (VM.replace("VirtualMachine", "VirtualMachin"), ['mean "VirtualMachine"']),
        (VM.replace("1Gi", "512m"), ["such as 512Mi or 4Gi", "m means thousandths"]),
        (VM.replace("1Gi", "4GB"), [":8: error: spec.instance.memory.size", "GB are not units"]),
        (
            f"{VM}---\napiVersion: davit.dev/v1alpha1\nkind: GPUClaim\nmetadata: {{name: c}}\n"
            "spec: {className: k, releaseAfterIdle: 2d}",
            ["spec.releaseAfterIdle: must be whole hours", "two days as 48h"],
        ),
        (VM + "\tbad", ["line 10"]),
        ("", ["has no VirtualMachine"]),
        (BOMB, ["aliases expand to too many values"]),
        ("#" * 20_000_000, ["larger than"]),
    ],
    ids=range(12),
)
def test_bad_input_is_refused_with_its_cause(content, errors):
    status, output, complaints = render(content)
    assert (status, output) == (1, "")
    for error in errors:
        assert error in complaints


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ([], 0, "screenshot"),
        (["ssh", "--help"], 0, "Examples:"),
        (["strat", "a"], 1, 'did you mean "start"'),
        (["start"], 1, "usage: kubectl davit start"),
        (["stop", "a", "--all"], 1, "(VM... | --all | -l LABELS)"),
        (["stop", "-l", ""], 1, "--selector is empty"),
        (["stop", "a", "--timeout=2d"], 1, "write two days as 48h"),
        (["start", "a", "--force"], 1, "start has no flag --force"),
        (["gpus", "-o", "xml"], 1, "xml"),
        (["render", "-f", "/absent"], 1, "/absent"),
    ],
)
def test_usage(arguments, status, text):
    result = offline(*arguments)
    assert result[0] == status and text in result[1 + status]


POOL = (REPO / "manifests/examples/pool/workers.yaml").read_text()


def test_a_pool_is_shown_by_its_first_member():
    status, output, errors = render(POOL)
    pod = yaml.safe_load(output)
    assert status == 0 and "warning" not in errors, errors
    assert (pod["spec"]["hostname"], pod["spec"]["subdomain"]) == ("workers-0", "workers")
    assert '"root-workers-0" is not in the input; Davit would create it with 100Gi' in errors


@pytest.mark.parametrize(
    "old, new, path",
    [
        ("vcpus: 8", "vcpu: 8", "spec.template.spec.instance.cpu.vcpu"),
        ("size: 100Gi", "size: 100", "volumes[0].persistentVolumeClaim.create.size"),
        ("bridge: {}", "mac: '02:00:00:00:00:01'", "spec.template.spec.instance.interfaces[0].mac"),
        ("count: 2", "nodeSelector: {'a b': c}", "spec.claimTemplate.spec.nodeSelector"),
    ],
)
def test_a_fault_in_a_template_has_its_line_and_its_path(old, new, path):
    line = POOL[: POOL.index(old)].count("\n") + 1
    status, _, errors = render(POOL.replace(old, new))
    assert status == 1
    assert re.search(rf":{line}: error: \S*{re.escape(path)}", errors), errors


def with_volume(source, *others, **instance):
    """Returns what `render` says of a VM with that volume, beside other objects."""
    vm = yaml.safe_load(VM)
    vm["spec"]["instance"].update({"disks": [{"name": "v"}], **instance})
    vm["spec"]["volumes"] = [{"name": "v", **source}]
    objects = [{"apiVersion": "v1", "metadata": {"name": "x"}, **other} for other in others]
    status, _, messages = render(yaml.dump_all([vm, *objects]))
    assert status == 0, messages
    return messages


SEED = {"cloudInit": {"userDataSecretName": "x"}}
FILES = {"configMap": {"name": "x"}}
PLAIN_PVC = {"persistentVolumeClaim": {"claimName": "x"}}
FILLED_PVC = {"persistentVolumeClaim": {"claimName": "x", "populate": {"blank": {}}}}


def secret(**values):
    return {"kind": "Secret", "stringData": values}


def pvc(**spec):
    size = {"requests": {"storage": "1Gi"}}
    return {"kind": "PersistentVolumeClaim", "spec": {"resources": size, **spec}}


@pytest.mark.parametrize(
    ("source", "others", "warning"),
    [
        (SEED, [secret(value="#cloud-config\r\na: b")], None),
        (SEED, [{"kind": "Secret", "data": {"userdata": "IyEvYmluL3No"}}], None),
        (SEED, [], None),
        (SEED, [secret(data="#cloud-config")], 'Secret "x" has no key "value"'),
        (SEED, [secret(value="#cloud-config\na: hunter2: c")], "because of its line 2"),
        (FILES, [{"kind": "ConfigMap"}], 'ConfigMap "x" is empty'),
        (FILES, [{"kind": "ConfigMap", "data": {"a": ""}}], None),
        (PLAIN_PVC, [pvc()], 'a new "x" has no disk.img; add populate'),
        (FILLED_PVC, [pvc()], None),
        (PLAIN_PVC, [], None),
        (PLAIN_PVC, [pvc(volumeMode="Block")], None),
        (PLAIN_PVC, [pvc(dataSource={"name": "golden"})], None),
        (PLAIN_PVC, [pvc(), {"kind": "PersistentVolume"}], None),
    ],
)
def test_other_objects_in_the_input_give_warnings_and_no_false_ones(source, others, warning):
    messages = with_volume(source, *others)
    assert messages.count(": warning: ") == bool(warning), messages
    assert (warning or "") in messages and "hunter2" not in messages


def test_an_empty_block_volume_is_a_fault_only_with_nothing_else_to_boot():
    assert "nothing to boot" in with_volume(PLAIN_PVC, pvc(volumeMode="Block"), kernel=None)


@pytest.mark.parametrize(("level", "is_refused"), [("restricted", True), ("baseline", False)])
def test_a_namespace_in_the_input_tells_of_pod_security(level, is_refused):
    labels = {"pod-security.kubernetes.io/enforce": level}
    namespace = {"kind": "Namespace", "metadata": {"name": "default", "labels": labels}}
    assert ("needs the level baseline" in with_volume(FILLED_PVC, namespace)) == is_refused
