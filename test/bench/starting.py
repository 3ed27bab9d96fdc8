"""The start of a VM beside that of a plain pod, and a new leader after a crash, on the rig."""

import statistics
import time
from dataclasses import dataclass
from datetime import datetime

from rig import guest as guest_files
from rig import install
from support import guests
from support.api import Api, eventually
from support.installed_rig import RIG
from support.objects import VM, new_namespace, on_node, on_volume, pod, pod_name
from support.pod_processes import kill_program
from support.volumes import NODE, LocalVolumes

from .client import Client

STARTED = "the guest has started"
RELIST_SECONDS = 1  # The kubelet looks at its containers this often.


@dataclass
class Start:
    until_guest: float  # From the apply to the guest's first instruction.
    until_running: float  # From there to the phase Running.


def wait_until_running(changes, name):
    """Returns the time at which a watch has shown the pod or VM as Running."""
    for item in changes:
        if item["metadata"]["name"] == name and item.get("status", {}).get("phase") == "Running":
            return time.time()
    raise AssertionError(f"the watch ended before {name} ran")


def first_instruction(api, name):
    """The launcher logs a line when QEMU reports that the vCPUs run, and the runtime dates it."""
    path = api.path("Pod", pod_name(name), "log")
    log = api.request("GET", path, container="launcher", timestamps="true")
    line = next(line for line in log.splitlines() if STARTED in line)
    return datetime.fromisoformat(line.split()[0]).timestamp()


def time_pod(api, name):
    changes = Client(RIG).watch("Pod", api.namespace)
    began = time.time()
    api.create(pod(name))
    seconds = wait_until_running(changes, name) - began

    api.delete("Pod", name)
    api.wait_gone("Pod", name)
    return seconds


def time_vm(api, item):
    name = item["metadata"]["name"]
    changes = Client(RIG).watch(VM, api.namespace)
    began = time.time()
    api.create(item)
    running = wait_until_running(changes, name)
    started = first_instruction(api, name)

    api.delete(VM, name)
    api.wait_gone("Pod", pod_name(name))
    return Start(started - began, running - started)


def vm_on_image(name):
    """Has a container disk, cloud-init and a bridge. Its guest gets no time to shut down."""
    settings = {"interface": {"bridge": {}}, "terminationGracePeriodSeconds": 0}
    return guests.guest(name, script="true", image=guests.DISK_IMAGE, **settings)


def vm_on_volume(name):
    item = vm_on_image(name)
    item["spec"]["volumes"][0] = {"name": "root", **on_volume("root")}
    return item


def add_root_volume(api):
    folder = LocalVolumes(RIG, api).add_folder("root")
    (folder / "disk.img").write_bytes((guest_files.build() / "disk.raw").read_bytes())
    api.wait_status("PersistentVolumeClaim", "root", phase="Bound")


def median(starts):
    return Start(
        statistics.median(start.until_guest for start in starts),
        statistics.median(start.until_running for start in starts),
    )


def measure_starts(turns):
    """Returns the medians of a plain pod, a VM on a container disk, and a VM on a PVC."""
    api = new_namespace(RIG, NODE)
    add_root_volume(api)
    pods, on_images, on_volumes = [], [], []

    for turn in range(turns):
        # Each deletion ends just after a relist. These pauses spread the starts evenly between two
        # relists, as users' starts are spread.
        pause = RELIST_SECONDS * (turn + 0.5) / turns
        time.sleep(pause)
        pods.append(time_pod(api, f"plain{turn}"))
        time.sleep(pause)
        on_images.append(time_vm(api, vm_on_image(f"image{turn}")))
        time.sleep(pause)
        on_volumes.append(time_vm(api, vm_on_volume(f"volume{turn}")))
    return statistics.median(pods), median(on_images), median(on_volumes)


def lease(system):
    return system.get("Lease", "davit-controller")["spec"]


def time_take_over(system):
    """Kills the leader's process, and returns the time until a new VM's pod is ungated."""
    api = new_namespace(RIG)
    leader = system.get("Pod", lease(system)["holderIdentity"].partition("_")[0])
    (container,) = leader["spec"]["containers"]
    item = vm_on_image("new")
    item["spec"]["nodeSelector"] = on_node("none")
    changes = Client(RIG).watch("Pod", api.namespace)

    began = time.time()
    kill_program(leader, *container["command"], *container["args"])
    # The webhooks' Service may still lead to the dead replica, which refuses the VM.
    eventually(lambda: api.create(item))
    next(each for each in changes if not each["spec"].get("schedulingGates"))
    seconds = time.time() - began

    # The kubelet would restart the same container ever more slowly.
    system.delete("Pod", leader["metadata"]["name"])
    system.wait_gone("Pod", leader["metadata"]["name"])
    install.wait_for_controller()
    return seconds


def measure_take_overs(turns):
    """Returns the median, and the Lease's duration."""
    system = Api(RIG, "davit-system")
    seconds = statistics.median(time_take_over(system) for _ in range(turns))
    return seconds, lease(system)["leaseDurationSeconds"]
