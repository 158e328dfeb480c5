"""An installed copy, as a program and as a library."""

import subprocess
from pathlib import Path

from support import (
    ROOT,
    launcher,
    program,
)


def test_an_installed_copy_runs_and_serves_as_a_library():
    prefix = Path("installed").resolve()
    subprocess.run(
        ["cmake", "--install", Path(program()).parent, "--prefix", "elsewhere"], check=True
    )
    Path("elsewhere").rename(prefix)
    for arguments in (["cluster", "planted:300", "-o", "out"], ["report", "out"]):
        subprocess.run([prefix / "bin/symnmf", *arguments], check=True)
    subprocess.run(
        ["cmake", "-S", ROOT / "examples", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}"],
        check=True,
    )
    subprocess.run(["cmake", "--build", "example"], check=True)
    lines = sorted(
        subprocess.check_output([*launcher(3), "example/example"], text=True).splitlines()
    )
    assert [line[0] for line in lines] == ["1", "2"] and all(
        float(line.split()[-1]) > 0.95 for line in lines
    )
    assert subprocess.check_output("example/panel", text=True).split() == ["0", "1", "2"] * 4
