"""Builds VMs that boot the small test guest, and talks to that guest."""

import errno
import socket
import urllib.request

from rig.guest import CMDLINE

from .api import eventually
from .objects import VM, pod_name, vm

KERNEL = {"image": "localhost/davit-test-kernel:1", "cmdline": CMDLINE}
DISK_IMAGE = "localhost/davit-test-disk:1"


def guest(name, policy="Always", script=None, image=None, interface=None, instance=None, **spec):
    """Returns a VM that boots `image`, or else the test kernel, and then runs `script`."""
    instance = dict(instance or {})
    volumes = []
    if image:
        volumes.append({"name": "root", "containerDisk": {"image": image}})
    else:
        instance["kernel"] = KERNEL
    if script:
        seed = {"userData": f"#!/bin/sh\n{script}\n", "networkData": "version: 2"}
        volumes.append({"name": "seed", "cloudInit": seed})
    if interface is not None:
        instance["interfaces"] = [{"name": "pod", **interface}]
        spec["networks"] = [{"name": "pod", "pod": {}}]

    instance["disks"] = [{"name": volume["name"]} for volume in volumes]
    return vm(name, policy, instance, volumes=volumes, **spec)


def console(api, name, until="guest: ready"):
    """Returns the current run's console, once it contains `until`."""

    def check():
        text = api.request("GET", api.path("Pod", pod_name(name), "log"), container="launcher")
        assert until in text, text
        return text

    api.wait_status(VM, name, phase="Running")
    return eventually(check)


def fetch(address, path=""):
    with urllib.request.urlopen(f"http://{address}/{path}", timeout=60) as response:
        return response.read().decode().strip()


def talk(address, script):
    """Runs `script` in the shell that listens at (host, port), and returns what it prints."""
    with socket.create_connection(address, timeout=600) as connection:
        connection.sendall(f"exec 2>&1\n{script}\nexit\n".encode())
        return connection.makefile(errors="replace").read().strip()


def ask(api, name, script):
    """Runs `script` in the guest, and returns its output. The VM must be on the pod network."""
    console(api, name)
    address = (api.get(VM, name)["status"]["ip"], 23)

    # A probe that came before the guest had its address has begun an ARP lookup. A connection that
    # joins the lookup after its last request fails with it, although the guest is up by then.
    def attempt():
        try:
            return [talk(address, script)]
        except OSError as error:
            if error.errno != errno.EHOSTUNREACH:
                raise
            raise AssertionError(f"{name} is unreachable") from error

    return eventually(attempt)[0]


def attach(item, name, source, **disk):
    """Adds a volume, and a disk for it."""
    item["spec"]["volumes"].append({"name": name, **source})
    item["spec"]["instance"]["disks"].append({"name": name, **disk})
    return item


def share(item, name, source):
    item["spec"]["volumes"].append({"name": name, **source})
    item["spec"]["instance"].setdefault("fileSystems", []).append({"name": name})
    return item


def last_run(api, name):
    return eventually(lambda: api.get(VM, name)["status"]["lastRun"])
