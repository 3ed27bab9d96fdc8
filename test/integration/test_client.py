"""lib/kube against the real API server: credentials, paging and selectors."""

import base64
import json
import shutil

import pytest

from rig import pki
from rig.system import BUILD
from support.process import Process


@pytest.fixture
def watch(rig, api, tmp_path):
    """Returns a function that starts the informer driver, by default with the admin's identity."""
    started = []

    def start(cluster=None, user=None, selector="test=yes"):
        admin = {
            "client-certificate": str(rig.certificate("admin")),
            "client-key": str(rig.key("admin")),
        }
        cluster = cluster or {"certificate-authority": str(rig.ca)}
        pki.write_kubeconfig(tmp_path / "config", cluster, user or admin)
        command = [BUILD / "sanitized/test/informer-driver", api.namespace, selector]
        started.append(Process(tmp_path, "driver", command, KUBECONFIG=str(tmp_path / "config")))
        return started[-1]

    yield start
    for process in started:
        process.stop()


def config_map(name, value="", label="yes"):
    metadata = {"name": name, "labels": {"test": label}}
    return {"kind": "ConfigMap", "metadata": metadata, "data": {"value": value}}


def test_a_paged_list_is_followed_by_a_watch(api, watch):
    for number in range(520):
        api.create(config_map(f"m{number}"))
    api.create(config_map("unselected", label="no"))
    driver = watch(selector="test in (yes, also)")
    driver.wait_for_text("listed")
    assert len(driver.output().splitlines()) == 521

    api.create(config_map("new", "größe"))
    api.patch("ConfigMap", "new", {"data": {"value": "two"}})
    api.patch("ConfigMap", "new", {"metadata": {"labels": {"test": "no"}}})
    driver.wait_for_text("delete")
    assert driver.output().splitlines()[521:] == [
        "add new=größe",
        "update new=two",
        "delete new=two",
    ]


def test_only_the_given_authority_is_trusted_and_it_can_rotate(rig, watch, tmp_path):
    shutil.copy(rig.certificate("admin"), tmp_path / "ca.crt")
    driver = watch(cluster={"certificate-authority": "ca.crt"})
    driver.wait_for_text("SSL certificate problem")

    shutil.copy(rig.ca, tmp_path / "ca.crt")
    driver.wait_for_text("listed")


@pytest.mark.parametrize(
    ("name", "outcome"), [("kubernetes.default.svc", "listed"), ("other.example.com", "SSL")]
)
def test_tls_server_name_is_verified(rig, watch, name, outcome):
    authority = base64.b64encode(rig.ca.read_bytes()).decode()
    watch({"certificate-authority-data": authority, "tls-server-name": name}).wait_for_text(outcome)


def exec_user(folder, script):
    plugin = folder / "plugin"
    plugin.write_text(f"#!/bin/sh\ncd {folder}\n{script}\n")
    plugin.chmod(0o755)
    section = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "./plugin",
        "args": ["an argument"],
        "env": [{"name": "GREETING", "value": "hello"}],
        "provideClusterInfo": True,
    }
    return {"exec": section}


def write_answer(folder, status, version="client.authentication.k8s.io/v1"):
    answer = {"apiVersion": version, "kind": "ExecCredential", "status": status}
    (folder / "answer").write_text(json.dumps(answer))


def test_an_exec_plugin_runs_again_after_a_401_and_is_then_cached(rig, api, watch, tmp_path):
    script = 'echo "$1 $GREETING" >>runs\necho "$KUBERNETES_EXEC_INFO" >info\ncat answer'
    write_answer(tmp_path, {"token": "wrong"})
    driver = watch(user=exec_user(tmp_path, script))
    driver.wait_for_text("Unauthorized")

    pair = {"clientCertificateData": rig.certificate("admin"), "clientKeyData": rig.key("admin")}
    write_answer(tmp_path, {key: path.read_text() for key, path in pair.items()})
    driver.wait_for_text("listed")
    api.create(config_map("a"))
    driver.wait_for_text("add a")

    refusals = driver.log().count("Unauthorized")
    assert (tmp_path / "runs").read_text() == "an argument hello\n" * (refusals + 1)
    cluster = json.loads((tmp_path / "info").read_text())["spec"]["cluster"]
    assert base64.b64decode(cluster["certificate-authority-data"]) == rig.ca.read_bytes().strip()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 3", "it failed with status 3"),
        ("echo hello", "invalid JSON"),
        ("cat answer", "must have the apiVersion"),
        ("exec yes", "more than 1 MiB"),
    ],
)
def test_a_failing_exec_plugin_is_explained(watch, tmp_path, script, message):
    write_answer(tmp_path, {"token": "t"}, version="v0")
    watch(user=exec_user(tmp_path, script)).wait_for_text(message)
