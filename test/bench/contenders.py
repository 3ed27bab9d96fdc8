"""The three contenders, each of which turns an object into a pod: Davit, a Go controller (the
baseline), and the bare requests (the floor). Each gets an API server of its own."""

import copy
import json
import ssl
import time
import urllib.request
from contextlib import contextmanager

from rig import cluster, install, pki
from rig.layout import Rig
from rig.system import BUILD, TOOLS, run
from support import webhooks
from support.api import eventually
from support.guests import DISK_IMAGE, guest
from support.objects import VM
from support.process import Process

from .client import Client, in_parallel, path_of
from .meters import wait_until_idle

RIG = Rig("bench", node_count=0, bare=True)
NAMESPACES = [f"team-{number}" for number in range(100)]
SAMPLE = guest("SAMPLE", image=DISK_IMAGE, script="echo hello", interface={})
ZEROS = "00000000-0000-0000-0000-000000000000"


def sample_vm(name):
    return {**SAMPLE, "metadata": {"name": name}}


def sample_pod():
    """Returns a VM's pod as JSON text, with placeholders for the VM's name and UID."""
    text = json.dumps({"apiVersion": "davit.dev/v1alpha1", **sample_vm("placeholder")})
    pod = json.loads(run(BUILD / "kubectl-davit", "render", "-f-", "-ojson", stdin=text))
    del pod["metadata"]["namespace"]
    return json.dumps(pod)


class Contender:
    process = None
    gates = False  # Whether its pods start with a scheduling gate.

    def __init__(self):
        self.admin = Client(RIG)
        self.started = []
        in_parallel(self.add_namespace, NAMESPACES)

    def add_namespace(self, name):
        self.admin.create({"kind": "Namespace", "metadata": {"name": name}})
        self.admin.create({"kind": "ServiceAccount", "metadata": {"name": "default"}}, name)

    def run(self, program, *flags):
        name = f"{program.name}-{len(self.started)}"
        self.started.append(Process(RIG.logs, name, [program, *flags]))
        return self.started[-1]

    def run_component(self, program, *flags):
        common = ["--leader-elect=false", "--secure-port=0", f"--kubeconfig={RIG.kubeconfig()}"]
        unlimited = ["--kube-api-qps=100000", "--kube-api-burst=100000"]
        return self.run(TOOLS / program, *common, *unlimited, *flags)

    @classmethod
    @contextmanager
    def running(cls, *arguments):
        cluster.up(RIG)
        try:
            with cluster.inside(RIG):
                contender = cls(*arguments)
                try:
                    yield contender
                finally:
                    for process in contender.started:
                        process.kill()
        finally:
            cluster.down(RIG)


class Baseline(Contender):
    """kube-controller-manager with its ReplicaSet controller alone."""

    def __init__(self):
        super().__init__()
        pod = json.loads(sample_pod())
        del pod["spec"]["schedulingGates"], pod["spec"]["restartPolicy"]
        self.template = {"metadata": {"annotations": pod["metadata"]["annotations"]}}
        self.template["spec"] = pod["spec"]
        self.process = self.run_component("kube-controller-manager", "--controllers=replicaset")
        self.process.wait_for_text("Caches are synced")
        wait_until_idle(self.process)

    def order(self, namespace, name):
        template = copy.deepcopy(self.template)
        labels = template["metadata"]["labels"] = {"davit.dev/vm": name}
        spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
        self.admin.create(
            {"kind": "ReplicaSet", "metadata": {"name": name}, "spec": spec}, namespace
        )


class Installed(Contender):
    """A contender whose API server has the CRDs, the chart's rights and its admission policies."""

    gates = True

    def __init__(self):
        super().__init__()
        install.apply_manifests()
        webhooks.unregister()
        account = ("--namespace=davit-system", "davit-controller", "--duration=2h")
        self.token = run("kubectl", "create", "token", *account).strip()


