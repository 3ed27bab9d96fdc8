"""The trials that the benchmark puts a contender through."""

import http.client
import json
import operator
import os
import signal
import statistics
import threading
import time
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

from rig import control_plane
from rig.layout import API_URL
from rig.system import run
from support.api import eventually
from support.objects import VM

from . import meters
from .client import controllers_share, in_parallel, path_of
from .contenders import NAMESPACES, RIG, sample_vm


@dataclass
class Burst:
    count: int
    seconds: float
    writes: int
    server_cpu: float
    cpu: float = 0
    rss: float = 0

    def then(self, rest):
        totals = Burst(*map(operator.add, astuple(self), astuple(rest)))
        return replace(totals, rss=rest.rss)


def median(bursts):
    """Returns a Burst in which each figure is the median of that figure."""
    return Burst(*map(statistics.median, zip(*map(astuple, bursts))))


def burst(contender, numbers, namespaces=NAMESPACES):
    """Orders many pods at once. The time runs until the last pod is ungated. The contender's
    writes, CPU and memory are read once it is idle."""
    admin, process = contender.admin, contender.process
    pod_count = admin.count("Pod") + len(numbers)
    requests = admin.requests()
    server_cpu = admin.server_cpu_seconds()
    cpu = process and meters.cpu_seconds(process)

    began = time.monotonic()
    in_parallel(lambda n: contender.order(namespaces[n % len(namespaces)], f"vm{n}"), numbers, 16)
    eventually(lambda: admin.count("Pod") == pod_count, 1800, pause=0.2)
    eventually(lambda: admin.requests()["PATCH", "pods"] >= pod_count * contender.gates, 900, 0.2)
    seconds = time.monotonic() - began
    server_cpu = admin.server_cpu_seconds() - server_cpu

    if process:
        meters.wait_until_idle(process)
    writes = controllers_share(admin.requests() - requests)
    result = Burst(len(numbers), seconds, writes, server_cpu)
    if process:
        result.cpu = meters.cpu_seconds(process) - cpu
        result.rss = meters.rss_mib(process)
    assert not any(b'"schedulingGates":' in page for page in admin.pages("Pod"))
    return result


def cpu_for_notices(davit, count):
    """The CPU time from now until all VMs have said that no scheduler has looked at their pods."""
    before = meters.cpu_seconds(davit.process)
    eventually(lambda: davit.admin.count("Event") >= count, 60 + count / 10, pause=2)
    return meters.cpu_seconds(davit.process) - before


def arrivals(contender, namespace):
    """Returns a map that fills with the time at which each VM's pod loses its gate."""
    contender.add_namespace(namespace)
    times = {}

    def follow(pods):
        with suppress(OSError, http.client.HTTPException):
            for pod in pods:
                if not pod["spec"].get("schedulingGates"):
                    times.setdefault(pod["metadata"]["labels"]["davit.dev/vm"], time.monotonic())

    pods = contender.admin.watch("Pod", namespace)
    threading.Thread(target=follow, args=[pods], daemon=True).start()
    return times


def latencies(contender, count):
    """Orders ten VMs a second, and returns each one's time from creation to an ungated pod."""
    ungated = arrivals(contender, "steady")
    ordered = {}
    began = time.monotonic()
    for number in range(count):
        time.sleep(max(began + number / 10 - time.monotonic(), 0))
        ordered[f"vm{number}"] = time.monotonic()
        contender.order("steady", f"vm{number}")

    eventually(lambda: len(ungated) == count)
    return [ungated[name] - ordered[name] for name in ordered]


def requests_for_a_start(davit):
    """Starts one VM, playing the scheduler and the kubelet. Returns the controller's writes, the
    Events among them, and its reads."""
    admin = davit.admin
    ungated = arrivals(davit, "single")
    before = admin.requests()
    davit.order("single", "a")
    eventually(lambda: ungated)

    binding = {"metadata": {"name": "vm-a-0"}, "target": {"name": "somewhere"}}
    admin.send("POST", path_of("Pod", "single", "vm-a-0", "binding"), binding)
    launcher = {"name": "launcher", "started": True, "ready": True, "state": {"running": {}}}
    status = {"phase": "Running", "containerStatuses": [launcher]}
    admin.send("PATCH", path_of("Pod", "single", "vm-a-0", "status"), {"status": status})

    def phase():
        return json.loads(admin.send("GET", path_of(VM, "single", "a")))["status"]["phase"]

    eventually(lambda: phase() == "Running")
    meters.wait_until_idle(davit.process)
    sent = admin.requests() - before
    return controllers_share(sent), sent["POST", "events"], controllers_share(sent, ["GET", "LIST"])


def peak_during_relist(davit):
    meters.forget_peak(davit.process)
    control_plane.restart_api_server(RIG)

    time_to_serve(davit, "relisted", lambda: None)
    for kind in (VM, "Pod"):
        assert f'"will list again","collection":"{path_of(kind)}"' in davit.process.log()
    meters.wait_until_idle(davit.process)
    return meters.peak_mib(davit.process)


def time_to_serve(davit, namespace, event):
    """Calls `event`, creates a VM, and returns the time until that VM's pod is ungated."""
    ungated = arrivals(davit, namespace)
    began = time.monotonic()
    event()
    davit.order(namespace, "new")
    return eventually(lambda: ungated["new"]) - began


def time_to_list():
    """Times a list of all VMs and pods in parallel, with curl: Python is slower than the server."""
    identity = ["--cacert", RIG.ca, "--cert", RIG.certificate("admin"), "--key", RIG.key("admin")]
    curl = ["curl", "--fail", "--silent", "--http1.1", "--output", os.devnull, *identity]
    urls = [API_URL + path_of(kind) for kind in (VM, "Pod")]
    return meters.seconds_for(lambda: in_parallel(lambda url: run(*curl, url), urls))


def restart(davit):
    """Restarts the controller, and returns the time until a new VM has its pod."""
    davit.process.stop()
    seconds = time_to_serve(davit, "restarted", davit.launch)
    davit.process = davit.started[-1]
    meters.wait_until_idle(davit.process)
    return seconds


def failover(davit, number):
    standby = davit.launch()
    standby.wait_for_text("the caches have synced")
    meters.wait_until_idle(standby)
    leader, davit.process = davit.process, standby

    def end_leader():
        leader.signal(number)
        if number == signal.SIGTERM:
            eventually(lambda: "shutting down" in leader.log(), pause=0.002)

    return time_to_serve(davit, f"failover-{number:d}", end_leader)


def dry_runs(davit, count):
    path = f"{path_of(VM, NAMESPACES[0])}?dryRun=All"
    for _ in range(count):
        davit.admin.send("POST", path, {"apiVersion": "davit.dev/v1alpha1", **sample_vm("a")})


def reviews(davit, action):
    """Returns the controller's CPU time during `action`, and how many reviews it has answered."""
    counter = "controller_runtime_webhook_requests_total"
    count = davit.metric_sum(counter)
    cpu = meters.cpu_seconds(davit.process)
    action()
    return meters.cpu_seconds(davit.process) - cpu, davit.metric_sum(counter) - count
