"""What a VM needs beside GPUs: volumes and network attachments."""

import json

import pytest

from support.api import eventually
from support.objects import VM, gpu_class, local_volume, on_volume, vm, volume_claim

GPU = "nvidia.com/TEST"


@pytest.fixture(autouse=True)
def node(kubelets):
    kubelets.add_node("one", {GPU: "1"})


def with_disk(name, **disk):
    instance = {"disks": [{"name": "data", **disk}]}
    return vm(name, instance=instance, volumes=[{"name": "data", **on_volume("data")}])


def provide_volume(api):
    api.create(local_volume(api.namespace, "data", "one"))
    api.create(volume_claim("data"))


def test_readers_share_a_volume_and_a_writer_waits_for_them(api, controller, kubelets):
    api.create(with_disk("a", readOnly=True))
    assert '"data"' in api.wait_reason(VM, "a", "VolumeNotFound")
    provide_volume(api)
    api.create(with_disk("b", readOnly=True))
    kubelets.boot("a")
    kubelets.boot("b")

    api.create(with_disk("writer"))
    for reader in "ab":
        eventually(lambda: f'"{reader}"' in api.wait_reason(VM, "writer", "VolumeInUse"))
        api.set_policy(reader, "Halted")
        kubelets.shut_down(reader)
    kubelets.wait_scheduled("writer")


def test_of_many_writers_that_start_at_once_one_gets_the_volume(api, controllers):
    provide_volume(api)
    names = [f"w{number}" for number in range(8)]
    for name in names:
        api.create(with_disk(name))
    controllers.start()

    def settled():
        ungated = [pod for pod in api.list("Pod") if not pod["spec"].get("schedulingGates")]
        if len(ungated) > 1:
            pytest.fail("two pods may write one disk")
        return ungated and json.dumps(api.list(VM)).count('"VolumeInUse"') >= len(names) - 1

    eventually(settled)
    controllers.wait_until_idle()
    assert settled()


def test_a_gpu_named_by_a_network_attachment_takes_a_slot(api, controller, kubelets):
    api.create(gpu_class("test", GPU))
    api.wait_status("GPUClass", "test", free=1)
    networks = [{"name": "n", "multus": {"networkName": "sly"}}]
    api.create(vm("a", instance={"interfaces": [{"name": "n"}]}, networks=networks))
    api.wait_reason(VM, "a", "NetworkNotFound")

    metadata = {"name": "sly", "annotations": {"k8s.v1.cni.cncf.io/resourceName": GPU}}
    api.create({"kind": "NetworkAttachmentDefinition", "metadata": metadata})
    limits = kubelets.wait_scheduled("a")["spec"]["containers"][0]["resources"]["limits"]
    assert (limits[GPU], limits["gpuclass.davit.dev/test"]) == ("1", "1")
