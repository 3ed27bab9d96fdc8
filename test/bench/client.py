"""The benchmark's API client. It parses as little as it can, to use little CPU itself."""

import collections
import json
import re
from concurrent.futures import ThreadPoolExecutor

from support.api import KINDS, eventually
from support.connections import Connections

TIMEOUT_SECONDS = 600
WRITE_VERBS = ("POST", "PATCH", "PUT", "DELETE")


def path_of(kind, namespace=None, *rest):
    prefix, plural, _ = KINDS.get(kind) or ("apis/apps/v1", "replicasets", True)
    scope = ["namespaces", namespace] if namespace else []
    return "/".join(["", prefix, *scope, plural, *rest])


def in_parallel(function, items, width=8):
    with ThreadPoolExecutor(width) as pool:
        return list(pool.map(function, items))


class Client:
    """Acts as the admin, or else as the owner of `token`."""

    def __init__(self, rig, token=None):
        self.connections = Connections(rig, TIMEOUT_SECONDS, token)

    def send(self, method, path, body=None):
        response, reply = self.connections.send(method, path, body)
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
            connection = self.connections.new(TIMEOUT_SECONDS)
            connection.request("GET", f"{path_of(kind, namespace)}?watch=true&resourceVersion=0")
            response = connection.getresponse()
            return response.status == 200 and response

        return (json.loads(line)["object"] for line in eventually(accepted))

    def find_metrics(self, pattern):
        return re.findall(pattern, self.send("GET", "/metrics").decode(), re.M)

    def server_cpu_seconds(self):
        return float(self.find_metrics(r"^process_cpu_seconds_total (\S+)")[0])

    def requests(self):
        """Counts the requests that the API server has served so far, by verb and resource."""
        counts = collections.Counter()
        for text, count in self.find_metrics(r"^apiserver_request_total{(.*)} (\S+)"):
            labels = dict(re.findall(r'(\w+)="(.*?)"', text))
            resource = "/".join(filter(None, [labels["resource"], labels["subresource"]]))
            counts[labels["verb"], resource] += int(float(count))
        return counts


def controllers_share(requests, verbs=WRITE_VERBS):
    """Counts the contender's requests. Creations of VMs and ReplicaSets, and pod status
    reports, are the benchmark's own."""
    resources = ("pods", "events", "virtualmachines/status", "replicasets/status")
    identities = requests["PATCH", "virtualmachines"] if "PATCH" in verbs else 0
    return identities + sum(requests[verb, resource] for verb in verbs for resource in resources)
