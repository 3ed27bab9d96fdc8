"""What a new user does with the files of `make dist`, outside the checkout and without its git
history. The commands are those of the README and docs/install.md. Only the downloads are shared."""

import os
import subprocess

import pytest
import yaml

from rig.system import BUILD, CACHE, REPO, run, wait_for

VERSION = yaml.safe_load((REPO / "manifests/chart/Chart.yaml").read_text())["appVersion"]
ARCHIVE = BUILD / f"dist/davit-{VERSION}-source.tar.gz"
CHART = BUILD / f"dist/davit-{VERSION}.tgz"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class User:
    """Runs commands in the unpacked archive, with nothing of the checkout on the PATH."""

    def __init__(self, home):
        self.source = home / f"davit-{VERSION}"
        self.programs = home / "bin"
        self.environment = {**os.environ, "PATH": f"{self.programs}:{SYSTEM_PATH}"}

    def attempt(self, *command):
        return subprocess.run(
            command, cwd=self.source, env=self.environment, capture_output=True, text=True
        )

    def run(self, *command):
        result = self.attempt(*command)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr
        return result.stdout

    def on_cluster(self, script):
        """`script` finds the packaged chart in $1."""
        shell = ("bash", "-euo", "pipefail", "-c", script, "bash", CHART)
        return self.run("test/rig/rig", "shell", *shell)

    def status_of(self, vm):
        columns = self.on_cluster(f"kubectl get vm {vm} --no-headers").split()
        return columns[1]


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    run("make", "--directory", REPO, "dist")
    home = tmp_path_factory.mktemp("user") / "My Downloads"
    home.mkdir()
    run("tar", "--extract", "--file", ARCHIVE, "--directory", home)
    return User(home)


@pytest.fixture(scope="module")
def demo_output(user):
    (user.source / ".cache").symlink_to(CACHE)
    try:
        yield user.run("make", "demo")
    finally:
        user.run("make", "down")
    assert "is not running" in user.attempt("test/rig/rig", "kubectl", "get", "vm").stderr


def test_a_clone_has_the_same_files_as_the_archive(user, tmp_path):
    run("git", "clone", f"file://{REPO}", tmp_path / "clone")
    run("diff", "--recursive", "--exclude=.git", user.source, tmp_path / "clone")


def test_the_archive_makes_no_release_of_a_repository_around_it(user):
    run("git", "init", user.source.parent)
    result = user.attempt("make", "dist")
    run("rm", "--recursive", user.source.parent / ".git")
    assert result.returncode != 0 and "this folder is not one" in result.stderr


def test_the_demo_runs(user, demo_output):
    assert "emulated GPU at" in demo_output
    assert (user.status_of("demo"), user.status_of("rival")) == ("Running", "WaitingForGPU")


def test_the_plugin_works_wherever_it_is_copied(user, demo_output):
    user.programs.mkdir()
    user.run("cp", "-P", "build/kubectl-davit", "build/kubectl_complete-davit", user.programs)
    assert user.run("kubectl-davit", "version").strip() == VERSION
    assert "doctor" in user.run("kubectl_complete-davit", "doc")


def test_the_packaged_chart_installs_all_of_davit(user, demo_output):
    """Keep this test last: it replaces the demo's installation."""
    user.on_cluster(
        """
        kubectl delete davit --all --all-namespaces
        kubectl delete -f manifests/install.yaml
        kubectl davit cleanup --wait=false
        kubectl delete -f crds/
        """
    )
    notes = user.on_cluster(
        """
        helm install davit "$1" --namespace davit-system --create-namespace --wait \\
            --set emulation=true
        """
    )
    assert "helm show crds" in notes

    applied = user.on_cluster('helm show crds "$1" | kubectl apply -f - --output=name')
    assert applied == user.on_cluster("kubectl get -f crds/ --output=name")

    def doctor_is_content():
        report = user.on_cluster("kubectl davit doctor || true")
        return "FAILED" not in report and report

    report = wait_for("the doctor to find no fault", doctor_is_content)
    for crd in applied.split():
        assert f"{crd.partition('/')[2]} has the fields that the controller knows" in report
    user.on_cluster("kubectl davit doctor --boot --node node1")
