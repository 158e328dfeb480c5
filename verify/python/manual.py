"""Runs the code blocks of a page of the manual in order, in the current folder:

    manual.py PAGE [--without WORD]

In a `console` block, each line after a command must be in its output, with ... for any text. A block
that needs more than this machine stands under a comment such as <!-- needs a GPU -->.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^(?:<!-- (.*) -->\n)?```(\w*)\n((?:.*\n)*?)```$", re.MULTILINE)
# `make test-wheel` covers the blocks that install.
EXCUSES = ("needs a GPU", "needs a cluster", "installs")


def shell(commands):
    done = subprocess.run(
        ["bash", "-ec", commands],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}"
    return done.stdout


def run_session(text):
    for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = step.splitlines()
        output = shell(command)
        for line in expected:
            pattern = ".*".join(map(re.escape, line.strip().split("...")))
            assert re.search(pattern, output), f"{command}\ndid not print\n{line}\nbut\n{output}"


def run_python(text, names):
    if "mpi4py" not in text:
        return exec(text, names)
    Path("script.py").write_text(text)
    return shell(f"mpiexec -n 2 {sys.executable} script.py")


def run_page(page, without=None):
    """Returns how many blocks ran."""
    names, ran = {}, 0
    for excuse, language, text in BLOCK.findall(Path(page).read_text()):
        assert not excuse or excuse in EXCUSES, excuse
        if excuse or (without and without in text):
            continue
        if language in ("cpp", "cmake"):  # the commands that follow build them
            os.makedirs("app", exist_ok=True)
            Path("app", "main.cpp" if language == "cpp" else "CMakeLists.txt").write_text(text)
        elif language == "python":
            run_python(text, names)
        else:
            {"sh": shell, "console": run_session}[language](text)
        ran += 1
    return ran


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        count = run_page(sys.argv[1], *sys.argv[3:])
    print(count, "blocks of", sys.argv[1], "ran")
