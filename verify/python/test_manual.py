"""Every command and code block of the README and the manual, and every link between its pages."""

import os
import re
import sys
from pathlib import Path

import pytest
from manual import BLOCK, run_page, run_session, shell

from harness import ROOT, launcher, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_BLOCKS = [p for p in PAGES if any(not found[0] for found in BLOCK.findall(p.read_text()))]


@pytest.fixture
def checkout(monkeypatch):
    """This folder looks like the checkout, and the commands are those under test."""
    for folder in ("inputs", "run", "examples"):
        Path(folder).symlink_to(ROOT / folder)
    commands = Path("bin").absolute()
    commands.mkdir()
    targets = {
        "symnmf": program(),
        "mpiexec": " ".join(launcher(1)[:-2]),
        "python3": sys.executable,
    }
    for name, target in targets.items():
        (commands / name).write_text(f'#!/bin/sh\nexec {target} "$@"\n')
        (commands / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{commands}:{os.environ['PATH']}")
    monkeypatch.setenv("SYMNMF_EVEN_SHARDS", "0")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", WITH_BLOCKS, ids=lambda page: page.name)
def test_the_blocks_of_each_page_run(page, checkout, monkeypatch):
    if "```cpp" in page.read_text():
        monkeypatch.setenv("PREFIX", str(Path("installed").absolute()))
        shell(f'cmake --install {Path(program()).parent} --prefix "$PREFIX"')
    assert run_page(page) > 0


def test_a_wrong_output_or_a_failing_command_is_caught():
    run_session("$ echo 4 clusters in 3 s\n4 clusters in ...\n")
    for session in ("$ echo 4 clusters\n5 clusters\n", "$ false\n"):
        with pytest.raises(AssertionError):
            run_session(session)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in anchors, f"{target}#{anchor}"
