"""What a platform team does: install, upgrade, rotate, drain and uninstall."""

import json
import re
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from rig import images, install, remote
from rig.system import BUILD, REPO, TOOLS, run
from support.api import Api, ApiError, condition, eventually, uid
from support.chart import installed_objects
from support.guests import DISK_IMAGE, console, fetch, guest
from support.objects import VM, claim, gpu_class, gpus
from support.plugin import Plugin
from support.pod_processes import kill_program
from support.promises import is_deleted

pytestmark = pytest.mark.alone

VIRTINK = "virt.virtink.smartx.com"
RELEASE = ("davit", "--namespace=davit-system", "--wait", "--timeout=10m")
CHART = (REPO / "manifests/chart", "--create-namespace", "--set=emulation=true")


@pytest.fixture
def system(rig):
    return Api(rig, "davit-system")


def helm(*arguments):
    run("helm", *arguments)
    if arguments[0] != "uninstall":
        install.wait_for_controller()


@pytest.fixture(scope="module")
def helm_release(rig):
    """Replaces install.yaml with a Helm release, and back. Neither may leave an object behind."""
    assert installed_objects()
    run("kubectl", "delete", "-f", REPO / "manifests/install.yaml")
    assert not installed_objects()
    helm("install", *RELEASE, *CHART)
    install.wait_for_agents(rig)
    yield
    assert installed_objects()
    helm("uninstall", *RELEASE)
    assert not installed_objects()
    assert "kubelets of 2 node(s) still report" in Plugin("default")("cleanup", "--wait=false")
    run("kubectl", "delete", "namespace", "davit-system")
    install.apply_manifests()
    install.wait_for_controller()
    install.wait_for_agents(rig)


@contextmanager
def steady_creations(api):
    """Creates and deletes VMs for as long as the block runs, and fails if any request does."""
    done = threading.Event()

    def loop():
        count = 0
        while not done.wait(0.05) and count < 20000:
            api.create(guest(f"churn-{count}", "Halted"))
            api.delete(VM, f"churn-{count}")
            count += 1
        return count

    with ThreadPoolExecutor(1) as pool:
        creations = pool.submit(loop)
        try:
            yield
        finally:
            done.set()
    assert creations.result() > 0


def replicas(system):
    """Returns the controller's pods, once there are exactly two."""
    eventually(lambda: len(system.list("Pod")) == 2)
    return system.list("Pod")


def shown_certificates(system):
    return {ssl.get_server_certificate((pod["status"]["podIP"], 9443)) for pod in replicas(system)}


def leading_pod(system):
    holder = eventually(lambda: system.get("Lease", "davit-controller")["spec"]["holderIdentity"])
    return system.get("Pod", holder.partition("_")[0])


def move_leader_off(system, node):
    leader = leading_pod(system)
    if leader["spec"]["nodeName"] == node:
        system.delete("Pod", leader["metadata"]["name"])
        system.wait_gone("Pod", leader["metadata"]["name"])
        install.wait_for_controller()
    assert leading_pod(system)["spec"]["nodeName"] != node


def test_a_replica_takes_over_on_the_kubelets_word_that_the_leader_has_ended(system):
    leader = leading_pod(system)
    (container,) = leader["spec"]["containers"]
    holder = system.get("Lease", "davit-controller")["spec"]["holderIdentity"]
    kill_program(leader, *container["command"], *container["args"])

    eventually(lambda: system.get("Lease", "davit-controller")["spec"]["holderIdentity"] != holder)
    install.wait_for_controller()
    successor = leading_pod(system)["metadata"]["name"]
    log = run("kubectl", "logs", successor, "--namespace=davit-system")
    assert f'the leader has ended","holder":"{holder}"' in log


def test_the_budget_refuses_the_second_eviction(system):
    first, second = (pod["metadata"]["name"] for pod in replicas(system))
    budget = ("pdb/davit-controller", "--namespace=davit-system", "--timeout=2m")
    run("kubectl", "wait", *budget, "--for=jsonpath={.status.disruptionsAllowed}=1")

    # With both nodes cordoned, no replacement can start and allow a second eviction.
    run("kubectl", "cordon", "node1", "node2")
    try:
        system.evict(first)
        with pytest.raises(ApiError, match="429.*disruption budget"):
            system.evict(second)
    finally:
        run("kubectl", "uncordon", "node1", "node2")
    install.wait_for_controller()


def test_no_request_fails_through_an_upgrade_a_rotation_and_a_drain(api, system, helm_release):
    api.create(guest("a", interface={}, nodeSelector={"kubernetes.io/hostname": "node1"}))
    console(api, "a")
    before = api.get(VM, "a")
    first_certificate = shown_certificates(system)

    api.create(gpu_class("emulated", install.EMULATED_GPU))
    api.wait_reason("GPUClass", "emulated", "Enforced", "Enforced")
    enforced = condition(api.get("GPUClass", "emulated"), "Enforced")

    with steady_creations(api):
        helm("upgrade", *RELEASE, *CHART, "--set=certificateLifetime=2m")
        eventually(lambda: not shown_certificates(system) & first_certificate)

        move_leader_off(system, "node1")
        try:
            run("kubectl", "drain", "node2", "--ignore-daemonsets", "--timeout=10m")
            install.wait_for_controller()
        finally:
            run("kubectl", "uncordon", "node2")
        assert leading_pod(system)["spec"]["nodeName"] == "node1"

    assert condition(api.get("GPUClass", "emulated"), "Enforced") == enforced
    assert api.get(VM, "a") == before
    assert fetch(before["status"]["ip"]) == "hello from a"

    helm("uninstall", *RELEASE, "--no-hooks")
    helm("install", *RELEASE, *CHART)
    api.set_policy("a", "Halted")
    api.wait_status(VM, "a", phase="Succeeded")


