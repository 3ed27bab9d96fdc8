"""The programs, the chart and the images in the manifests have one version."""

import re

import pytest
import yaml

from rig import release
from rig.system import BUILD, REPO, run

CHART = yaml.safe_load((REPO / "manifests/chart/Chart.yaml").read_text())


@pytest.mark.parametrize(
    "command",
    [
        "davit-controller --version",
        "davit-launcher --version",
        "davit-node --version",
        "kubectl-davit version",
    ],
)
def test_a_program_has_the_charts_version(command):
    program, argument = command.split()
    assert run(BUILD / program, argument).strip() == CHART["appVersion"] == CHART["version"]


def test_the_manifests_name_the_images_of_that_version():
    manifests = (REPO / "manifests/install.yaml").read_text()
    images = dict(re.findall(r"localhost/davit-(\w+):([\w.-]+)", manifests))
    assert images == dict.fromkeys(("controller", "launcher", "node"), CHART["appVersion"])


def test_the_page_on_installation_names_the_files_and_images_of_that_version():
    page = (REPO / "docs/install.md").read_text()
    versions = re.findall(r"(?:davit-|:)(\d+\.\d+\.\d+)", page)
    assert set(versions) == {CHART["appVersion"]}


def test_the_images_do_not_take_the_first_releases_tag():
    """Nodes would keep the images that they have, and an upgrade would replace no program."""
    assert CHART["appVersion"] != release.VERSION
