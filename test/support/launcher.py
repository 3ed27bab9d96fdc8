"""The launcher and a real QEMU, with no pod around them."""

import json
import shutil
import signal

from rig.system import BUILD, run

from .process import Process

PLAN = {
    "version": 1,
    "name": "a,b",
    "uid": "0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01",
    "emulation": True,
    "sockets": 2,
    "coresPerSocket": 2,
    "memoryMiB": 128,
    "graceSeconds": 1,
}


def without_supervisor(arguments):
    """Adapts a dry run's arguments for a QEMU that inherits no socket from a launcher."""
    return [argument.replace("socket,id=qmp,fd=3", "null,id=qmp") for argument in arguments]


class Launchers:
    def __init__(self, machine):
        self.machine = machine
        self.root = machine.root
        self.started = []

    def start(self, *flags, environment=None, wrapper=(), **changes):
        """Starts a launcher on PLAN with `changes`. As in a new pod, the scratch folder is empty
        and there is no termination message yet."""
        (self.root / "outcome").unlink(missing_ok=True)
        scratch = self.machine.at("/var/lib/davit")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        (self.root / "plan").write_text(json.dumps({**PLAN, **changes}))

        places = {"plan": "plan", "sysfs": "sys", "root": "", "booted-marker": "booted"}
        paths = [f"--{flag}={self.root / name}" for flag, name in places.items()]
        command = [*wrapper, BUILD / "davit-launcher", *paths, *flags]
        command.append(f"--termination-log={self.root}/outcome")
        name = f"launcher-{len(self.started)}"
        self.started.append(Process(self.root, name, command, **(environment or {})))
        return self.started[-1]

    def boot(self, **options):
        """Waits until QEMU runs the vCPUs. The guest may still be in its firmware."""
        launcher = self.start(**options)
        launcher.wait_for_text("the guest has started")
        return launcher

    def write_control(self, **control):
        """Replaces the control file in one step, as the kubelet does."""
        draft = self.root / "control.new"
        draft.write_text(json.dumps(control))
        draft.rename(self.root / "control.json")

    def state(self):
        return json.loads(run(BUILD / "davit-launcher", f"--root={self.root}", "--attach=state"))

    def outcome(self):
        return json.loads((self.root / "outcome").read_text())

    def failure(self, reason, *flags, **options):
        """Returns the message of a launcher that fails before its guest starts."""
        assert self.start(*flags, **options).wait() == 1
        outcome = self.outcome()
        assert (outcome["reason"], outcome["booted"]) == (reason, False), outcome
        return outcome["message"]

    def stop_all(self):
        for process in self.started:
            process.signal(signal.SIGTERM)
            process.wait()
