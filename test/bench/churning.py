"""Whether memory and descriptors stay flat while VMs and claims come and go."""

import os
import time
from dataclasses import dataclass

from support.api import Api
from support.churn import Churn
from support.kubelet import Kubelets
from support.objects import gpu_class

from . import meters
from .contenders import NAMESPACES, RIG

GPU = "nvidia.com/TEST"


@dataclass
class Usage:
    rss: float
    files: int


def usage(process):
    return Usage(meters.rss_mib(process), len(os.listdir(f"/proc/{process.process.pid}/fd")))


def measure(davit, seconds):
    """Returns the number of steps, and the usage after a third of the time and at the end."""
    api = Api(RIG, NAMESPACES[0])
    kubelets = Kubelets(api)
    davit.run_component("kube-scheduler")
    davit.run_component("kube-controller-manager", "--controllers=garbagecollector")
    for name in ("one", "two"):
        kubelets.add_node(name, {GPU: "2"})
    api.create(gpu_class("test", GPU))

    churn = Churn(api, kubelets)
    began = time.monotonic()
    samples = []
    for share in (1 / 3, 1):
        while time.monotonic() < began + seconds * share:
            churn.step()
        samples.append(usage(davit.process))
    return churn.steps, *samples
