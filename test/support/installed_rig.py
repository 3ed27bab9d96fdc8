"""Two real nodes, with Davit installed from crds/ and install.yaml."""

from contextlib import contextmanager

from rig import cluster, debian, install, tools
from rig.layout import Rig
from rig.system import run

from . import foreign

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

            # Tests break node2 while others need the controller.
            run("kubectl", "cordon", "node2")
            install.apply_manifests()
            install.wait_for_controller()
            run("kubectl", "uncordon", "node2")
            install.wait_for_agents(RIG)
            yield
    finally:
        cluster.down(RIG)
