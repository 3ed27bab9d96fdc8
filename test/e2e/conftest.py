"""Two real nodes, with Davit installed from crds/ and install.yaml."""

import pytest

from rig import cluster, install, tools
from rig.layout import Rig
from support.api import eventually
from support.objects import VM, new_namespace


@pytest.fixture(scope="session")
def rig():
    rig = Rig("e2e")
    tools.ensure_package("prometheus")
    cluster.up(rig)
    try:
        with cluster.inside(rig):
            install.apply_manifests()
            install.wait_for_controller()
            yield rig
    finally:
        cluster.down(rig)


@pytest.fixture
def api(rig):
    api = new_namespace(rig)
    yield api
    for kind in (VM, "GPUClaim", "GPUClass", "Pod"):
        api.delete_all(kind)
    eventually(lambda: not api.list("Pod") and not api.list("GPUClass"))
