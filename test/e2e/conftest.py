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


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the workers end together."""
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
def api(rig):
    api = new_namespace(rig)
    yield api
    for kind in (VM, "GPUClaim", "GPUClass"):
        api.delete_all(kind)

    # A guest that is still booting would not answer the power button for seconds.
    api.delete_all("Pod", gracePeriodSeconds=1)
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
