"""Starts etcd, the API server, the controller manager and the scheduler."""

import json

from .layout import HUB_ADDRESS, SERVICE_RANGE, Rig
from .system import start, succeeds, wait_for

ETCD_URL = "http://127.0.0.1:2379"
CONTROLLER_USER = "system:serviceaccount:davit-system:davit-controller"

# Tests count the controller's requests in this log.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "users": [CONTROLLER_USER]}],
}


def start_api_server(rig: Rig) -> None:
    policy = rig.state / "audit-policy.json"
    policy.write_text(json.dumps(AUDIT_POLICY))
    start(
        rig.logs / "etcd.log",
        "etcd",
        "--data-dir=/run/etcd",
        f"--listen-client-urls={ETCD_URL}",
        f"--advertise-client-urls={ETCD_URL}",
        "--listen-peer-urls=http://127.0.0.1:2380",
    )
    start(
        rig.logs / "kube-apiserver.log",
        "kube-apiserver",
        f"--etcd-servers={ETCD_URL}",
        f"--advertise-address={HUB_ADDRESS}",
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        f"--tls-cert-file={rig.certificate('kube-apiserver')}",
        f"--tls-private-key-file={rig.key('kube-apiserver')}",
        f"--client-ca-file={rig.ca}",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={rig.key('tokens')}",
        f"--service-account-signing-key-file={rig.key('tokens')}",
        "--kubelet-preferred-address-types=InternalIP",
        f"--kubelet-client-certificate={rig.certificate('admin')}",
        f"--kubelet-client-key={rig.key('admin')}",
        f"--kubelet-certificate-authority={rig.ca}",
        f"--audit-policy-file={policy}",
        f"--audit-log-path={rig.logs / 'audit.log'}",
    )
    wait_for("the API server", lambda: succeeds("kubectl", "get", "--raw=/readyz"), 600)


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
    )
    start_client(rig, "kube-scheduler")
