"""Packs the programs of one folder into a wheel in another, and prints the wheel's path."""
from __future__ import annotations

import platform
import sys
import tomllib
from pathlib import Path
from typing import Any

from . import WheelError
from .archive import write_wheel
from .elf import Elf
from .libraries import licences, loaded_by

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ("holdfast", "holdfast-sim")
OLDEST_GLIBC = (2, 34)


def read_files(folder: Path, *patterns: str) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes()
            for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()}


def under(folder: str, files: dict[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": data for name, data in files.items()}


def contents(binaries: dict[str, Elf]) -> dict[str, bytes]:
    return {name: bytes(binary.data) for name, binary in binaries.items()}


def metadata(project: dict[str, Any]) -> bytes:
    fields = [("Metadata-Version", "2.1"), ("Name", project["name"]),
              ("Version", project["version"]), ("Summary", project["description"]),
              ("Requires-Python", project["requires-python"]),
              *(("Classifier", classifier) for classifier in project["classifiers"]),
              ("Description-Content-Type", "text/markdown")]
    head = "".join(f"{name}: {value}\n" for name, value in fields)
    return f"{head}\n".encode() + (ROOT / "README.md").read_bytes()


def build(built: Path, destination: Path) -> Path:
    programs = {name: Elf((built / name).read_bytes()) for name in PROGRAMS}
    paths = loaded_by(built / name for name in PROGRAMS)
    libraries = {name: Elf(path.read_bytes()) for name, path in paths.items()}
    supplied = set.intersection(*(program.exports() for program in programs.values()))
    unversioned = {name: library.drop_needs_above(OLDEST_GLIBC, supplied)
                   for name, library in libraries.items()}
    # On a newer system than Debian 12 some needs may remain, and the tag has to say so.
    major, minor = max(OLDEST_GLIBC,
                       *(binary.glibc_needed() for binary in (programs | libraries).values()))

    project = tomllib.loads((ROOT / "tools/python/pyproject.toml").read_text())["project"]
    release = f"{project['name']}-{project['version']}"
    prefix = f"{release}.data/data"
    return write_wheel(
        destination, release, f"py3-none-manylinux_{major}_{minor}_{platform.machine()}", {
            **read_files(ROOT / "tools/python", "holdfast/**/*.py", "holdfast/py.typed"),
            **under(f"{release}.data/scripts", contents(programs)),
            # Not in lib/, which `pip install --target` leaves out.
            **under(f"{prefix}/libexec/holdfast", contents(libraries)),
            **under(f"{prefix}/share/holdfast", read_files(ROOT, "scenarios/**/*")),
            **under(f"{prefix}/share/doc/holdfast", read_files(ROOT, "README.md", "docs/*")),
            **under(f"{release}.dist-info/licenses", licences(paths, unversioned)),
            f"{release}.dist-info/METADATA": metadata(project)})


if __name__ == "__main__":
    try:
        print(build(Path(sys.argv[1]), Path(sys.argv[2])))
    except (WheelError, OSError) as error:
        sys.exit(f"holdfast: no wheel was made: {error}")
