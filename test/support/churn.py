"""Seeded random load: users create, edit and delete VMs and claims, and guests boot and end."""

import random

from .api import tolerating
from .kubelet import POD_HAS_MOVED_ON
from .objects import VM, claim, gpus, vm
from .promises import has_booted, is_deleted, is_live

VMS = [f"vm{number}" for number in range(8)]
CLAIMS = [f"claim{number}" for number in range(3)]
POLICIES = ("Always", "RerunOnFailure", "Once", "Manual", "Halted")
ACTIONS = ("PowerOn", "PowerOn", "Shutdown", "Reboot", "Pause", "Resume", "PowerOff")


class Churn:
    """The caller must create the GPUClass "test"."""

    def __init__(self, api, kubelets, seed=1):
        self.api = api
        self.kubelets = kubelets
        self.random = random.Random(seed)
        self.boots = 0
        self.steps = 0

    def new_vm(self, name):
        orders = [{}, gpus(className="test"), gpus(claimName=self.random.choice(CLAIMS))]
        self.api.create(vm(name, self.random.choice(POLICIES), self.random.choice(orders)))

    def act_as_user(self):
        api, pick = self.api, self.random.choice
        name = pick(VMS)
        memory = {"memory": {"size": pick(["256Mi", "512Mi"])}}
        steps = [
            (5, lambda: self.new_vm(name)),
            (3, lambda: api.create(claim(pick(CLAIMS), "test"))),
            (3, lambda: api.set_policy(name, pick(POLICIES))),
            (3, lambda: api.power(name, pick(ACTIONS))),
            (2, lambda: api.patch(VM, name, {"spec": {"instance": memory}})),
            (1, lambda: api.evict(f"vm-{name}-0")),
            (1, lambda: api.delete(VM, name)),
            (0.5, lambda: api.delete("GPUClaim", pick(CLAIMS))),
        ]
        weights, actions = zip(*steps)
        self.random.choices(actions, weights)[0]()

    def act_as_kubelets(self):
        for pod in self.api.list("Pod", labelSelector="davit.dev/vm"):
            if is_deleted(pod) or not is_live(pod) or "nodeName" not in pod["spec"]:
                continue
            if not has_booted(pod):
                self.kubelets.report_start(pod)
                self.boots += 1
            elif self.random.random() < 0.02:
                self.kubelets.report_end(
                    pod, self.random.choice(["GuestShutdown", "GuestPanicked"])
                )
        self.kubelets.obey_deletions()

    def step(self):
        self.steps += 1
        # The name that the user picks may be missing, or taken.
        with tolerating(404, 409):
            self.act_as_user()
        with tolerating(*POD_HAS_MOVED_ON):
            self.act_as_kubelets()

    def come_to_rest(self):
        """Sets every VM to Manual, so that no back-off timer will start one later."""
        for name in self.api.names(VM):
            if name in VMS:
                self.api.set_policy(name, "Manual")
        self.kubelets.obey_deletions()
