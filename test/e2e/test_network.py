"""The network bindings (bridge, masquerade and user), seen from guests and from the cluster."""

import pytest

from rig import remote
from rig.layout import DNS_ADDRESS, POD_MTU
from rig.system import succeeds
from support.api import eventually
from support.guests import DISK_IMAGE, ask, console, fetch, guest
from support.objects import VM, on_node

PROBE = {"httpGet": {"port": 80}, "periodSeconds": 1}


def serve(api, interface, **spec):
    """Starts the VM "server", and returns the address of a Service that selects it."""
    item = guest("server", interface=interface, readinessProbe=PROBE, **spec)
    item["metadata"]["labels"] = {"app": "web"}
    api.create(item)
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    service = api.create({"kind": "Service", "metadata": {"name": "web"}, "spec": spec})
    api.wait_reason(VM, "server", "Running")

    address = service["spec"]["clusterIP"]
    eventually(lambda: succeeds("curl", "--max-time", "2", "--noproxy", "*", address))
    return address


@pytest.mark.node2
@pytest.mark.parametrize("binding", ["bridge", "masquerade"])
def test_guests_answer_on_the_pods_address_and_reach_each_other(api, binding):
    apart = {"mode": "Required"}
    service = serve(api, {binding: {}}, antiAffinity=apart)
    address = api.get("Pod", "vm-server-0")["status"]["podIP"]

    assert api.get(VM, "server")["status"]["ip"] == address
    assert fetch(address) == fetch(service) == "hello from server"
    expected = f"{address}/24" if binding == "bridge" else "10.0.2.2/30"
    assert f"guest: address {expected}" in console(api, "server")
    assert f"DNS {DNS_ADDRESS}, search {api.namespace}.svc.cluster.local" in console(api, "server")
    assert ask(api, "server", "cat /sys/class/net/eth0/mtu") == str(POD_MTU)

    interface = {binding: {}, "mac": "52:54:00:ab:cd:ef"}
    api.create(guest("client", interface=interface, antiAffinity=apart))
    assert "MAC 52:54:00:ab:cd:ef" in console(api, "client")
    for target in (address, service):
        assert ask(api, "client", f"wget -q -O - http://{target}/") == "hello from server"


def test_user_networking_passes_restricted_pod_security(api):
    api.enforce_pod_security("restricted")
    interface = {"user": {"ports": [{"port": 80}, {"port": 23}]}, "model": "e1000e"}
    script = "modprobe e1000e; ip link set eth0 up; udhcpc -q -t 20 -T 1 -s /init"
    service = serve(api, interface, image=DISK_IMAGE, script=script)

    assert fetch(service).startswith("hello from")
    assert ask(api, "server", "readlink /sys/class/net/eth0/device/driver").endswith("/e1000e")


@pytest.mark.node2
def test_no_console_listens_on_the_pod_network(rig, api):
    api.create(guest("a", nodeSelector=on_node("node2")))
    console(api, "a")
    status = api.get(VM, "a")["status"]

    def run_on_node(*command):
        return remote.call(rig, status["nodeName"], "run", *command)

    (network,) = [
        name
        for name in run_on_node("ls", "/run/netns").split()
        if f" {status['ip']}/" in run_on_node("ip", "-n", name, "address")
    ]
    assert run_on_node("ss", "--net", network, "-Hlntu") == ""
