"""The docs' examples and links, and that they leave out no reason."""

import re

import pytest
import yaml

from rig.system import BUILD, REPO, run

PAGES = sorted([REPO / "README.md", *REPO.glob("docs/*.md")])
EXAMPLES = REPO / "manifests/examples"


def snippets():
    for page in PAGES:
        for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)):
            yield pytest.param(text, id=f"{page.stem}-{number}")
    for path in sorted(EXAMPLES.glob("providers/*")):
        yield pytest.param(path.read_text(), id=path.name)


@pytest.mark.parametrize("text", snippets())
def test_a_snippet_is_taken_by_what_it_is_for(rig, text, tmp_path):
    first = next(yaml.safe_load_all(text))
    if "job_name" in first:
        (tmp_path / "config").write_text(yaml.dump({"scrape_configs": [first]}))
        run("promtool", "check", "config", "--syntax-only", tmp_path / "config")
    elif first.get("kind") == "AdmissionConfiguration":
        (user,) = first["plugins"][0]["configuration"]["exemptions"]["usernames"]
        run("kubectl", "auth", "can-i", "create", "pods", "--all-namespaces", f"--as={user}")
    elif "kind" in first:
        text = text.replace("namespace: team", "namespace: default")
        run("kubectl", "create", "--dry-run=server", "-f", "-", stdin=text)
    else:
        chart = ("davit", REPO / "manifests/chart", "--kube-version=1.34.0")
        run("helm", "template", *chart, "--values=-", stdin=text)


@pytest.mark.parametrize("folder", [EXAMPLES, EXAMPLES / "virtink"], ids=["davit", "virtink"])
def test_the_examples_render(folder):
    assert "kind: Pod" in run(BUILD / "kubectl-davit", "render", "--emulation", "-f", folder)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
