"""Serving certificates: the controller's own, and those that it is given."""

import base64
import shutil
import ssl

from rig.install import admits
from rig.system import run
from support import webhooks
from support.api import Api, eventually
from support.webhooks import WEBHOOK_NAME, connect


def serial(address, trusted):
    with connect(address, WEBHOOK_NAME, trusted) as connection:
        return connection.getpeercert()["serialNumber"]


def published_bundle():
    path = "--output=jsonpath={.webhooks[*].clientConfig.caBundle}"
    bundle = run("kubectl", "get", "validatingwebhookconfiguration/davit", path).rpartition(" ")[2]
    return base64.b64decode(bundle).decode()


def test_two_racing_replicas_rotate_with_no_gap(rig, admission, controllers):
    """Leader election is off, so both replicas try to rotate the certificate."""
    admission("--certificate-lifetime=60s")
    addresses = ("--webhook-bind-address=:9444", "--metrics-bind-address=0")
    other = controllers.start("--certificate-lifetime=60s", *addresses)
    other.wait_for_text("serving a new certificate")
    replicas = [(webhooks.service_address(rig), 443), ("127.0.0.1", 9444)]
    seen = [set(), set()]
    admitted = []

    def both_have_rotated():
        admitted.append(admits())
        for address, serials in zip(replicas, seen):
            serials.add(serial(address, published_bundle()))
        return len(seen[0] & seen[1]) >= 2

    eventually(both_have_rotated)
    assert all(admitted)
    assert seen[0] == seen[1]


def test_a_lost_bundle_and_a_damaged_secret_are_repaired(rig, admission):
    admission()
    bundle = published_bundle()
    run("kubectl", "replace", "-f", "-", stdin=webhooks.configurations())
    eventually(admits)
    eventually(lambda: published_bundle() == bundle)

    Api(rig, "davit-system").patch(
        "Secret", "davit-serving-cert", {"stringData": {"tls.key": "bad"}}
    )
    eventually(lambda: published_bundle() not in ("", bundle) and admits())


def test_a_mounted_pair_is_followed_and_a_bad_one_ignored(rig, controllers, tmp_path):
    def mount(name, certificate, key):
        """Replaces the pair by swapping a link, as the kubelet does."""
        (tmp_path / name).mkdir()
        shutil.copy(rig.certificate(certificate), tmp_path / name / "tls.crt")
        shutil.copy(rig.key(key), tmp_path / name / "tls.key")
        (tmp_path / "link").symlink_to(name)
        (tmp_path / "link").replace(tmp_path / "tls")

    def shown():
        return ssl.get_server_certificate(("127.0.0.1", 9443))

    mount("first", "admin", "admin")
    process = controllers.start(
        "--webhook-bind-address=:9443", f"--webhook-cert-dir={tmp_path / 'tls'}"
    )
    assert shown() == rig.certificate("admin").read_text()

    mount("mismatched", "kube-proxy", "admin")
    process.wait_for_text("the key is not the certificate's")
    assert shown() == rig.certificate("admin").read_text()

    mount("second", "kube-proxy", "kube-proxy")
    eventually(lambda: shown() == rig.certificate("kube-proxy").read_text())
    assert not [request for request in controllers.requests() if "secrets" in request]
