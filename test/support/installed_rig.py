"""Two real nodes, with Davit installed from crds/ and install.yaml."""

from contextlib import contextmanager

from rig import cluster, debian, install, tools
from rig.layout import Rig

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
            install.apply_manifests()
            install.wait_for_controller()
            install.wait_for_agents(RIG)
            yield
    finally:
        cluster.down(RIG)
