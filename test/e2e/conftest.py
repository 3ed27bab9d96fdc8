"""Two real nodes, with Davit installed from crds/ and install.yaml."""

import pytest

from rig import cluster, debian, install, tools
from rig.layout import Rig
from rig.system import run
from support import foreign
from support.api import Api, eventually
from support.objects import VM, new_namespace
from support.plugin import Plugin
from support.volumes import LocalVolumes


@pytest.fixture(scope="session")
def rig():
    rig = Rig("e2e")

    # Inside the rig nothing can be downloaded.
    tools.ensure_package("prometheus")
    tools.unpack_package("podman")
    debian.build()
    cluster.up(rig)
    try:
        with cluster.inside(rig):
            foreign.apply_crds()
            install.apply_manifests()
            install.wait_for_controller()
            install.wait_for_agents(rig)
            yield rig
    finally:
        cluster.down(rig)


@pytest.fixture
def davit(api):
    return Plugin(api.namespace)


@pytest.fixture
def volumes(rig, api):
    volumes = LocalVolumes(rig, api)
    yield volumes
    volumes.remove()


@pytest.fixture
def api(rig):
    api = new_namespace(rig)
    yield api
    for kind in (VM, "GPUClaim", "GPUClass", "Pod"):
        api.delete_all(kind)
    eventually(lambda: not api.list("Pod") and not api.list("GPUClass"))


@pytest.fixture
def controllers_on_node1(rig):
    """For tests that break node2."""
    system = Api(rig, "davit-system")
    run("kubectl", "cordon", "node2")
    system.delete_all("Pod", fieldSelector="spec.nodeName=node2")
    eventually(lambda: not system.list("Pod", fieldSelector="spec.nodeName=node2"))
    install.wait_for_controller()
    run("kubectl", "uncordon", "node2")
