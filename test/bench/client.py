"""A client that keeps its connections, so that the load costs little beside what it measures."""

import collections
import http.client
import json
import re
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from rig.layout import API_PORT, HUB_ADDRESS
from support.api import KINDS, eventually

KEEP_IDLE_SECONDS = 30  # The API server closes a connection after 90.
WRITE_VERBS = ("POST", "PATCH", "PUT", "DELETE")


def path_of(kind, namespace=None, *rest):
    prefix, plural, _ = KINDS.get(kind) or ("apis/apps/v1", "replicasets", True)
    scope = ["namespaces", namespace] if namespace else []
    return "/".join(["", prefix, *scope, plural, *rest])


def in_parallel(function, items, width=8):
    with ThreadPoolExecutor(width) as pool:
        return list(pool.map(function, items))


class Client:
    """The admin, unless it has a token. Each thread has a connection of its own."""

    def __init__(self, rig, token=None):
        self.local = threading.local()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.tls = ssl.create_default_context(cafile=rig.ca)
        if not token:
            self.tls.load_cert_chain(rig.certificate("admin"), rig.key("admin"))

    def connect(self):
        return http.client.HTTPSConnection(HUB_ADDRESS, API_PORT, context=self.tls, timeout=600)

    def forget_connections(self):
        self.local = threading.local()

    def send(self, method, path, body=None):
        if time.monotonic() > getattr(self.local, "stale_at", 0):
            self.local.connection = self.connect()
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        text = body and json.dumps(body).encode()
        self.local.connection.request(method, path, text, {**self.headers, "Content-Type": kind})
        response = self.local.connection.getresponse()
        reply = response.read()
        self.local.stale_at = time.monotonic() + KEEP_IDLE_SECONDS
        assert response.status < 300, reply
        return reply

    def create(self, item, namespace=None):
        version = path_of(item["kind"]).split("/", 2)[2].rpartition("/")[0]
        return self.send("POST", path_of(item["kind"], namespace), {"apiVersion": version, **item})

    def count(self, kind):
        page = json.loads(self.send("GET", f"{path_of(kind)}?limit=1"))
        return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)

    def pages(self, kind):
        """Yields a paged list, unparsed."""
        more = ""
        while more is not None:
            page = self.send("GET", f"{path_of(kind)}?limit=500&continue={more}")
            token = re.search(rb'"continue":"([^"]+)"', page[:2000] + page[-2000:])
            more = token and token[1].decode()
            yield page

    def watch(self, kind, namespace):
        """Returns the objects as they change, from now on."""

        def accepted():
            connection = self.connect()
            connection.request("GET", f"{path_of(kind, namespace)}?watch=true&resourceVersion=0")
            response = connection.getresponse()
            return response.status == 200 and response

        return (json.loads(line)["object"] for line in eventually(accepted))

    def find_metrics(self, pattern):
        return re.findall(pattern, self.send("GET", "/metrics").decode(), re.M)

    def server_cpu_seconds(self):
        return float(self.find_metrics(r"^process_cpu_seconds_total (\S+)")[0])

    def requests(self):
        """What the API server has served so far, by verb and resource."""
        counts = collections.Counter()
        for text, count in self.find_metrics(r"^apiserver_request_total{(.*)} (\S+)"):
            labels = dict(re.findall(r'(\w+)="(.*?)"', text))
            resource = "/".join(filter(None, [labels["resource"], labels["subresource"]]))
            counts[labels["verb"], resource] += int(float(count))
        return counts


def controllers_share(requests, verbs=WRITE_VERBS):
    """The benchmark itself creates the VMs and ReplicaSets, and reports for the kubelet."""
    resources = ("pods", "events", "virtualmachines/status", "replicasets/status")
    return sum(requests[verb, resource] for verb in verbs for resource in resources)
