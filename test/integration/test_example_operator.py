"""The manager in lib/kube, through the example operator that backs up ConfigMaps."""

import re

import pytest

from rig import pki
from rig.system import BUILD, run
from support.api import eventually, uid
from support.process import Process

PROGRAM = BUILD / "sanitized/test/backup-operator"
ANNOTATION = "example.com/backup"


@pytest.fixture
def start_operator(rig, tmp_path):
    admin = {
        "client-certificate": str(rig.certificate("admin")),
        "client-key": str(rig.key("admin")),
    }
    kubeconfig = tmp_path / "config"
    pki.write_kubeconfig(kubeconfig, {"certificate-authority": str(rig.ca)}, admin)
    started = []

    def start():
        started.append(Process(tmp_path, "operator", [PROGRAM], KUBECONFIG=str(kubeconfig)))
        started[-1].wait_for_text("the caches have synced")
        return started[-1]

    yield start
    for process in started:
        process.stop()


def config_map(name, data, backup="true"):
    metadata = {"name": name, "annotations": {ANNOTATION: backup}}
    return {"kind": "ConfigMap", "metadata": metadata, "data": data}


def wait_for_backup(api, name, data):
    def current_backup():
        for item in api.list("ConfigMap"):
            if item["metadata"]["name"] == f"{name}-backup" and item.get("data") == data:
                return item
        return None

    return eventually(current_backup)


def test_a_backup_is_created_patched_and_deleted(api, start_operator):
    source = api.create(config_map("settings", {"a": "1", "b": "2"}))
    start_operator()
    backup = wait_for_backup(api, "settings", {"a": "1", "b": "2"})
    assert backup["metadata"]["ownerReferences"][0]["uid"] == uid(source)

    api.patch("ConfigMap", "settings", {"data": {"a": "größe", "b": None}})
    assert uid(wait_for_backup(api, "settings", {"a": "größe"})) == uid(backup)

    api.patch("ConfigMap", "settings", {"metadata": {"annotations": {ANNOTATION: None}}})
    api.wait_gone("ConfigMap", "settings-backup")


def test_a_change_to_an_owned_object_reconciles_its_owner(api, start_operator):
    start_operator()
    api.create(config_map("settings", {"a": "1"}))
    first = wait_for_backup(api, "settings", {"a": "1"})

    api.patch("ConfigMap", "settings-backup", {"data": {"a": "edited"}})
    assert uid(wait_for_backup(api, "settings", {"a": "1"})) == uid(first)

    api.delete("ConfigMap", "settings-backup")
    assert uid(wait_for_backup(api, "settings", {"a": "1"})) != uid(first)


def test_an_object_that_it_does_not_own_is_left_alone(api, start_operator):
    foreign = api.create(config_map("taken-backup", {"mine": "yes"}, backup="false"))
    api.create(config_map("taken", {"a": "1"}))
    api.create(config_map("free", {"a": "1"}))

    # Both keys are in the first batch of reconciles, and stopping waits for its writes.
    operator = start_operator()
    wait_for_backup(api, "free", {"a": "1"})
    operator.stop()
    assert api.get("ConfigMap", "taken-backup") == foreign


def test_a_refused_creation_is_retried_until_it_is_allowed(api, start_operator):
    api.create(config_map("settings", {"a": "1"}))
    limits = {"hard": {"configmaps": "1"}}
    api.create({"kind": "ResourceQuota", "metadata": {"name": "few"}, "spec": limits})
    eventually(lambda: api.get("ResourceQuota", "few").get("status", {}).get("used"))
    start_operator().wait_for_text("exceeded quota")

    api.delete("ResourceQuota", "few")
    wait_for_backup(api, "settings", {"a": "1"})


def test_it_links_only_the_libraries_that_know_nothing_of_vms():
    inputs = run("ninja", "-C", PROGRAM.parents[1], "-t", "query", "test/backup-operator").split()
    libraries = {name.split("/")[1] for name in inputs if re.fullmatch(r"lib/.*\.a", name)}
    assert libraries == {"base", "http", "kube"}
