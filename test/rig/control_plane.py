"""Starts etcd, the API server, the controller manager and the scheduler."""

import json
import subprocess

from . import remote
from .layout import HUB_ADDRESS, SERVICE_RANGE, Rig
from .system import run, start, succeeds, wait_for

ETCD_URL = "http://127.0.0.1:2379"
CONTROLLER_USER = "system:serviceaccount:davit-system:davit-controller"

# Tests count the controller's requests in this log.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "Request", "users": [CONTROLLER_USER], "verbs": ["delete"]},
        {"level": "Metadata", "users": [CONTROLLER_USER]},
    ],
}


def start_etcd(rig: Rig) -> None:
    start(
        rig.logs / "etcd.log",
        "etcd",
        "--data-dir=/run/etcd",
        f"--listen-client-urls={ETCD_URL}",
        f"--advertise-client-urls={ETCD_URL}",
        "--listen-peer-urls=http://127.0.0.1:2380",
    )


def start_api_server(rig: Rig) -> "subprocess.Popen[bytes]":
    policy = rig.state / "audit-policy.json"
    policy.write_text(json.dumps(AUDIT_POLICY))
    audit = [f"--audit-policy-file={policy}", f"--audit-log-path={rig.logs / 'audit.log'}"]
    plugins = ["NodeRestriction", "OwnerReferencesPermissionEnforcement"]
    if rig.nodes:
        plugins.append("PodNodeSelector")
    return start(
        rig.logs / "kube-apiserver.log",
        "kube-apiserver",
        f"--etcd-servers={ETCD_URL}",
        f"--advertise-address={HUB_ADDRESS}",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        f"--tls-cert-file={rig.certificate('kube-apiserver')}",
        f"--tls-private-key-file={rig.key('kube-apiserver')}",
        f"--client-ca-file={rig.ca}",
        "--authorization-mode=Node,RBAC",
        f"--enable-admission-plugins={','.join(plugins)}",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={rig.key('tokens')}",
        f"--service-account-signing-key-file={rig.key('tokens')}",
        "--kubelet-preferred-address-types=InternalIP",
        f"--kubelet-client-certificate={rig.certificate('admin')}",
        f"--kubelet-client-key={rig.key('admin')}",
        f"--kubelet-certificate-authority={rig.ca}",
        *([] if rig.bare else audit),
    )


def wait_for_api_server() -> None:
    wait_for("the API server", lambda: succeeds("kubectl", "get", "--raw=/readyz"), 600)


class ApiServer:
    """It lives in the hub, where `remote.call` reaches it."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        start_etcd(rig)
        self.process = start_api_server(rig)
        wait_for_api_server()

    def restart(self) -> None:
        self.process.kill()
        self.process.wait()
        self.process = start_api_server(self.rig)


def restart_api_server(rig: Rig) -> None:
    """Its watch caches start afresh, so every client has to list again."""
    remote.call(rig, "hub", "restart")
    wait_for_api_server()


def compact(revision: str) -> None:
    """Makes etcd forget its history."""
    request = json.dumps({"revision": revision, "physical": True})
    run("curl", "--fail", "--noproxy", "*", "--data", request, f"{ETCD_URL}/v3/kv/compaction")


def start_client(rig: Rig, program: str, *flags: str) -> None:
    start(
        rig.logs / f"{program}.log",
        program,
        f"--kubeconfig={rig.kubeconfig(program)}",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
        "--kube-api-burst=500",
        *flags,
    )


def start_controllers(rig: Rig) -> None:
    # With no kubelets, tests make Node objects, which must not be declared dead.
    controllers = "*" if rig.nodes else "*,-node-lifecycle-controller"
    start_client(
        rig,
        "kube-controller-manager",
        f"--controllers={controllers}",
        "--use-service-account-credentials",
        f"--service-account-private-key-file={rig.key('tokens')}",
        f"--root-ca-file={rig.ca}",
        "--flex-volume-plugin-dir=/run/flex",
        "--pvclaimbinder-sync-period=1s",
    )
    start_client(rig, "kube-scheduler")
