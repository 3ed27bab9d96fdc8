"""A researcher's day on the Debian guest, with the commands of the docs and a fresh home."""

import re
import socket
from contextlib import contextmanager

import pytest

from rig import debian
from rig.layout import HUB_ADDRESS
from rig.system import run
from support.api import eventually
from support.guests import DISK_IMAGE, fetch
from support.objects import VM
from support.ssh_user import SshUser
from support.web import serving

ODD_NAMES = ["a b", "it's \"x\"", "$(false); `false`", "data[1].txt", "*", "-rf", "~$x", "größe:1"]

PAGE = "hello from dev"
DATA_DISK = "/dev/disk/by-id/virtio-data"

# An emulated guest needs long for an RSA key.
USER_DATA = f"""\
#cloud-config
ssh_genkeytypes: [ed25519]
write_files:
- path: /srv/index.html
  content: {PAGE}
"""


class Researcher(SshUser):
    def __init__(self, home, namespace):
        super().__init__(home)
        self.namespace = namespace
        self.make_key()

    def davit_command(self, verb, *words):
        return ["kubectl", "davit", verb, "-n", self.namespace, *words]

    def davit(self, *words, status=0):
        return self.run(*self.davit_command(*words), status=status)

    def in_guest(self, script):
        return self.davit("ssh", "dev", "--", script).split()

    @contextmanager
    def in_background(self, *command):
        with self.start(*command) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def forwarding(self, *command):
        """Yields the address that a port-forward command listens on."""
        with self.in_background(*command) as process:
            yield re.match(r"Forwarding from (\S+)", process.stdout.readline())[1]


@pytest.fixture
def user(api, tmp_path):
    return Researcher(tmp_path / "home", api.namespace)


def page_at(address):
    """None while nothing answers."""
    try:
        return fetch(address)
    except OSError:
        return None


def create_and_log_in(user):
    image = debian.build()
    (user.home / "setup.yaml").write_text(USER_DATA)
    with serving(image.parent, HUB_ADDRESS) as url:
        flags = "--disk 2Gi --cpus 1 --memory 1Gi --user-data setup.yaml".split()
        user.davit("create", "dev", "--image", f"{url}/{image.name}", *flags)
    assert "Waiting for SSH" in user.stderr

    script = "whoami; hostname; sudo whoami; lsblk -bdno SIZE /dev/disk/by-id/virtio-root"
    assert user.in_guest(script) == ["davit", "dev", "root", str(2 * 1024**3)]


def copy_files(user):
    project = user.home / "project"
    project.mkdir()
    for name in ODD_NAMES:
        (project / name).write_text(name)
    user.davit("cp", "project", "dev:")
    user.davit("cp", "dev:project", "back")
    assert {path.name: path.read_text() for path in (user.home / "back").iterdir()} == {
        name: name for name in ODD_NAMES
    }

    (user.home / "some").mkdir()
    user.davit("cp", "dev:project/*", "dev:project/data[1].txt", "some")
    assert sorted(path.name for path in (user.home / "some").iterdir()) == ["*", "data[1].txt"]


def use_plain_tools(user):
    (user.ssh / "config").write_text(user.davit("ssh-config", "dev"))
    host = f"dev.{user.namespace}.davit"
    user.run("scp", "setup.yaml", f"{host}:project/")
    user.run("rsync", "-a", "dev:project/", "synced")
    assert (user.home / "synced/setup.yaml").read_text() == USER_DATA

    # All of these know the guest by the one entry that the first login has made.
    assert user.run("ssh", "-oStrictHostKeyChecking=yes", "dev", "whoami") == "davit\n"
    assert len((user.ssh / "known_hosts").read_text().splitlines()) == 1


def tunnel_to_a_web_server(user):
    user.davit("ssh", "dev", "--", "sudo systemd-run python3 -m http.server --directory /srv 80")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]

    # The test image's /etc/hosts has no localhost.
    with user.in_background(*user.davit_command("ssh", "dev", "-NL", f"{port}:127.0.0.1:80")):
        assert eventually(lambda: page_at(f"127.0.0.1:{port}")) == PAGE


