"""Controller processes, and what the API server saw them do."""

import json
import signal

from rig import pki
from rig.system import BUILD, run

from .api import Api
from .process import Process


class Controllers:
    def __init__(self, rig, folder):
        self.rig = rig
        self.folder = folder
        self.started = []
        self.system = Api(rig, "davit-system")
        self.system.delete_all("Lease")
        self.audit_offset = 0
        self.forget_requests()

        account = ("--namespace=davit-system", "davit-controller")
        self.token = run("kubectl", "create", "token", *account).strip()
        self.kubeconfig = folder / "kubeconfig"
        cluster = {"certificate-authority": str(rig.ca)}
        pki.write_kubeconfig(self.kubeconfig, cluster, {"token": self.token})

    def launch(self, *flags):
        command = [
            BUILD / "sanitized/davit-controller",
            f"--kubeconfig={self.kubeconfig}",
            "--health-probe-bind-address=0",
            "--webhook-bind-address=0",
            "--metrics-bind-address=0",
            "--emulation",
            *flags,
        ]
        self.started.append(Process(self.folder, f"controller-{len(self.started)}", command))
        return self.started[-1]

    def start(self, *flags):
        process = self.launch(*flags)
        process.wait_for_text("the caches have synced")
        return process

    def stop_all(self):
        """Also fails if one has crashed."""
        try:
            for process in self.started:
                if process.running():
                    process.stop()
                assert "Sanitizer" not in process.log()
                assert process.wait() in (0, -signal.SIGKILL) or "lost the Lease" in process.log()
        finally:
            for process in self.started:
                process.kill()

    def lease(self):
        return self.system.get("Lease", "davit-controller")["spec"]

    def forget_requests(self):
        self.audit_offset = (self.rig.logs / "audit.log").stat().st_size

    def requests(self):
        """Each as "verb resource[/subresource] name", but for lists, watches and the Lease."""
        with (self.rig.logs / "audit.log").open() as log:
            log.seek(self.audit_offset)
            entries = [json.loads(line) for line in log if line.endswith("\n")]

        requests = []
        for entry in entries:
            target = entry["objectRef"]
            resource = "/".join(filter(None, [target["resource"], target.get("subresource")]))
            if entry["verb"] not in ("list", "watch") and resource != "leases":
                name = "" if resource == "events" else target.get("name", "")
                requests.append(f"{entry['verb']} {resource} {name}".strip())
        return requests
