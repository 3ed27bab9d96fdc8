"""The launcher and a real QEMU, with no pod around them."""

import json
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from rig import guest
from rig.system import BUILD, run

from .api import eventually
from .process import Process

POD_UID = "5d1f0c52-3c0e-4b6f-8a55-7f4a1c9e2b10"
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
    return [re.sub(r"^socket,(id=\w+),fd=\d+$", r"null,\1", argument) for argument in arguments]


def qemu_pid(launcher):
    pid = launcher.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def script_disk(script):
    """A disk from which the test guest runs `script` as it boots."""
    content = {"userData": f"#!/bin/sh\n{script}"}
    return {"name": "seed", "source": "cloudInit", "cloudInit": content}


def failing_call(call, error):
    """The start of a command that makes one system call fail in a process and in its children."""
    silent = ["strace", "--follow-forks", "--quiet=all", "--output=/dev/null"]
    return [*silent, f"--trace={call}", f"--inject={call}:error={error}"]


@contextmanager
def kernel_image(machine, name, agent=False, initrd=None):
    """A shim offers that kernel and the test guest's initrd to the launcher. With `agent`, the
    guest runs qemu-guest-agent. `initrd` names another initrd."""
    initrd = initrd or (guest.agent_initrd() if agent else guest.build() / "initrd")
    shutil.copy(initrd, machine.at("/initrd"))
    shutil.copy(guest.build() / name, machine.at("/vmlinux"))
    shutil.copy(BUILD / "davit-shim", machine.root)
    machine.at("/run/davit").mkdir()
    command = ["chroot", machine.root, "/davit-shim", "serve-kernel", "/run/davit/kernel.sock"]
    shim = Process(machine.root, "shim", command)
    try:
        yield {"cmdline": guest.CMDLINE}
    finally:
        shim.kill()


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
        (self.root / "pod-uid").write_text(POD_UID)
        (self.root / "stalled").unlink(missing_ok=True)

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

    def exchange(self, text):
        """Sends `text` down the channel, and returns the greeting and the replies."""
        command = [BUILD / "davit-launcher", f"--root={self.root}", "--attach=channel"]
        output = subprocess.check_output(command, input=text, text=True, timeout=120)
        return [json.loads(line) for line in output.splitlines()]

    def request(self, operation="health", **changes):
        """Returns the reply to one request."""
        request = {"id": "1", "podUID": POD_UID, "operation": operation, "timeoutMs": 60000}
        _greeting, reply = self.exchange(json.dumps({**request, **changes}) + "\n")
        return reply

    def is_stalled(self):
        """What the pod's readiness probe finds."""
        probe = [BUILD / "davit-shim", "absent", self.root / "stalled"]
        return subprocess.run(probe, stdout=subprocess.DEVNULL, check=False).returncode == 1

    def wait_stalled(self, reason):
        """Returns the launcher's message, once the probe fails for this reason."""
        eventually(lambda: self.is_stalled() and self.request().get("reason") == reason)
        return self.request()["message"]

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