class Floor(Installed):
    """No controller runs. The benchmark sends Davit's writes itself, with Davit's rights."""

    def __init__(self):
        super().__init__()
        self.controller = Client(RIG, self.token)
        self.pod = sample_pod()

    def order(self, namespace, name):
        owner = json.loads(self.admin.create(sample_vm(name), namespace))["metadata"]
        owner = self.record_identity(namespace, owner)
        pod = json.loads(self.pod.replace("placeholder", name).replace(ZEROS, owner["uid"]))
        made = json.loads(self.controller.create(pod, namespace))["metadata"]

        since = time.strftime("%FT%TZ", time.gmtime())
        common = {"status": "False", "message": "", "lastTransitionTime": since}
        status = {"phase": "Scheduling", "vmPodName": made["name"], "vmPodUID": made["uid"]}
        status["observedGeneration"] = 1
        status["conditions"] = [
            {"type": "Ready", "reason": "Starting", **common},
            {"type": "RestartRequired", "reason": "UpToDate", **common},
            {"type": "Migratable", "reason": "InterfaceNotMigratable", **common},
        ]
        report = {"metadata": {"resourceVersion": owner["resourceVersion"]}, "status": status}
        self.controller.send("PATCH", path_of(VM, namespace, name, "status"), report)

        metadata = {"resourceVersion": made["resourceVersion"], "managedFields": [{}]}
        ungating = {"metadata": metadata, "spec": {"schedulingGates": []}}
        self.controller.send("PATCH", path_of("Pod", namespace, made["name"]), ungating)

    def record_identity(self, namespace, owner):
        macs = [{"interface": "pod", "mac": "52:54:00:00:00:01"}]
        record = json.dumps({"uuid": owner["uid"], "macs": macs})
        metadata = {
            "resourceVersion": owner["resourceVersion"],
            "annotations": {"identity.davit.dev/0123456789abcdef": record},
        }
        path = path_of(VM, namespace, owner["name"])
        return json.loads(self.controller.send("PATCH", path, {"metadata": metadata}))["metadata"]


class Davit(Installed):
    """The release build, which leads and serves as it does in a cluster."""

    def __init__(self, with_webhooks=False):
        super().__init__()
        self.kubeconfig = RIG.state / "controller.kubeconfig"
        authority = {"certificate-authority": str(RIG.ca)}
        pki.write_kubeconfig(self.kubeconfig, authority, {"token": self.token})
        binding = ("clusterrolebinding", "bench", "--clusterrole=davit-metrics-reader")
        run("kubectl", "create", *binding, "--serviceaccount=davit-system:davit-controller")

        webhooks.route_here(RIG)
        if with_webhooks:
            webhooks.register()
        self.process = self.launch(serving=True)
        self.process.wait_for_text("became the leader")
        eventually(install.admits)
        wait_until_idle(self.process)

    def launch(self, serving=False):
        addresses = ["--health-probe-bind-address=0"]
        if serving:
            addresses.append(f"--webhook-bind-address={webhooks.service_address(RIG)}:443")
        else:
            addresses += ["--webhook-bind-address=0", "--metrics-bind-address=0"]
        flags = ["--leader-elect", f"--kubeconfig={self.kubeconfig}", *addresses]

        return self.run(BUILD / "davit-controller", *flags)

    def order(self, namespace, name):
        self.admin.create(sample_vm(name), namespace)

    def metric_sum(self, name):
        headers = {"Authorization": f"Bearer {self.token}"}
        request = urllib.request.Request("https://127.0.0.1:8443/metrics", headers=headers)
        context = ssl.create_default_context(cadata=webhooks.authorities(RIG))
        context.check_hostname = False
        with urllib.request.urlopen(request, context=context) as response:
            lines = response.read().decode().splitlines()
        samples = [line for line in lines if line.startswith((name + "{", name + " "))]
        return sum(float(line.split()[-1]) for line in samples)
