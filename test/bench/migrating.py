"""The same guest migrates between two pods, and between two bare QEMUs.

Both are timed by QEMU's own events. The total runs from the moment that the target is up until the
guest runs there, and the downtime from the source's last STOP until then."""

import json
import secrets
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from rig import guest as guest_files
from rig.system import run
from support import guests, migrations
from support.api import eventually
from support.installed_rig import RIG, inside_new_rig
from support.objects import VM, new_namespace
from support.process import Process

FILLED = "guest: filled"
MONITOR_SOCKET = "var/lib/davit/qmp.sock"
FIRST_PORT = 20000


@dataclass
class Move:
    seconds: float
    downtime: float


def median(moves):
    return Move(
        statistics.median(move.seconds for move in moves),
        statistics.median(move.downtime for move in moves),
    )


def fill_script(mebibytes):
    """Random data takes long to make under emulation, and copies of it cost as much to send."""
    return f"""head -c 1048576 /dev/urandom >/random
for copy in $(seq {mebibytes}); do cat /random; done >/ballast
echo {FILLED}"""


def memory_for(ballast_mib):
    """The guest's root file system may take half of its memory."""
    return 2 * ballast_mib + 256


class Monitor:
    """Stays connected to a QEMU, so that it gets all events."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(300)
        eventually(lambda: self.socket.connect_ex(str(path)) == 0, pause=0.01)
        self.lines = self.socket.makefile()
        self.events = []
        self.run("qmp_capabilities")

    def read(self):
        message = json.loads(self.lines.readline())
        assert "error" not in message, message
        if "event" in message:
            self.events.append(message)
        return message

    def run(self, name, arguments=None):
        self.socket.sendall(json.dumps({"execute": name, "arguments": arguments or {}}).encode())
        while "return" not in (message := self.read()):
            pass
        return message["return"]

    def time_of(self, event):
        """Waits for the first such event since the last call."""
        while not any(message["event"] == event for message in self.events):
            self.read()
        stamp = next(message for message in self.events if message["event"] == event)["timestamp"]
        self.events.clear()
        return stamp["seconds"] + stamp["microseconds"] / 1e6

    def close(self):
        self.lines.close()
        self.socket.close()


def time_move(began, source, target):
    resumed = target.time_of("RESUME")
    return Move(resumed - began, resumed - source.time_of("STOP"))


class BareGuest:
    """Has the launcher's encryption, channels and downtime limit, and starts on its target as soon
    as it is there."""

    def __init__(self, stack, ballast_mib):
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.memory_mib = memory_for(ballast_mib)
        self.count = 0
        guest_files.write_seed(fill_script(ballast_mib), self.folder / "seed.iso")
        (self.folder / "keys.psk").write_text(f"qemu:{secrets.token_hex(32)}\n")

        # Without a group, a server spends seconds on making one. The launcher has this one too.
        group = "openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048"
        (self.folder / "dh-params.pem").write_text(run(*group.split()) + "\n")

        self.qemu, self.monitor = self.start()
        self.qemu.wait_for_text(FILLED)

    def start(self, *flags):
        self.count += 1
        path = self.folder / f"qmp-{self.count}"
        files = guest_files.build()
        machine = f"-machine q35 -accel tcg,tb-size=64 -cpu max -m {self.memory_mib} -nodefaults"
        devices = f"-device VGA -drive if=virtio,format=raw,readonly=on,file={self.folder}/seed.iso"
        control = f"-display none -serial stdio -qmp unix:{path},server=on,wait=off"
        kernel = f"-kernel {files}/vmlinux -initrd {files}/initrd -append"
        words = f"qemu-system-x86_64 {machine} {devices} {control} {kernel}".split()
        qemu = Process(self.folder, f"qemu-{self.count}", [*words, guest_files.CMDLINE, *flags])
        self.stack.callback(qemu.kill)
        return qemu, self.stack.enter_context(closing(Monitor(path)))

    def prepare(self, monitor, endpoint):
        key = {"qom-type": "tls-creds-psk", "id": endpoint, "dir": str(self.folder)}
        monitor.run("object-add", {**key, "endpoint": endpoint})
        wanted = [{"capability": name, "state": True} for name in ("multifd", "return-path")]
        monitor.run("migrate-set-capabilities", {"capabilities": wanted})
        parameters = {"tls-creds": endpoint, "multifd-channels": 2, "max-bandwidth": 1 << 40}
        monitor.run("migrate-set-parameters", parameters)

    def move(self):
        qemu, monitor = self.start("-incoming", "defer")
        uri = {"uri": f"tcp:127.0.0.1:{FIRST_PORT + self.count}"}
        began = time.time()
        self.prepare(monitor, "server")
        monitor.run("migrate-incoming", uri)
        self.prepare(self.monitor, "client")
        self.monitor.run("migrate", uri)
        move = time_move(began, self.monitor, monitor)

        self.qemu.kill()
        self.qemu, self.monitor = qemu, monitor
        return move


class DavitGuest:
    def __init__(self, stack, ballast_mib):
        self.stack = stack
        self.api = new_namespace(RIG)
        self.name = f"bench-{secrets.token_hex(4)}"
        self.known_qemus = set()
        size = {"memory": {"size": f"{memory_for(ballast_mib)}Mi"}}
        script = fill_script(ballast_mib)
        self.api.create(
            guests.guest(self.name, script=script, interface={"masquerade": {}}, instance=size)
        )
        guests.console(self.api, self.name, until=FILLED)
        self.monitor = self.connect_to_new_qemu()

    def find_new_qemu(self):
        for process in set(Path("/proc").glob("[0-9]*")) - self.known_qemus:
            with suppress(OSError):
                if f"guest={self.name}\0".encode() in (process / "cmdline").read_bytes():
                    return process
        return None

    def connect_to_new_qemu(self):
        process = eventually(self.find_new_qemu, pause=0.05)
        self.known_qemus.add(process)
        return self.stack.enter_context(closing(Monitor(process / "root" / MONITOR_SOCKET)))

    def target_is_up(self):
        """The controller can do nothing before the kubelet has reported the pod."""
        status = self.api.get(VM, self.name)["status"]
        pod = self.api.get("Pod", status["migration"]["targetVMPodName"])
        return pod["status"]["podIP"] and pod["status"]["phase"] == "Running"

    def move(self):
        name = migrations.begin_migration(self.api, self.name)
        monitor = self.connect_to_new_qemu()
        eventually(self.target_is_up, pause=0.05)
        move = time_move(time.time(), self.monitor, monitor)

        assert eventually(lambda: migrations.outcome(self.api, name))["status"] == "True"
        eventually(lambda: migrations.has_settled(self.api, self.name))
        self.monitor = monitor
        return move


def measure(rounds, ballast_mib):
    """Returns Davit's median and the bare QEMUs'. They take turns, beside the same cluster."""
    guest_files.build()
    with inside_new_rig(with_debian=False), ExitStack() as stack:
        contenders = [DavitGuest(stack, ballast_mib), BareGuest(stack, ballast_mib)]
        moves = [[contender.move() for contender in contenders] for _ in range(rounds)]
    return [median(each) for each in zip(*moves)]
