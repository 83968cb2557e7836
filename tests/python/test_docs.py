"""The manual's code runs: a page's blocks in one language, in order, make one program."""

import re
import sys

import pytest
from programs import ROOT, blocks_of, build, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need more than a device, and the tests of their own subject run them.
RUN_ELSEWHERE = {"check.md", "mpi.md", "opengl.md"}
MARKS = {"opencl.md": pytest.mark.opencl}


def programs(language):
    for page in PAGES:
        code = blocks_of(page, language)
        if code and page.name not in RUN_ELSEWHERE:
            yield pytest.param(code, id=page.name, marks=MARKS.get(page.name, ()))


@pytest.mark.parametrize("code", list(programs("python")))
def test_python_runs_and_its_assertions_hold(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.py").write_text(code)
    run(sys.executable, "-m", "wherry", "run", "page.py")


@pytest.mark.parametrize("code", list(programs("c")))
def test_c_prints_what_it_says(code, tmp_path):
    promised = re.findall(r"/\* prints: (.*) \*/", code)
    assert promised
    (tmp_path / "page.c").write_text(code)
    assert run(build(tmp_path / "page.c", tmp_path)).stdout.splitlines() == promised


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
