"""Two real nodes, with Davit installed from crds/ and install.yaml."""

from contextlib import ExitStack, contextmanager

import pytest

from rig import cluster, debian, install, tools
from rig.layout import Rig
from rig.system import run
from support import foreign
from support.api import Api, eventually
from support.objects import VM, new_namespace
from support.plugin import Plugin
from support.volumes import LocalVolumes

RIG = Rig("e2e")


@contextmanager
def inside_new_rig():
    # Inside the rig nothing can be downloaded.
    tools.ensure_package("prometheus")
    tools.unpack_package("podman")
    debian.build()
    cluster.up(RIG)
    try:
        with cluster.inside(RIG):
            foreign.apply_crds()
            install.apply_manifests()
            install.wait_for_controller()
            install.wait_for_agents(RIG)
            yield
    finally:
        cluster.down(RIG)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """The workers of `pytest -n` share one rig, by being started inside it."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(inside_new_rig())


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name != "test_workstation.py")


@pytest.fixture(scope="session")
def rig(request):
    if hasattr(request.config, "workerinput"):
        yield RIG
    else:
        with inside_new_rig():
            yield RIG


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
