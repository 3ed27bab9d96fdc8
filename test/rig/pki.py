"""One certificate authority, and an identity for each of the cluster's parts."""

import json
from collections.abc import Mapping
from pathlib import Path

from .layout import API_SERVICE_ADDRESS, API_URL, HUB_ADDRESS, Node, Rig
from .system import Argument, run


def issue(rig: Rig, name: str, subject: str, *options: Argument) -> None:
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    files = ["-keyout", str(rig.key(name)), "-out", str(rig.certificate(name))]
    run("openssl", "req", "-x509", "-days", "365", "-subj", subject, *key, *files, *options)


def write_kubeconfig(path: Path, cluster: Mapping[str, object], user: Mapping[str, object]) -> None:
    server: dict[str, object] = {"server": API_URL, **cluster}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "rig",
        "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "rig"}}],
        "clusters": [{"name": "rig", "cluster": server}],
        "users": [{"name": "rig", "user": user}],
    }
    path.write_text(json.dumps(config, indent=2))


def add_identity(rig: Rig, name: str, subject: str, *addresses: str) -> None:
    options: list[Argument] = ["-CA", rig.ca, "-CAkey", rig.key("ca")]
    options += ["-addext", "basicConstraints=CA:FALSE"]
    if addresses:
        options += ["-addext", "subjectAltName=" + ",".join(addresses)]
    issue(rig, name, subject, *options)

    user = {"client-certificate": str(rig.certificate(name)), "client-key": str(rig.key(name))}
    write_kubeconfig(rig.kubeconfig(name), {"certificate-authority": str(rig.ca)}, user)


def add_node(rig: Rig, node: Node) -> None:
    subject = f"/O=system:nodes/CN=system:node:{node.name}"
    add_identity(rig, node.name, subject, f"IP:{node.address}")


def create(rig: Rig) -> None:
    issue(rig, "ca", "/CN=davit-rig")
    run("openssl", "genrsa", "-out", rig.key("tokens"), "2048")

    addresses = (f"IP:{HUB_ADDRESS}", f"IP:{API_SERVICE_ADDRESS}", "DNS:kubernetes.default.svc")
    add_identity(rig, "kube-apiserver", "/CN=kube-apiserver", *addresses)
    add_identity(rig, "admin", "/O=system:masters/CN=admin")
    for name in ("kube-controller-manager", "kube-scheduler", "kube-proxy"):
        add_identity(rig, name, f"/CN=system:{name}")
    for node in rig.nodes:
        add_node(rig, node)
