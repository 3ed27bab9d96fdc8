"""The labels and annotations of a running VM, and those of its pod."""

import pytest

from support.api import condition, eventually, uid
from support.objects import VM, pod_name, vm

POD = pod_name("a")

# The first release left a pod's managedFields, which name the keys that came from its VM.
INHERITED = {"f:labels": {"f:app": {}, "f:tier": {}}, "f:annotations": {"f:note": {}}}
FIRST_RELEASE_FIELDS = [
    {
        "manager": "davit-controller",
        "operation": "Update",
        "apiVersion": "v1",
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": INHERITED},
    }
]


@pytest.fixture(autouse=True)
def running(api, controller, kubelets):
    kubelets.add_node("one")
    item = vm("a")
    item["metadata"] |= {"labels": {"app": "old", "tier": "web"}, "annotations": {"note": "old"}}
    api.create(item)
    return kubelets.boot("a")


def edit(api, kind, name, **metadata):
    api.patch(kind, name, {"metadata": metadata})


def pod_metadata(api):
    return api.get("Pod", POD)["metadata"]


def requests_at_rest(controllers):
    controllers.wait_until_idle()
    requests = controllers.requests()
    controllers.forget_requests()
    return requests


@pytest.mark.parametrize("has_list", [True, False], ids=["new", "first-release"])
def test_edits_reach_the_pod_in_one_write(api, controllers, controller, running, has_list):
    requests_at_rest(controllers)
    controller.stop()
    edit(api, "Pod", POD, labels={"theirs": "x"}, annotations={"theirs": "x"})
    if not has_list:
        meshes = {"sidecar.istio.io/inject": None, "istio.io/dataplane-mode": None}
        lacking = {"davit.dev/inherited": None, "linkerd.io/inject": None}
        edit(api, "Pod", POD, labels=meshes, annotations=lacking)
        edit(api, "Pod", POD, managedFields=FIRST_RELEASE_FIELDS)
    controller = controllers.start()
    assert requests_at_rest(controllers) == []

    before = pod_metadata(api)
    controller.stop()
    edit(api, VM, "a", labels={"app": "new", "tier": None, "x": ""}, annotations={"note": None})
    controllers.start()
    assert requests_at_rest(controllers) == [f"patch pods {POD}"]

    after = pod_metadata(api)
    del before["labels"]["tier"], before["annotations"]["note"]
    before["annotations"]["davit.dev/inherited"] = after["annotations"]["davit.dev/inherited"]
    assert after["labels"] == {**before["labels"], "app": "new", "x": ""}
    assert after["annotations"] == before["annotations"]
    assert after["uid"] == uid(running)
    assert condition(api.get(VM, "a"), "RestartRequired")["reason"] == "UpToDate"


def test_a_label_can_come_and_go_in_quick_succession(api):
    for value in ["on", None] * 6:
        edit(api, VM, "a", labels={"live": value})
        eventually(lambda: pod_metadata(api)["labels"].get("live") == value, seconds=20)
    assert api.event_reasons("a") == ["Running"]


def test_what_only_a_new_pod_can_take_requires_a_restart(api, kubelets):
    edit(api, VM, "a", annotations={"linkerd.io/inject": "enabled"})
    assert "linkerd.io/inject" in api.wait_reason(VM, "a", "MetadataChanged", "RestartRequired")
    assert pod_metadata(api)["annotations"]["linkerd.io/inject"] == "disabled"

    api.power("a", "Reboot")
    kubelets.shut_down("a")
    assert kubelets.boot("a")["metadata"]["annotations"]["linkerd.io/inject"] == "enabled"
    api.wait_reason(VM, "a", "UpToDate", "RestartRequired")


def test_a_reserved_key_never_reaches_the_pod(api):
    edit(api, VM, "a", annotations={"davit.dev/plan": "{}", "note": "new"})
    eventually(lambda: pod_metadata(api)["annotations"]["note"] == "new")
    assert pod_metadata(api)["annotations"]["davit.dev/plan"] != "{}"
    assert "davit.dev/plan" in api.wait_reason(VM, "a", "MetadataChanged", "RestartRequired")
