"""Records every change to a namespace's pods, VMs and claims, in the order that etcd saw them."""

import http.client
import json
import socket
import threading
import time
from contextlib import suppress

from .api import eventually, uid
from .objects import VM

WATCHED = ("Pod", VM, "GPUClaim")


def version(item):
    return int(item["metadata"]["resourceVersion"])


class History:
    def __init__(self, api):
        self.api = api
        self.events = {}  # By resourceVersion: one etcd numbers the writes of all kinds.
        self.is_open = True
        self.connections = {}
        for kind in WATCHED:
            start = version(api.request("GET", api.path(kind)))
            threading.Thread(target=self.follow, args=(kind, start), daemon=True).start()

    def read_from(self, kind, position):
        connection = self.api.connections.new()
        self.connections[kind] = connection
        connection.request("GET", f"{self.api.path(kind)}?watch=true&resourceVersion={position}")
        return map(json.loads, connection.getresponse())

    def relist(self, kind):
        """Records the objects as they are now, after the API server has lost its history."""
        page = self.api.request("GET", self.api.path(kind))
        for item in page["items"]:
            self.events.setdefault(version(item), ("MODIFIED", {**item, "kind": kind}))
        return version(page)

    def follow(self, kind, position):
        while self.is_open:
            with suppress(OSError, ValueError, AssertionError, http.client.HTTPException):
                for event in self.read_from(kind, position):
                    if event.get("type", "ERROR") == "ERROR":
                        position = self.relist(kind)
                        break
                    position = version(event["object"])
                    self.events[position] = (event["type"], event["object"])
            time.sleep(0.1)

    def so_far(self):
        """Returns the events as (type, object), oldest first."""
        events = self.events.copy()
        return [events[number] for number in sorted(events)]

    def is_complete(self):
        """Asserts that the events lead to the objects that exist now, deletions included."""
        present = {uid(item): version(item) for kind in WATCHED for item in self.api.list(kind)}
        replayed = {}
        for change, item in self.so_far():
            replayed[uid(item)] = version(item)
            if change == "DELETED":
                del replayed[uid(item)]
        assert replayed == present, "the history lacks events"
        return True

    def close(self):
        """Stops recording once the history is complete, and returns it."""
        eventually(self.is_complete)
        self.is_open = False
        for connection in self.connections.values():
            with suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)
        return self.so_far()
