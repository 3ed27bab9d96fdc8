"""Measures a long queue: every GPU is taken, claims arrive in many namespaces, and then jobs end
one by one. A real scheduler places the holders, and there are no kubelets."""

import json
from dataclasses import dataclass

from rig import control_plane
from support.api import eventually
from support.objects import claim, gpu_class, pod

from . import fleet, meters
from .client import in_parallel, path_of
from .contenders import NAMESPACES, RIG
from .crowding import cpu_for

CLAIMS_PER_NODE = 10
CLAIMS_PER_MOVE = 500
ORDERS = (1, 2, 1, 4, 8)
GPUS_PER_JOB = 4
JOBS_PER_NODE = fleet.GPUS_PER_NODE // GPUS_PER_JOB
PATIENCE_SECONDS = 900


@dataclass
class Costs:
    """What a queue has cost the controller. CPU times are in seconds."""

    claims: int
    moves: int
    arrivals_cpu: float
    moves_cpu: float
    events: int  # The controller drops Events when too many wait, which saves it CPU time.

    def for_each_claim(self):
        return (self.arrivals_cpu + self.moves_cpu) / self.claims

    def for_each_move(self):
        return self.moves_cpu / self.moves


def namespace_of(number):
    return NAMESPACES[number % len(NAMESPACES)]


def class_total(admin, name):
    return json.loads(admin.send("GET", path_of("GPUClass", None, "h100")))["status"].get(name, 0)


def wait_for_total(admin, name, count):
    eventually(lambda: class_total(admin, name) == count, PATIENCE_SECONDS, pause=0.2)


def add_full_node(admin, number):
    fleet.add_node(admin, f"node{number}")
    for job in range(JOBS_PER_NODE):
        limits = {fleet.GPU: str(GPUS_PER_JOB)}
        admin.create(
            pod(f"job{number}-{job}", limits, nodeName=f"node{number}"), namespace_of(number)
        )


def end_job(admin, node, job):
    path = path_of("Pod", namespace_of(node), f"job{node}-{job}")
    admin.send("DELETE", f"{path}?gracePeriodSeconds=0")


def fill_cluster(davit, node_count):
    in_parallel(lambda number: add_full_node(davit.admin, number), range(node_count))
    davit.admin.create(gpu_class("h100", fleet.GPU))
    wait_for_total(davit.admin, "inUse", node_count * fleet.GPUS_PER_NODE)
    meters.wait_until_idle(davit.process)


def add_claims(davit, count):
    """Returns once every claim has its holder and shows its place in the queue."""
    admin = davit.admin
    orders = [ORDERS[number % len(ORDERS)] for number in range(count)]

    def add(number):
        admin.create(claim(f"c{number}", "h100", count=orders[number]), namespace_of(number))

    def placed():
        return sum(page.count(b'"queuePosition":"') for page in admin.pages("GPUClaim"))

    in_parallel(add, range(count))
    wait_for_total(admin, "waiting", sum(orders))
    meters.wait_until_idle(davit.process)
    eventually(lambda: placed() == count, PATIENCE_SECONDS, pause=2)


def move_queue(admin, moves):
    """Each job's GPUs have all gone to claims before the next job ends."""
    for node in range(moves):
        end_job(admin, node, 0)
        wait_for_total(admin, "held", (node + 1) * GPUS_PER_JOB)


def measure(davit, claim_count):
    moves = max(claim_count // CLAIMS_PER_MOVE, 1)
    fill_cluster(davit, max(claim_count // CLAIMS_PER_NODE, 1))
    arrivals_cpu = cpu_for(davit.process, lambda: add_claims(davit, claim_count))

    scheduler = davit.run_component("kube-scheduler")
    moves_cpu = cpu_for(davit.process, lambda: move_queue(davit.admin, moves))
    scheduler.kill()
    events = davit.admin.requests()["POST", "events"]
    return Costs(claim_count, moves, arrivals_cpu, moves_cpu, events)


def relist(davit):
    """A change to a node, a pod and a claim shows that the controller has each new list."""
    admin = davit.admin
    before = {name: class_total(admin, name) for name in ("capacity", "inUse")}
    control_plane.restart_api_server(RIG)

    fleet.add_node(admin, "relisted")
    end_job(admin, 0, 1)
    admin.create(claim("relisted", "h100"), NAMESPACES[0])
    wait_for_total(admin, "capacity", before["capacity"] + fleet.GPUS_PER_NODE)
    wait_for_total(admin, "inUse", before["inUse"] - GPUS_PER_JOB)
    wait_for_status(admin, "relisted")
    for kind in ("Node", "Pod", "GPUClaim"):
        assert f'"will list again","collection":"{path_of(kind)}"' in davit.process.log()
    meters.wait_until_idle(davit.process)


def restart(davit):
    """The new process has to take in every object, and to plan the whole queue from nothing."""
    davit.process.stop()
    davit.process = davit.launch(serving=True)
    davit.admin.create(claim("restarted", "h100"), NAMESPACES[0])
    wait_for_status(davit.admin, "restarted")
    meters.wait_until_idle(davit.process)


def wait_for_status(admin, name):
    path = path_of("GPUClaim", NAMESPACES[0], name)
    eventually(lambda: "status" in json.loads(admin.send("GET", path)), PATIENCE_SECONDS)