@pytest.mark.long
def test_the_controller_runs_in_its_nodes_network_and_rolls_there(api, system, helm_release):
    """With two replicas on two nodes, no node has room for a third pod's ports."""
    on_host = ("--set=hostNetwork=true", "--set=webhook.port=10260")
    with steady_creations(api):
        helm("upgrade", *RELEASE, *CHART, *on_host)
        helm("upgrade", *RELEASE, *CHART, *on_host, "--set=logLevel=debug")

    statuses = [pod["status"] for pod in replicas(system)]
    assert all(status["podIP"] == status["hostIP"] for status in statuses)
    assert len({status["hostIP"] for status in statuses}) == 2
    assert ssl.get_server_certificate((statuses[0]["hostIP"], 10260))

    # Back in the pod network, the controller takes a port that only root could have by default.
    helm("upgrade", *RELEASE, *CHART, "--set=webhook.port=443")
    assert ssl.get_server_certificate((replicas(system)[0]["status"]["podIP"], 443))


def install_from_archive(folder):
    """Builds what `make dist` packs, into `folder`/bin. Returns the source folder and the chart."""
    run("make", "--directory", REPO, "dist")
    (chart,) = (BUILD / "dist").glob("*.tgz")
    run("tar", "--extract", "--directory", folder, "--file", *(BUILD / "dist").glob("*.tar.gz"))
    (source,) = folder.iterdir()
    run("meson", "setup", f"--prefix={folder}", source, folder / "build")
    run("meson", "install", "-C", folder / "build")
    return source, chart


def check_take_over(rig, api, source, programs, chart, tag):
    """Upgrades the release to new images of `programs`, under a guest that runs on a claim."""
    for archive in images.build_programs(source, programs, tag):
        for node in rig.nodes:
            remote.call(rig, node.name, "run", "ctr", "-n=k8s.io", "images", "import", str(archive))

    install.offer_gpus(rig, "node1")
    api.create(gpu_class("emulated", install.EMULATED_GPU))
    api.create(claim("mine", "emulated"))
    api.create(guest("a", instance=gpus(claimName="mine")))
    console(api, "a")
    pods = {uid(pod): pod["spec"] for pod in api.list("Pod")}
    assert len(pods) == 2, "the guest and the holder"

    resource = {"name": install.EMULATED_GPU, "count": 1}
    providers = json.dumps([{"type": "emulated", "resources": [resource]}])
    values = [f"--set={name}.image.tag={tag}" for name in ("controller", "launcher", "node")]
    helm("upgrade", *RELEASE, chart, *CHART[1:], *values, f"--set-json=node.providers={providers}")
    install.wait_for_agents(rig)

    # Once the old replicas are gone, only a new one can handle the VM "later".
    for replica in replicas(Api(rig, "davit-system")):
        assert replica["spec"]["containers"][0]["image"].endswith(f":{tag}")
    api.create(guest("later", "Halted"))
    api.wait_reason(VM, "later", "Stopped")
    assert {uid(pod): pod["spec"] for pod in api.list("Pod") if not is_deleted(pod)} == pods

    restart = ("kubectl", "davit", "restart", "-n", api.namespace, "a")
    run("env", f"PATH={programs}:{TOOLS}", *restart)
    assert "emulated GPU at" in console(api, "a")
    assert api.get("Pod", "vm-a-0")["spec"]["containers"][0]["image"].endswith(f":{tag}")


def test_an_upgrade_takes_over_guests_and_holds(rig, api, helm_release):
    """The new images hold the same programs under another tag, so nothing is compiled."""
    check_take_over(rig, api, REPO, BUILD, CHART[0], "retagged")


@pytest.mark.long
def test_a_packaged_build_takes_over_guests_and_holds(rig, api, helm_release, tmp_path):
    source, chart = install_from_archive(tmp_path)
    check_take_over(rig, api, source, tmp_path / "bin", chart, "next")


def test_virtinks_manifests_run_unchanged(rig, api, helm_release):
    """Keep this test last: it leaves the release serving another API group."""
    helm("upgrade", *RELEASE, *CHART, f"--set=vmApiGroup={VIRTINK}")
    text = (REPO / "manifests/examples/virtink/ubuntu.yaml").read_text()
    text = text.replace("registry.example.com/disks/ubuntu:22.04", DISK_IMAGE)
    kubectl = ("kubectl", "--namespace", api.namespace)
    davit = Plugin(api.namespace)
    try:
        run(*kubectl, "apply", "-f", "-", stdin=text)
        launcher = eventually(lambda: api.get("Pod", "vm-ubuntu-0"))["spec"]["containers"][0]
        assert launcher["resources"]["limits"]["nvidia.com/XXXX"] == "1"
        eventually(lambda: "nvidia.com/XXXX" in davit("why", "ubuntu").partition("Cause")[2])

        run(*kubectl, "apply", "-f", "-", stdin=re.sub(r" +gpus:\n.*\n.*\n", "", text))
        davit("start", "ubuntu")
        logs = (*kubectl, "logs", "--selector=virtink.io/vm.name=ubuntu", "--tail=-1")
        eventually(lambda: "guest: ready" in run(*logs))
        assert 'disk vdb is "cloud-init"' in run(*logs)
        assert davit("stop", "ubuntu") == "virtualmachine/ubuntu stopped\n"
    finally:
        for plural in ("virtualmachinemigrations", "virtualmachines"):
            run("kubectl", "delete", "crd", f"{plural}.{VIRTINK}")
