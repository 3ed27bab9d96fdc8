"""Power actions and the other commands of `kubectl davit`, on real guests."""

import json
import os
import pty
import re
import select
import socket
import struct
import subprocess

import pytest

from rig import install, remote
from support.api import condition, eventually, uid
from support.guests import DISK_IMAGE, ask, console, guest, last_run
from support.objects import VM, claim, gpu_class, gpus, on_node
from support.process import Process

CLEAN = "The guest shut down when asked."


def wait_for_boots(api, count):
    eventually(lambda: console(api, "a").count("guest: ready") == count)


def test_pause_resume_reset_and_a_guests_own_reboot_stay_in_the_pod(api, davit):
    api.create(guest("a", "Manual", interface={}))
    assert "not running" in davit.refusal("pause", "a")
    assert davit("start", "a") == "virtualmachine/a started\n"
    assert "running already" in davit("start", "a")
    assert ask(api, "a", "echo listening") == "listening"
    first = api.get(VM, "a")["status"]

    assert davit("pause", "a") == "virtualmachine/a paused\n"
    assert "resume" in davit("why", "a").partition("Remedy:")[2]
    with socket.socket() as probe:
        probe.settimeout(1)
        assert probe.connect_ex((first["ip"], 23)) != 0
    davit("resume", "a")
    assert ask(api, "a", "echo awake") == "awake"

    davit("reset", "a")
    wait_for_boots(api, 2)
    ask(api, "a", "(sleep 1; reboot -f) >/dev/null 2>&1 </dev/null &")
    wait_for_boots(api, 3)
    assert "power button" not in console(api, "a")
    assert uid(api.get("Pod", "vm-a-0")) == first["vmPodUID"]

    davit("pause", "a")
    assert json.loads(davit("stop", "a", "-o", "json"))["status"]["lastRun"]["message"] == CLEAN


@pytest.mark.node2
def test_a_new_gpu_waits_for_a_restart_which_keeps_the_guests_identity(rig, api, davit):
    identity = "cat /sys/class/dmi/id/product_uuid /sys/class/net/eth0/address /seed/meta-data"
    install.offer_gpus(rig, "node2")
    api.create(gpu_class("emulated", install.EMULATED_GPU))
    api.create(claim("mine", "emulated"))
    item = api.create(guest("a", "Once", script=":", interface={}))
    before = ask(api, "a", identity)
    assert before.count(uid(item)) == 2
    pod = api.get("Pod", "vm-a-0")

    api.patch(VM, "a", {"spec": {"instance": gpus(claimName="mine")}})
    eventually(lambda: condition(api.get(VM, "a"), "RestartRequired")["status"] == "True")
    assert api.get(VM, "a")["spec"]["runPolicy"] == "Once"
    assert uid(api.get("Pod", "vm-a-0")) == uid(pod)
    assert "emulated GPU" not in console(api, "a")
    assert "kubectl davit restart" in davit("why", "a")

    assert davit("restart", "a") == "virtualmachine/a restarted\n"
    assert last_run(api, "a")["message"] == CLEAN
    assert "emulated GPU at" in console(api, "a")
    assert ask(api, "a", identity) == before
    assert re.search(r"emulated +node2 +\[#\] +1 +0 +0", davit("gpus", "-A"))


def test_an_eviction_is_a_shutdown_and_a_forced_stop_is_not(api, davit):
    api.create(guest("a", "RerunOnFailure", terminationGracePeriodSeconds=600))
    console(api, "a")
    api.evict("vm-a-0")
    assert CLEAN in last_run(api, "a")["message"]

    eventually(lambda: api.get(VM, "a")["status"]["restartCount"])
    console(api, "a")
    davit("stop", "a", "--force")
    assert last_run(api, "a")["reason"] == "PoweredOff"
    api.wait_status(VM, "a", phase="Succeeded", vmPodName=None, nextRetryAt=None)


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 120)[0], seen
        seen += os.read(terminal, 4096)


def test_console_screenshot_and_vnc(api, davit, tmp_path):
    api.create(guest("a", image=DISK_IMAGE))
    console(api, "a")

    terminal, other_end = pty.openpty()
    streams = {"stdin": other_end, "stdout": other_end, "stderr": other_end}
    session = subprocess.Popen(davit.command("console", "a"), **streams)
    try:
        read_until(terminal, b"Ctrl-] leaves it.")
        os.write(terminal, b"echo $((6 * 7))th\n")
        read_until(terminal, b"42th")
        os.write(terminal, b"\x1d")
        assert session.wait(120) == 0
    finally:
        session.kill()
        os.close(terminal)
        os.close(other_end)

    davit("screenshot", "a", "-f", tmp_path / "a.png")
    picture = (tmp_path / "a.png").read_bytes()
    assert picture.startswith(b"\x89PNG") and picture[-8:-4] == b"IEND"

    proxy = Process(tmp_path, "vnc", davit.command("vnc", "a", "--proxy-only"))
    try:
        proxy.wait_for_text("Ctrl-C")
        port = int(re.search(r"127.0.0.1:(\d+)", proxy.output())[1])
        assert vnc_screen_size(port) == struct.unpack(">II", picture[16:24])
    finally:
        proxy.kill()


def vnc_screen_size(port):
    """Does the VNC handshake of RFC 6143, with no authentication, and returns (width, height)."""
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
        replies = connection.makefile("rb")
        connection.sendall(replies.read(12))
        assert replies.read(2) == b"\x01\x01"
        connection.sendall(b"\x01")
        assert replies.read(4) == bytes(4)
        connection.sendall(b"\x01")
        return struct.unpack(">HH", replies.read(4))


@pytest.mark.node2
def test_dedicated_cpus_need_the_static_policy_and_are_then_pinned(rig, api, davit):
    instance = {"cpu": {"vcpus": 1, "dedicatedCPUPlacement": True}}
    item = guest("a", "Manual", image=DISK_IMAGE, instance=instance, nodeSelector=on_node("node2"))
    api.create(item)
    assert "cpuManagerPolicy: static" in davit.refusal("start", "a")
    assert "cpuManagerPolicy: static" in davit("why", "a").partition("Remedy:")[2]

    # The reserved 1m keeps one CPU for all other pods, yet leaves room for their requests.
    settings = {"cpuManagerPolicy": "static", "kubeReserved": {"cpu": "1m"}}
    remote.call(rig, "node2", "restart_kubelet", **settings)
    try:
        eventually(lambda: api.get("Node", "node2")["status"]["allocatable"]["cpu"].endswith("m"))
        davit("start", "a")
        assert ", 1 CPUs" in console(api, "a")
        davit("stop", "a")
    finally:
        remote.call(rig, "node2", "restart_kubelet")
        install.wait_for_agents(rig)
