"""Talks to a real QEMU through the launcher's QMP client."""

import json
import socket
import subprocess

from rig.system import BUILD

from .api import eventually


def command(name, arguments=None, file=None):
    """`file` is passed to QEMU as a descriptor."""
    return {"execute": name, "arguments": arguments, "file": file and str(file)}


class Monitor:
    """The monitor that `--attach` uses, for a launcher whose root is `machine`."""

    def __init__(self, machine):
        self.path = str(machine.at("/var/lib/davit/qmp.sock"))

    def send(self, *commands):
        """Returns the replies and events, in the order in which they came."""
        with socket.socket(socket.AF_UNIX) as connection:
            eventually(lambda: connection.connect_ex(self.path) == 0)
            driver = [BUILD / "sanitized/test/qmp-driver", json.dumps(commands)]
            output = subprocess.check_output(driver, stdin=connection, timeout=120)
        return [json.loads(line) for line in output.splitlines()]

    def run(self, *commands):
        """Returns what the last command returned. All must succeed."""
        replies = [message for message in self.send(*commands) if "event" not in message]
        assert not [reply for reply in replies if "error" in reply]
        return replies[-1]["return"]

    def device_tree(self):
        """Every device with all its properties, as text."""
        return self.run(command("human-monitor-command", {"command-line": "info qtree"}))
