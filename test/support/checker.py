"""Watches a test, and afterwards holds it against all ten promises."""

import json

from .api import eventually
from .history import History
from .objects import VM, vm
from .promises import INVALID_MARK, check_history, conditions


def deletions_by_the_controller(rig, namespace):
    """From the audit log: each pod's UID, and the options with which it was deleted."""
    with (rig.logs / "audit.log").open() as log:
        entries = [json.loads(line) for line in log if namespace in line and '"delete"' in line]
    return {
        entry["requestObject"]["preconditions"]["uid"]: entry["requestObject"]
        for entry in entries
        if entry["responseStatus"]["code"] == 200
    }


class Checker:
    def __init__(self, rig, api, gpus=None):
        self.rig = rig
        self.api = api
        self.gpus = gpus or {}
        self.history = History(api)

    def tempt(self):
        """Adds a VM that only the webhooks, which must be off, or the controller can refuse."""
        item = vm("invalid")
        item["metadata"]["labels"] = {INVALID_MARK: "yes"}
        self.api.create(item)

    def check_history(self):
        events = self.history.close()
        check_history(events, self.gpus, deletions_by_the_controller(self.rig, self.api.namespace))

    def writes_of_a_new_controller(self, controllers, sentinel):
        """The sentinel is behind all else in the queue, so its status marks the end."""
        controllers.stop_all()
        controllers.forget_requests()
        controllers.start()
        self.api.create(vm(sentinel, "Halted"))
        eventually(lambda: self.api.event_reasons(sentinel))
        own = {f"patch virtualmachines/status {sentinel}", "create events"}
        return set(controllers.requests()) - own

    def check_silence(self, controllers):
        """A first new controller may still have work that the last one left."""
        writes = None
        for attempt in range(5):
            writes = self.writes_of_a_new_controller(controllers, f"sentinel-{attempt}")
            if not writes:
                return
        raise AssertionError(f"promise 8: at rest it sends {writes}")

    def check_reasons(self):
        for item in self.api.list(VM):
            assert conditions(item).get("Ready", {}).get("reason"), "promise 7: no reason"

    def check_deletion(self, kubelets):
        for kind in ("GPUClass", "GPUClaim", VM):
            self.api.delete_all(kind)

        def is_empty():
            left = [name for kind in ("GPUClass", "GPUClaim", VM) for name in self.api.names(kind)]
            assert not left, f"promise 9: {left} stay"
            return True

        kubelets.obey_until(is_empty)
