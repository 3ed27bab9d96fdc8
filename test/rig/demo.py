"""`make demo`: a guest with an emulated GPU, which nobody can take while the guest is off."""

import json
import shlex
import textwrap

from . import cluster, install
from .layout import Rig
from .system import REPO, run, wait_for

RIG = Rig("demo")
READY = '{.status.conditions[?(@.type=="Ready")]'


def heading(text: str) -> None:
    print(f"\n==> {text}", flush=True)


def show(*arguments: str) -> None:
    print(f"    $ kubectl {shlex.join(arguments)}")
    print(textwrap.indent(run("kubectl", *arguments, cwd=REPO), "    "), end="", flush=True)


def ready_condition(vm: str, field: str) -> str:
    return run("kubectl", "get", "vm", vm, f"--output=jsonpath={READY}.{field}}}")


def follow(vm: str, goal: str) -> None:
    """Prints each reason of the VM's Ready condition, until that reason is `goal`."""
    seen = [""]

    def arrived() -> bool:
        reason = ready_condition(vm, "reason")
        if reason and reason != seen[-1]:
            seen.append(reason)
            line = f"    {vm}: {reason}. {ready_condition(vm, 'message')}"
            print(textwrap.fill(line, 100, subsequent_indent=" " * 8), flush=True)
        return reason == goal

    wait_for(f"{vm} to be {goal}", arrived, 600)


def show_console(vm: str) -> None:
    def console() -> str | None:
        text = run("kubectl", "logs", f"vm-{vm}-0")
        return text if "guest: ready" in text else None

    print(f"    $ kubectl logs vm-{vm}-0 | grep ^guest:")
    for line in wait_for("the guest to boot", console, 600).splitlines():
        if line.startswith("guest:"):
            print(f"    {line}", flush=True)


def set_run_policy(vm: str, policy: str) -> None:
    show("patch", "vm", vm, "--type=merge", "-p", json.dumps({"spec": {"runPolicy": policy}}))


def show_gpus(held: int, waiting: int) -> None:
    command = (
        "kubectl",
        "get",
        "gpuclass/emulated",
        "-o=jsonpath={.status.held} {.status.waiting}",
    )
    wait_for("the class's totals", lambda: run(*command) == f"{held} {waiting}")
    show("get", "gpuclasses,gpuclaims,vm")


def tour(rig: Rig) -> None:
    heading("Installing Davit from crds/ and manifests/install.yaml, with --emulation")
    install.apply_manifests()
    install.wait_for_controller()
    install.offer_gpus(rig, "node1")
    show("get", "pods", "--all-namespaces")

    heading("The cluster has one emulated GPU. Claiming it, and starting a VM on the claim")
    show("apply", "-f", "manifests/examples/demo.yaml")
    follow("demo", "Running")
    show_console("demo")

    heading("Stopping the VM")
    set_run_policy("demo", "Halted")
    follow("demo", "Stopped")

    heading("A rival wants the idle GPU, and cannot have it")
    show("apply", "-f", "manifests/examples/demo-rival.yaml")
    follow("rival", "WaitingForGPU")
    show_gpus(held=1, waiting=1)

    heading("Starting the VM again: its GPU is still there")
    set_run_policy("demo", "Always")
    follow("demo", "Running")
    show_console("demo")
    show_gpus(held=0, waiting=1)


def main() -> None:
    heading("Building images and starting a two-node cluster")
    cluster.up(RIG)
    with cluster.inside(RIG):
        tour(RIG)

    heading("The cluster is still up")
    print("    sudo test/rig/rig kubectl get davit     use kubectl on it")
    print("    sudo test/rig/rig shell                 a shell with kubectl, helm and its network")
    print("    sudo make down                          remove it")
