"""What is asked of a contender."""

import json
import signal
import threading
import time
from dataclasses import dataclass

from rig import control_plane
from support.api import eventually
from support.objects import VM

from . import meters
from .client import controllers_share, in_parallel, path_of
from .contenders import NAMESPACES, RIG, sample_vm

QUIET_SECONDS = 1.5


@dataclass
class Burst:
    count: int
    seconds: float
    writes: int
    cpu: float = 0
    rss: float = 0

    def then(self, rest):
        totals = (self.count + rest.count, self.seconds + rest.seconds, self.writes + rest.writes)
        return Burst(*totals, self.cpu + rest.cpu, rest.rss)


def time_of_last_write(client, pod_count):
    """Waits for that many pods, and then for quiet. A lone write is somebody's Lease."""
    revision, busy_at = 0, time.monotonic()
    while True:
        count, latest = client.census("Pod")
        if count < pod_count or latest > revision + 1:
            busy_at = time.monotonic()
        elif time.monotonic() > busy_at + QUIET_SECONDS:
            return busy_at
        revision = latest
        time.sleep(0.2)


def burst(contender, numbers, namespaces=NAMESPACES):
    admin, process = contender.admin, contender.process
    pod_count = admin.census("Pod")[0] + len(numbers)
    requests = admin.requests()
    cpu = process and meters.cpu_seconds(process)

    began = time.monotonic()
    in_parallel(lambda n: contender.order(namespaces[n % len(namespaces)], f"vm{n}"), numbers, 16)
    seconds = time_of_last_write(admin, pod_count) - began

    result = Burst(len(numbers), seconds, controllers_share(admin.requests() - requests))
    if process:
        result.cpu = meters.cpu_seconds(process) - cpu
        result.rss = meters.rss_mib(process)
    assert not any(b'"schedulingGates":' in page for page in admin.pages("Pod"))
    return result


def arrivals(contender, namespace):
    """Returns a map that fills with the time at which each VM's pod loses its gate."""
    contender.add_namespace(namespace)
    times = {}

    def follow(pods):
        for pod in pods:
            if not pod["spec"].get("schedulingGates"):
                times.setdefault(pod["metadata"]["labels"]["davit.dev/vm"], time.monotonic())

    pods = contender.admin.watch("Pod", namespace)
    threading.Thread(target=follow, args=[pods], daemon=True).start()
    return times


def latencies(contender, count):
    """From creation to an ungated pod, at ten a second."""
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
    """Returns the writes, the Events among them, and the reads. It plays the kubelet's part."""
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
    davit.admin.forget_connections()

    # A VM gets its pod only once both lists are complete.
    time_to_serve(davit, "relisted", lambda: None)
    meters.wait_until_idle(davit.process)
    return meters.peak_mib(davit.process)


def time_to_serve(davit, namespace, event):
    """From `event` until a VM that is created right after it has its pod."""
    ungated = arrivals(davit, namespace)
    began = time.monotonic()
    event()
    davit.order(namespace, "new")
    return eventually(lambda: ungated["new"], 600) - began


def time_to_list(client):
    """VMs and pods side by side, unparsed."""
    return meters.seconds_for(
        lambda: in_parallel(lambda kind: sum(map(len, client.pages(kind))), [VM, "Pod"])
    )


def restart(davit):
    """Returns the time until it serves, and the writes beyond that VM's three."""
    davit.process.stop()
    before = davit.admin.requests()
    seconds = time_to_serve(davit, "restarted", davit.launch)
    davit.process = davit.started[-1]
    meters.wait_until_idle(davit.process)
    return seconds, controllers_share(davit.admin.requests() - before) - 3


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
