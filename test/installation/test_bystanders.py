"""A controller that never starts, or is down, harms no pod without a managed GPU. However Davit is
applied again meanwhile, holds stay enforced."""

import json

import pytest

from rig import install, release
from rig.system import REPO, run
from support.api import Api, eventually
from support.chart import CHART, RELEASE, helm_install, installed_objects, render
from support.enforcement import (
    GPU,
    check_only_managed_gpus_are_refused,
    pod_webhook_match,
    refusal,
)
from support.kubelet import Kubelets
from support.objects import pod

MANIFESTS = ("-f", REPO / "manifests/install.yaml")


def slot_rules():
    path = "--output=jsonpath={.spec.validations}"
    return run("kubectl", "get", "validatingadmissionpolicy/davit-slots", path)


def test_a_controller_that_never_starts_harms_nobody(rig, api):
    helm_install("--set=controller.image.repository=localhost/misspelled")
    helm_install("--reuse-values", "--set=logLevel=debug")
    eventually(lambda: not install.admits())

    # These requests pass every webhook and policy that covers one of Kubernetes' own kinds.
    kubelets = Kubelets(api)
    kubelets.add_node("gpu", {GPU: "1"})
    kubelets.set_allocatable("gpu", {GPU: "2"})
    for client in (api, Api(rig, "kube-system")):
        client.create(pod("job", {GPU: "1", "example.com/nic": "1"}))
        client.patch("Pod", "job", {"metadata": {"labels": {"edited": "yes"}}})
        client.evict("job")
    api.create({"kind": "ConfigMap", "metadata": {"name": "davit-uninstall"}})

    run("helm", "uninstall", *RELEASE, "--timeout=30s")
    assert installed_objects() == []


@pytest.mark.long
def test_helm_keeps_what_the_controller_has_written(api, hold):
    helm_install()
    hold().stop()
    match, rules = pod_webhook_match(), slot_rules()

    helm_install("--set=logLevel=debug")
    assert (pod_webhook_match(), slot_rules()) == (match, rules)
    check_only_managed_gpus_are_refused(api)

    # The first revision is older than the webhook's rules. That leaves the policy to refuse.
    run("helm", "rollback", *RELEASE, "1")
    eventually(lambda: "as many slots" in refusal(api, pod("rival", {GPU: "1"})))
    assert refusal(api, pod("bystander", {"example.com/nic": "1"})) == ""
    run("helm", "rollback", *RELEASE, "2")

    # --force replaces each object, and so empties the policy. That leaves the webhook to refuse.
    helm_install("--force")
    assert pod_webhook_match() == match
    check_only_managed_gpus_are_refused(api)


def test_applying_again_keeps_what_the_controller_has_written(api, hold):
    """Argo CD syncs with the same two kinds of apply."""
    install.apply_manifests()
    hold().stop()
    written = pod_webhook_match(), slot_rules()

    for flags in ([], ["--server-side", "--force-conflicts", "--field-manager=argocd-controller"]):
        run("kubectl", "apply", *MANIFESTS, *flags)
        assert (pod_webhook_match(), slot_rules()) == written
        check_only_managed_gpus_are_refused(api)


@pytest.mark.long
@pytest.mark.parametrize("has_run", [True, False], ids=["in use", "never started"])
def test_the_first_chart_upgrades_with_its_own_values(api, hold, has_run, tmp_path):
    release.unpack(tmp_path)
    first_chart = tmp_path / "manifests/chart"
    run("helm", "install", *RELEASE, first_chart, "--set=node.namespace=davit-system")
    if has_run:
        # This controller needs the new chart's rights to write what the first release's would.
        roles = [item for item in render() if item["kind"] == "ClusterRole"]
        (role,) = [item for item in roles if item["metadata"]["name"] == "davit-controller"]
        run("kubectl", "apply", "-f", "-", stdin=json.dumps(role))
        hold().stop()
    else:
        eventually(lambda: refusal(api, pod("bystander", {"example.com/nic": "1"})))

    before = pod_webhook_match()
    run("helm", "upgrade", *RELEASE, CHART, "--reuse-values")
    if has_run:
        assert pod_webhook_match() == before
        check_only_managed_gpus_are_refused(api)
    else:
        eventually(lambda: not refusal(api, pod("bystander", {"example.com/nic": "1"})))
