"""A large file goes to a VM and back with `kubectl davit cp`, and to a pod with `kubectl cp`.

An emulated guest would spend nearly all of that time on its cipher. So an sshd of this machine
answers at the guest's address, in the network of the VM's pod. All else is as a user has it."""

import filecmp
import os
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from rig import tools
from rig.system import run
from support import guests
from support.installed_rig import RIG
from support.objects import VM, new_namespace, pod, pod_name
from support.pod_processes import processes_of
from support.process import Process
from support.ssh_user import SshUser
from support.volumes import NODE

from .meters import seconds_for

SSHD_PACKAGE = "openssh-server"
MIB = 1024 * 1024

# sshd gets its own /run and its own users, so that the machine needs no change.
ISOLATE_SSHD = """
mount -t tmpfs run /run
mkdir /run/sshd
mount --bind "$1" /etc/passwd
shift
exec "$@"
"""
SSHD_USERS = "bench:*:0:0::/:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n"
SSHD_CONFIG = """
HostKey {folder}/host-key
AuthorizedKeysFile {folder}/authorized-keys
StrictModes no
PidFile none
Subsystem sftp internal-sftp
"""


class PlainPod:
    """`kubectl cp` needs tar in the pod."""

    def __init__(self, api):
        item = pod("plain", volumes=[{"name": "data", "emptyDir": {"medium": "Memory"}}])
        script = "/busybox --install -s /data && exec /davit-shim sleep"
        item["spec"]["containers"][0].update(
            command=["/busybox", "sh", "-c", script],
            env=[{"name": "PATH", "value": "/data"}],
            volumeMounts=[{"name": "data", "mountPath": "/data"}],
        )
        api.create(item)
        api.wait_status("Pod", "plain", phase="Running")
        self.command = ["kubectl", "cp", f"--namespace={api.namespace}"]
        self.remote = "plain:/data/file"


class PlainPodBySpdy:
    """`kubectl davit cp` asks kubectl for SPDY, and a user of `kubectl cp` could do that too."""

    def __init__(self, plain):
        self.command = ["env", "KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false", *plain.command]
        self.remote = plain.remote


class NativeGuest:
    def __init__(self, stack, api, folder, public_key):
        api.create(guests.guest("guest", interface={"bridge": {}}))
        guests.console(api, "guest")
        launcher = next(
            processes_of(api.get("Pod", pod_name("guest")), ["/usr/bin/davit-launcher"])
        )
        in_pod = ["nsenter", f"--net=/proc/{launcher}/ns/net"]
        run(*in_pod, "ip", "address", "add", api.get(VM, "guest")["status"]["ip"], "dev", "lo")

        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "host-key")
        (folder / "authorized-keys").write_text(public_key)
        (folder / "users").write_text(SSHD_USERS)
        (folder / "config").write_text(SSHD_CONFIG.format(folder=folder))
        program = tools.unpack_package(SSHD_PACKAGE) / "usr/sbin/sshd"
        isolated = ["unshare", "--mount", "sh", "-ec", ISOLATE_SSHD, "sh", folder / "users"]
        sshd = Process(folder, "sshd", [*in_pod, *isolated, program, "-Def", folder / "config"])
        stack.callback(sshd.kill)
        sshd.wait_for_text("Server listening")

        self.command = ["kubectl", "davit", "cp", f"--namespace={api.namespace}"]
        self.remote = f"bench@guest:{folder}/file"


def time_round_trip(user, contender, original):
    """Returns the seconds of the upload and of the download."""
    copy = original.with_name("copy")
    upload = seconds_for(lambda: user.run(*contender.command, original, contender.remote))
    download = seconds_for(lambda: user.run(*contender.command, contender.remote, copy))
    assert filecmp.cmp(original, copy, shallow=False)
    copy.unlink()
    return upload, download


def set_up(stack, mebibytes):
    """All files are in memory, so that no disk takes part."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    original = folder / "original"
    with original.open("wb") as file:
        for _ in range(mebibytes):
            file.write(os.urandom(MIB))

    user = SshUser(folder / "home")
    api = new_namespace(RIG, NODE)
    guest = NativeGuest(stack, api, folder, user.make_key())
    plain = PlainPod(api)
    return user, [guest, plain, PlainPodBySpdy(plain)], original


def measure(turns, mebibytes):
    """Returns the median upload and download of Davit, of kubectl, and of kubectl by SPDY."""
    with ExitStack() as stack:
        user, contenders, original = set_up(stack, mebibytes)
        trips = [
            [time_round_trip(user, contender, original) for contender in contenders]
            for _ in range(turns)
        ]
    return [[statistics.median(way) for way in zip(*each)] for each in zip(*trips)]
