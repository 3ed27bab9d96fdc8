"""Measures the controller in a large cluster, where most pods have nothing to do with Davit."""

import time

from support.api import eventually
from support.objects import claim, gpu_class, pod

from . import meters
from .client import in_parallel, path_of
from .contenders import NAMESPACES

GPU = "nvidia.com/GH100_H100"
GPUS_PER_NODE = 8
CLAIMS_PER_NODE = 4
PODS_PER_NODE = 20
IMAGES = [
    {"names": [f"example.com/image-{n}@sha256:{'0' * 64}"], "sizeBytes": n} for n in range(20)
]


def heartbeat():
    now = time.strftime("%FT%TZ", time.gmtime())
    return {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": now}]}


def add_node(admin, name):
    capacity = {"cpu": "128", "memory": "1Ti", "pods": "110", GPU: str(GPUS_PER_NODE)}
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/arch": "amd64"}
    status = {"capacity": capacity, "allocatable": capacity, "images": IMAGES, **heartbeat()}
    admin.create({"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status})
    admin.send("PATCH", path_of("Node", None, name), {"spec": {"taints": None}})


def measure(davit, node_count):
    """Returns the controller's RSS, and the reconciles that a heartbeat from every node causes."""
    admin = davit.admin
    nodes = [f"node{number}" for number in range(node_count)]
    claim_count = node_count * CLAIMS_PER_NODE

    def spread(build, count):
        in_parallel(lambda n: admin.create(build(n), NAMESPACES[n % len(NAMESPACES)]), range(count))

    in_parallel(lambda name: add_node(admin, name), nodes)
    spread(lambda n: pod(f"p{n}", nodeName=nodes[n % node_count]), node_count * PODS_PER_NODE)
    admin.create(gpu_class("h100", GPU))
    davit.run_component("kube-scheduler")
    spread(lambda n: claim(f"c{n}", "h100"), claim_count)

    def bound():
        return sum(page.count(b'"phase":"Bound"') for page in admin.pages("GPUClaim"))

    eventually(lambda: bound() == claim_count, 3600, pause=5)
    meters.wait_until_idle(davit.process)

    before = davit.metric_sum("controller_runtime_reconcile_total")
    beat = {"status": heartbeat()}
    in_parallel(
        lambda name: admin.send("PATCH", path_of("Node", None, name, "status"), beat), nodes
    )
    meters.wait_until_idle(davit.process)
    reconciles = davit.metric_sum("controller_runtime_reconcile_total") - before
    return meters.rss_mib(davit.process), reconciles
