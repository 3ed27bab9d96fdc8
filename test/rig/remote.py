"""Calls the methods of an object that lives inside a node's namespaces, or the hub's."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from .layout import Rig
from .system import RigError


@contextmanager
def address_of(rig: Rig, node: str) -> Iterator[str]:
    """Yields the socket's path by way of /proc, since the checkout's path may be too long."""
    folder = os.open(rig.state / node, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/control.sock"
    finally:
        os.close(folder)


def answer(target: object, request: str) -> str:
    method, arguments, options = json.loads(request)
    try:
        return json.dumps({"result": getattr(target, method)(*arguments, **options)})
    except (RigError, OSError) as error:
        return json.dumps({"error": str(error)})


def serve(rig: Rig, node: str, target: object) -> None:
    listener = socket.socket(socket.AF_UNIX)
    with address_of(rig, node) as address:
        listener.bind(address)
    listener.listen()
    while True:
        with listener.accept()[0] as connection, connection.makefile() as requests:
            connection.sendall(answer(target, requests.readline()).encode())


def call(rig: Rig, node: str, method: str, *arguments: str, **options: object) -> object:
    with socket.socket(socket.AF_UNIX) as connection, address_of(rig, node) as address:
        connection.settimeout(300)
        connection.connect(address)
        connection.sendall(json.dumps([method, arguments, options]).encode() + b"\n")
        reply = json.load(connection.makefile())
    if "error" in reply:
        raise RigError(reply["error"])
    return reply["result"]
