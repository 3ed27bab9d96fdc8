"""The agent's DaemonSet and a real kubelet. Each made-up device has the numbers of /dev/zero."""

import json

import pytest

from rig import install, remote, tools
from rig.system import run
from support.objects import pod

pytestmark = pytest.mark.node2

SHARED = "example.com/shared"
RESOURCE = {
    "name": SHARED,
    "path": "/dev/shm/card[0-9]",
    "containerPath": "/dev/card",
    "virtualNumber": 2,
    "numberVariable": "CARD",
}
PODMAN_FLAGS = """--storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none
    --runtime=runc --network-config-dir=/run/podman
    run --rm --network=none --ulimit=host --log-driver=none"""


def configure(rig, resource):
    install.configure_agents(rig, ["node2"], {"type": "path", "resources": [resource]})


def read_card(api, name):
    api.create(pod(name, {SHARED: "1"}))
    api.wait_status("Pod", name, phase="Running")
    script = "echo $CARD; /busybox od -An -N1 -tx1 /dev/card"
    command = ("exec", "-n", api.namespace, name, "--", "/busybox", "sh", "-c", script)
    return run("kubectl", *command).split()


def test_a_device_is_shared_across_a_kubelet_restart_and_missed_when_unplugged(rig, api):
    def on_node(*command):
        remote.call(rig, "node2", "run", *command)

    configure(rig, RESOURCE)
    on_node("mknod", "/dev/shm/card7", "c", "1", "5")
    install.wait_for_amount("node2", SHARED, 2)
    assert read_card(api, "first") == ["7", "00"]

    # The second card proves that the new kubelet hears from the same agent.
    remote.call(rig, "node2", "restart_kubelet")
    on_node("mknod", "/dev/shm/card8", "c", "1", "5")
    install.wait_for_amount("node2", SHARED, 4)
    on_node("rm", "/dev/shm/card8")
    install.wait_for_amount("node2", SHARED, 2)
    assert api.get("Node", "node2")["status"]["capacity"][SHARED] == "4"

    assert read_card(api, "second") == ["7", "00"]
    assert api.get("Pod", "first")["status"]["phase"] == "Running"
    on_node("rm", "/dev/shm/card7")


def test_podman_takes_the_cdi_file(rig):
    def on_node(*command):
        return remote.call(rig, "node2", "run", *command)

    extras = {
        "common": [{"path": "/dev/shm/control", "containerPath": "/dev/control"}],
        "mounts": [{"hostPath": "/run/cni.d", "containerPath": "/driver", "readOnly": True}],
        "env": {"MODE": "shared"},
    }
    on_node("mknod", "/dev/shm/card3", "c", "1", "5")
    on_node("mknod", "/dev/shm/control", "c", "1", "3")
    configure(rig, {**RESOURCE, **extras})
    install.wait_for_amount("node2", SHARED, 2)
    spec = json.loads(on_node("sh", "-c", "cat /run/cdi/*-shared-*"))

    on_node("install", "-D", "/bin/busybox", "/run/container/busybox")
    podman = [str(tools.unpack_package("podman") / "usr/bin/podman"), *PODMAN_FLAGS.split()]
    device = f"--device={spec['kind']}={spec['devices'][0]['name']}"
    script = "echo $MODE /driver/* /dev/control*; /busybox od -An -N1 -tx1 /dev/card"
    output = on_node(*podman, device, "--rootfs", "/run/container", "/busybox", "sh", "-c", script)
    assert output.split() == ["shared", "/driver/rig.conflist", "/dev/control", "00"]
    on_node("rm", "/dev/shm/card3")
