"""Installs Davit on a rig as a user would. Call these inside the rig."""

import json

from .system import REPO, run, succeeds, wait_for

EMULATED_GPU = "davit.dev/emulated-gpu"
CONTROLLER = ("--namespace=davit-system", "deployment/davit-controller")
PROBE_VM = {
    "apiVersion": "davit.dev/v1alpha1",
    "kind": "VirtualMachine",
    "metadata": {"name": "probe"},
    "spec": {"instance": {}},
}


def apply_crds() -> None:
    run("kubectl", "apply", "-f", REPO / "crds")
    run("kubectl", "wait", "--for=condition=Established", "-f", REPO / "crds")


def apply_manifests() -> None:
    """Turns on emulation, since the rig's nodes have no KVM to offer."""
    manifests = (REPO / "manifests/install.yaml").read_text()
    apply_crds()
    run("kubectl", "apply", "-f", "-", stdin=manifests.replace("emulation=false", "emulation=true"))


def admits() -> bool:
    return succeeds("kubectl", "create", "--dry-run=server", "-f", "-", stdin=json.dumps(PROBE_VM))


def wait_for_controller() -> None:
    run("kubectl", "rollout", "status", *CONTROLLER, "--timeout=10m")

    # The Service reaches the pods a moment after they are ready.
    wait_for("the webhooks", admits)


def offer_gpus(node: str, count: int, resource: str = EMULATED_GPU) -> None:
    """An emulated GPU is only a number, so it needs no device plugin."""
    amounts = {resource: str(count)}
    patch = json.dumps({"status": {"capacity": amounts, "allocatable": amounts}})
    run("kubectl", "patch", "node", node, "--subresource=status", "--type=merge", "--patch", patch)
