"""Two real nodes, with Davit installed from crds/ and install.yaml."""

import pytest

from rig import cluster, install, tools
from rig.layout import Rig
from support import foreign
from support.api import eventually
from support.objects import VM, new_namespace
from support.plugin import Plugin
from support.volumes import LocalVolumes


@pytest.fixture(scope="session")
def rig():
    rig = Rig("e2e")
    tools.ensure_package("prometheus")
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
