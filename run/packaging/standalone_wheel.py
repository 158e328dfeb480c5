"""Makes a wheel that needs nothing but Python:  standalone_wheel.py BUILT.whl FOLDER

auditwheel copies in every library but MPI. A process can hold only one MPI, so that comes from PyPI's
`mpich`, which mpi4py's wheel loads too. It has the ABI of Debian's MPICH, under another file name.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DEBIAN_MPI, PYPI_MPI = "libmpich.so.12", "libmpi.so.12"


def output_of(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def is_elf(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(4) == b"\x7fELF"


def link_to_pypi_mpi(file: Path, site_packages: Path) -> None:
    """`mpich` installs into PREFIX/lib, which is two folders above site-packages."""
    if DEBIAN_MPI not in output_of("patchelf", "--print-needed", file):
        return
    steps_up = len(file.relative_to(site_packages).parents) + 1
    paths = [*output_of("patchelf", "--print-rpath", file).split(), "$ORIGIN" + "/.." * steps_up]
    output_of("patchelf", "--replace-needed", DEBIAN_MPI, PYPI_MPI, file)
    output_of("patchelf", "--force-rpath", "--set-rpath", ":".join(paths), file)


def copy_licences(libraries: Path, folder: Path) -> None:
    """Those of the Debian packages that the copied libraries came from."""
    folder.mkdir(parents=True, exist_ok=True)
    for library in libraries.iterdir():
        name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)  # auditwheel adds a hash
        if name.startswith(("libarrow", "libparquet")):  # the build installs Arrow's own
            continue
        package = output_of("dpkg-query", "--search", f"*/{name}").split(":")[0]
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")


def main(built: Path, destination: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        output_of("auditwheel", "repair", built, "--exclude", DEBIAN_MPI, "--wheel-dir", work)
        output_of("wheel", "unpack", *work.glob("*.whl"), "--dest", work / "unpacked")
        [tree] = (work / "unpacked").iterdir()
        for file in filter(is_elf, filter(Path.is_file, tree.rglob("*"))):
            link_to_pypi_mpi(file, tree)
        [information] = tree.glob("*.dist-info")
        copy_licences(tree / "symnmf.libs", information / "licenses")
        metadata = (information / "METADATA").read_text()
        (information / "METADATA").write_text(
            metadata.replace("Requires-Dist:", "Requires-Dist: mpich>=4.2\nRequires-Dist:", 1)
        )
        destination.mkdir(parents=True, exist_ok=True)
        print(output_of("wheel", "pack", tree, "--dest-dir", destination), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
