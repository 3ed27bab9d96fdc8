"""What the tests on real nodes share."""

import os

import pytest

from rig import install
from rig.system import run
from support.api import Api, eventually
from support.installed_rig import RIG, inside_new_rig
from support.objects import VM, new_namespace
from support.plugin import Plugin
from support.volumes import LocalVolumes


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all that need node2. Long work goes first, so the workers end together."""
    for item in items:
        if item.get_closest_marker("node2"):
            item.add_marker(pytest.mark.xdist_group("node2"))
    items.sort(key=lambda item: item.path.name != "test_workstation.py")


@pytest.fixture(scope="session")
def rig(request):
    """The one that pytest was started inside, or else a new one."""
    if os.environ.get("KUBECONFIG") == str(RIG.kubeconfig()):
        yield RIG
    else:
        assert not hasattr(request.config, "workerinput"), "for several at a time: make test-e2e"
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
def api(rig, request):
    """An unmarked test's pods stay on node1, and it leaves the classes to whoever has node2."""
    has_node2 = any(request.node.get_closest_marker(name) for name in ("node2", "alone"))
    api = new_namespace(rig, None if has_node2 else "node1")
    yield api
    kinds = [VM, "GPUClaim", "GPUClass"] if has_node2 else [VM]
    for kind in kinds:
        api.delete_all(kind)

    # A guest that is still booting would not answer the power button for seconds.
    api.delete_all("Pod", gracePeriodSeconds=1)
    eventually(lambda: not any(api.list(kind) for kind in ["Pod", *kinds]))


@pytest.fixture
def controllers_on_node1(rig):
    """For tests that break node2. A new rig has them there, but `alone` tests spread them."""
    system = Api(rig, "davit-system")
    if not system.list("Pod", fieldSelector="spec.nodeName=node2"):
        return

    run("kubectl", "cordon", "node2")
    system.delete_all("Pod", fieldSelector="spec.nodeName=node2")
    eventually(lambda: not system.list("Pod", fieldSelector="spec.nodeName=node2"))
    install.wait_for_controller()
    run("kubectl", "uncordon", "node2")
