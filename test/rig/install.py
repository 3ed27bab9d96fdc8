"""Installs Davit on a rig as a user would. Call these inside the rig."""

import json

from .system import REPO, run

EMULATED_GPU = "davit.dev/emulated-gpu"
CONTROLLER = ("--namespace=davit-system", "deployment/davit-controller")


def apply_manifests() -> None:
    """Turns on emulation, since the rig's nodes have no KVM to offer."""
    manifests = (REPO / "manifests/install.yaml").read_text()
    run("kubectl", "apply", "-f", REPO / "crds")
    run("kubectl", "wait", "--for=condition=Established", "-f", REPO / "crds")
    run("kubectl", "apply", "-f", "-", stdin=manifests.replace("emulation=false", "emulation=true"))


def wait_for_controller() -> None:
    run("kubectl", "rollout", "status", *CONTROLLER, "--timeout=10m")


def offer_gpus(node: str, count: int, resource: str = EMULATED_GPU) -> None:
    """An emulated GPU is only a number, so it needs no device plugin."""
    amounts = {resource: str(count)}
    patch = json.dumps({"status": {"capacity": amounts, "allocatable": amounts}})
    run("kubectl", "patch", "node", node, "--subresource=status", "--type=merge", "--patch", patch)
