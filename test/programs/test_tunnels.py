"""The commands that tunnel to a guest. A script named kubectl stands in for the cluster, and runs
the real `davit-launcher --attach`. The guest's servers are the test's own, on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from rig.system import BUILD
from support.ssh_user import SshUser

PLUGIN = BUILD / "sanitized/kubectl-davit"
HOST = "dev.team.davit"
TIMEOUT = 60

KUBECTL = """\
#!/bin/sh
cd "$(dirname "$0")"
printf '%s\\n' "$@" >arguments
for target; do :; done
case " $* " in
*" get "*) exec cat vm.json ;;
*" config current-context "*) exec cat context ;;
*" exec "*" tcp:"*) [ ! -e old-launcher ] || target=unknown-to-it ;;
esac
echo "$KUBECTL_REMOTE_COMMAND_WEBSOCKETS" >>websockets
if [ -e gateway ] && [ "$KUBECTL_REMOTE_COMMAND_WEBSOCKETS" = false ]; then
    echo "error: Upgrade request required" >&2
    exit 1
fi
exec {launcher} --root=. --attach="$target"
"""

# Asked for its configuration it is the real ssh. Otherwise it prints its arguments.
PRINTING_SSH = """\
#!/bin/sh
[ "$1" != -G ] || exec /usr/bin/ssh "$@"
printf '%s\\n' "$@"
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.add_program("kubectl", KUBECTL.format(launcher=BUILD / "davit-launcher"))
        (folder / "context").write_text("one\n")
        (folder / "var/lib/davit").mkdir(parents=True)
        (folder / "var/lib/davit/address").write_text('{"ipv4": "127.0.0.1"}')
        self.store_vm()

    def add_program(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def store_vm(self, uid="first", user=None, reason="Running", phase="Running"):
        metadata = {"name": "dev", "namespace": "team", "uid": uid}
        vm = {
            "metadata": {**metadata, "annotations": {"ssh.davit.dev/user": user}},
            "spec": {
                "volumes": [{"persistentVolumeClaim": {"claimName": "dev"}}],
                "networks": [{"name": "pod", "pod": {}}],
            },
            "status": {"phase": phase, "conditions": [{"type": "Ready", "reason": reason}]},
        }
        if phase == "Running":
            vm["status"].update(startedAt="2020-01-01T00:00:00Z", vmPodName="vm-dev-0")
        (self.folder / "draft").write_text(json.dumps(vm))
        (self.folder / "draft").rename(self.folder / "vm.json")


@pytest.fixture
def cluster(folder):
    return Cluster(folder)


@pytest.fixture
def user(cluster):
    user = SshUser(cluster.folder / "home")
    user.environment["PATH"] = f"{cluster.folder}:/usr/bin:/bin"
    user.environment.pop("KUBECONFIG", None)
    return user


@pytest.fixture
def server():
    """A port that is taken, but refuses connections until the test calls listen()."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(TIMEOUT)
        yield server


def port_of(server):
    return str(server.getsockname()[1])


def accept(server):
    connection, _ = server.accept()
    connection.settimeout(TIMEOUT)
    return connection


def read_all(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


@contextmanager
def forwarding(user, server, *flags):
    """Yields the process and the local address."""
    command = [PLUGIN, "port-forward", "vm/dev", f":{port_of(server)}", *flags]
    with user.start(*command, stderr=subprocess.PIPE) as process:
        try:
            line = process.stdout.readline()
            host, port = re.match(r"Forwarding from (.*):(\d+) ->", line).groups()
            yield process, (host, int(port))
        finally:
            process.terminate()


def test_many_connections_each_get_their_answer_after_a_half_close(user, server):
    count = 80  # More than are served at once.

    def answer():
        with accept(server) as connection:
            connection.sendall(read_all(connection)[::-1])

    def ask(address):
        question = os.urandom(200_000)
        with socket.create_connection(address, TIMEOUT) as connection:
            connection.sendall(question)
            connection.shutdown(socket.SHUT_WR)
            return read_all(connection) == question[::-1]

    server.listen(count)
    with forwarding(user, server) as (_, address), ThreadPoolExecutor(2 * count) as threads:
        for _ in range(count):
            threads.submit(answer)
        assert all(threads.map(ask, [address] * count))


def test_the_guest_may_close_its_direction_first(user, server):
    server.listen()
    with forwarding(user, server, "--address=127.0.0.2") as (_, address):
        assert address[0] == "127.0.0.2"
        with socket.create_connection(address, TIMEOUT) as client, accept(server) as guest:
            guest.sendall(b"all I have")
            guest.shutdown(socket.SHUT_WR)
            assert read_all(client) == b"all I have"
            client.sendall(b"and mine")
            client.shutdown(socket.SHUT_WR)
            assert read_all(guest) == b"and mine"


def test_a_failed_connection_says_why_and_ends_nothing_else(cluster, user, server):
    with forwarding(user, server) as (process, address):
        with socket.create_connection(address, TIMEOUT) as client:
            assert read_all(client) == b""
        assert "Connection refused" in process.stderr.readline()

        user.run(PLUGIN, "port-forward", "dev", f"{address[1]}:80", status=1)
        assert f"cannot listen on 127.0.0.1:{address[1]}" in user.stderr

        # A launcher of the first release has no frames.
        (cluster.folder / "old-launcher").touch()
        server.listen()
        with socket.create_connection(address, TIMEOUT) as client, accept(server) as guest:
            client.sendall(b"?")
            assert guest.recv(1) == b"?"
            guest.sendall(b"!")
            assert client.recv(1) == b"!"

            process.terminate()
            assert read_all(guest) == b""


def test_the_proxy_waits_for_the_vm_and_then_for_its_server(cluster, user, server):
    cluster.store_vm(reason="WaitingForGPU", phase="Scheduling")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with user.start(PLUGIN, "ssh-proxy", HOST, port_of(server), **pipes) as proxy:
        try:
            proxy.stdin.write("SSH-2.0-client\n")
            proxy.stdin.close()
            assert "dev: WaitingForGPU" in proxy.stderr.readline()
            cluster.store_vm()
            assert "Waiting for SSH" in proxy.stderr.readline()

            server.listen()
            with accept(server) as guest:
                guest.sendall(b"SSH-2.0-server\n")
                assert read_all(guest) == b"SSH-2.0-client\n"
            assert proxy.stdout.read() == "SSH-2.0-server\n"
            assert proxy.wait(TIMEOUT) == 0
        finally:
            proxy.kill()


@pytest.mark.parametrize(
    "has_gateway, users_choice, attempts",
    [(False, None, ["false"]), (True, None, ["false", ""]), (False, "true", ["true"])],
)
def test_cp_tries_spdy_before_websockets(
    cluster, user, server, has_gateway, users_choice, attempts
):
    if has_gateway:
        (cluster.folder / "gateway").touch()
    if users_choice:
        user.environment["KUBECTL_REMOTE_COMMAND_WEBSOCKETS"] = users_choice
    server.listen()
    command = [PLUGIN, "cp", "--port", port_of(server), ".ssh", "dev:"]
    with user.start(*command, stderr=subprocess.PIPE) as copy:
        with accept(server) as guest:
            assert (cluster.folder / "websockets").read_text().splitlines() == attempts
            guest.sendall(b"SSH-2.0-server\r\n")
            assert guest.recv(100).startswith(b"SSH-2.0-OpenSSH")
        assert "Upgrade request" not in copy.stderr.read()


def test_the_wait_has_a_bound(cluster, user, server):
    user.run(PLUGIN, "ssh", "dev", "-p", port_of(server), "--timeout=500ms", status=255)
    assert "gave up waiting for SSH in dev" in user.stderr and "Connection refused" in user.stderr
    user.run(PLUGIN, "ssh", "dev", "-p", port_of(server), "--wait=false", status=255)
    assert "Connection refused" in user.stderr and "Waiting" not in user.stderr

    cluster.store_vm(reason="Stopped", phase="Succeeded")
    user.run(PLUGIN, "ssh", "dev", status=1)
    assert "dev is not running" in user.stderr and "kubectl davit start" in user.stderr


def ssh_arguments(user, *words):
    return user.run(PLUGIN, "ssh", *words).splitlines()


def test_ssh_gets_its_own_flags(cluster, user):
    cluster.add_program("ssh", PRINTING_SSH)
    cluster.store_vm(user="ada")
    flags = "-NL 1:a:2 -L3:b:4 -R 5:c:6 -D 7 -Att -o BatchMode=yes --quiet=false".split()
    line = " ".join(ssh_arguments(user, "dev", *flags, "--", "ls", "-l"))
    assert "-o BatchMode=yes" in line
    assert line.endswith(f"-L 1:a:2 -L 3:b:4 -R 5:c:6 -D 7 -N -A -t -t -- ada@{HOST} ls -l")
    assert ssh_arguments(user, "bo@dev")[-1] == f"bo@{HOST}"
    assert ssh_arguments(user, "-lbo", "dev")[-1] == f"bo@{HOST}"


def test_a_host_key_is_kept_for_one_vm_and_old_entries_count(cluster, user):
    cluster.add_program("ssh", PRINTING_SSH)
    first = set(ssh_arguments(user, "dev"))
    assert {f"HostKeyAlias=first.{HOST}", "StrictHostKeyChecking=accept-new"} <= first

    (user.ssh / "config").write_text("StrictHostKeyChecking yes\n")
    (user.ssh / "known_hosts").write_text(f"{HOST} {user.make_key()}\n")
    user.run("ssh-keygen", "-H")
    known = ssh_arguments(user, "dev")
    assert f"HostKeyAlias={HOST}" in known and "StrictHostKeyChecking=accept-new" not in known

    cluster.store_vm(uid="second", user="ada")
    assert f"HostKeyAlias=second.{HOST}" in ssh_arguments(user, "dev")


def test_a_login_that_comes_before_the_end_of_the_boot_is_tried_again(cluster, user):
    refusal = "System is booting up.\\nConnection closed by UNKNOWN port 65535\\n"
    script = f'[ -e tried ] && exit 7\ntouch tried\nprintf "{refusal}" >&2\nexit 255\n'
    cluster.add_program("ssh", f'#!/bin/sh\n[ "$1" != -G ] || exit\n{script}')
    stored = cluster.folder / "vm.json"
    stored.write_text(stored.read_text().replace("2020-", "2999-"))
    user.run(PLUGIN, "ssh", "dev", status=7)
    assert "Trying again" in user.stderr


def test_cp_refuses_operands_that_name_no_single_guest(user):
    for words, error in [
        ("a", "usage"),
        (".ssh b", "must be in one guest"),
        ("dev:a other:b", "must be in one guest"),
        ("dev:a other:b .", "must be in one guest"),
        ("absent dev:", "cannot copy absent"),
    ]:
        user.run(PLUGIN, "cp", *words.split(), status=1)
        assert error in user.stderr, words


def test_ssh_config_survives_odd_paths_and_follows_the_vm(cluster, user, server):
    context = "it's \"100%\" $HOME #1 \\"
    (cluster.folder / "context").write_text(context + "\n")
    plugin = user.home / "O'Neil & co/kubectl-davit"
    plugin.parent.mkdir()
    shutil.copy(PLUGIN, plugin)
    text = user.run(plugin, "ssh-config", "dev", "--kubeconfig=my config", "-n", "team")
    assert not (user.ssh / "config").exists()
    (user.ssh / "config").write_text(f"Host other\n  Port 1{text}")

    # As under an editor, kubectl is not on PATH.
    user.environment["PATH"] = "/usr/bin:/bin"
    for uid, name, host in [("first", "ada", "dev"), ("second", "bo", HOST)]:
        cluster.store_vm(uid, name)
        settings = set(user.run("ssh", "-G", host).splitlines())
        assert {f"user {name}", f"hostkeyalias {uid}.{HOST}"} <= settings
        assert "stricthostkeychecking accept-new" in settings
    assert "davit" not in user.run("ssh", "-G", "other")

    server.listen()
    with user.start("ssh", "-p", port_of(server), "dev"), accept(server) as guest:
        guest.sendall(b"SSH-2.0-server\r\n")
        assert guest.recv(8) == b"SSH-2.0-"
        given = set((cluster.folder / "arguments").read_text().splitlines())
    pinned = {f"--context={context}", f"--kubeconfig={user.home}/my config", "--namespace=team"}
    assert pinned <= given