def forward_and_expose_port_80(api, user):
    with user.forwarding(*user.davit_command("port-forward", "dev", ":80")) as address:
        assert eventually(lambda: page_at(address)) == PAGE

    user.davit("expose", "dev", "--port=8080", "--target-port=80")
    service = api.get("Service", "dev-8080")["spec"]["clusterIP"]
    assert eventually(lambda: page_at(f"{service}:8080")) == PAGE

    plain = ["kubectl", "port-forward", "-n", api.namespace, "service/dev-8080", ":8080"]
    with user.forwarding(*plain) as address:
        assert fetch(address) == PAGE


def ask_the_agent(api, user):
    assert "Debian" in user.davit("guest", "dev")
    assert api.get(VM, "dev")["status"]["guest"]["hostname"] == "dev"


def add_a_disk_and_grow_the_first(api, user):
    user.davit("add-volume", "dev", "--volume-name", "data", "--size", "64Mi")
    user.in_guest(f"sudo udevadm settle; sudo mkfs.ext4 -q {DATA_DISK}")
    user.in_guest(f"sudo mount {DATA_DISK} /mnt; echo 42 | sudo tee /mnt/result")

    larger = '{"spec":{"resources":{"requests":{"storage":"3Gi"}}}}'
    user.run("kubectl", "patch", "-n", api.namespace, "pvc", "dev", "-p", larger)
    size = "lsblk -bdno SIZE /dev/disk/by-id/virtio-root"
    eventually(lambda: user.in_guest(size) == [str(3 * 1024**3)])


def undo_a_mistake(user):
    """Nothing syncs the notes but the snapshot's freeze. The same host key lets ssh in again."""
    user.in_guest("echo Friday >notes")
    user.davit("snapshot", "dev", "before-upgrade")
    assert "file systems were frozen" in user.stderr
    user.in_guest("rm notes; sudo rm /mnt/result")

    user.davit("restore", "dev", "before-upgrade")
    script = f"sudo mount {DATA_DISK} /mnt; cat notes /mnt/result"
    assert user.in_guest(script) == ["Friday", "42"]


def take_the_results_home(api, user):
    user.davit("stop", "dev")
    assert api.get(VM, "dev")["status"]["lastRun"]["reason"] == "Terminated"
    user.davit("download", "dev", "--volume", "data", "--output", "data.img")
    assert run("debugfs", "-R", "cat /result", user.home / "data.img").split()[-1] == "42"


def meet_a_changed_host_key(user):
    key = "/etc/ssh/ssh_host_ed25519_key"
    renew = f"sudo rm {key}; sudo ssh-keygen -q -t ed25519 -N '' -f {key}"
    user.davit("ssh", "dev", "--", f"{renew}; sudo systemctl restart ssh")
    user.davit("ssh", "dev", "--", "true", status=255)
    assert "HOST IDENTIFICATION HAS CHANGED" in user.stderr


def test_a_researchers_day(api, user):
    create_and_log_in(user)
    copy_files(user)
    use_plain_tools(user)
    tunnel_to_a_web_server(user)
    forward_and_expose_port_80(api, user)
    ask_the_agent(api, user)
    add_a_disk_and_grow_the_first(api, user)
    undo_a_mistake(user)
    meet_a_changed_host_key(user)
    take_the_results_home(api, user)


@pytest.mark.long
def test_an_image_that_needs_bios_and_has_no_sshd(api, user):
    flags = ["--image", DISK_IMAGE, *"--disk 1Gi --cpus 1 --memory 256Mi".split()]
    with user.in_background(*user.davit_command("create", "dev", *flags)):
        eventually(lambda: api.get(VM, "dev")["spec"]["instance"]["firmware"] == "BIOS")
        eventually(lambda: api.get(VM, "dev")["status"]["lastRun"])
        api.wait_status(VM, "dev", phase="Running")
        forward_and_expose_port_80(api, user)

    user.davit("create", "other", *flags, "--firmware=bios", "--ssh-timeout=1s", status=1)
    assert "gave up waiting for SSH in other" in user.stderr, user.stderr
    assert "The VM stays" in user.stderr, user.stderr
