"""The libraries that the programs load, and the licences of all that went into them."""
from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from . import WheelError

GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread)|ld-linux[\w-]*)\.so\.\d+")
# These are compiled into the programs, so the loader does not name them.
HEADER_PACKAGES = ("libasio-dev", "libcli11-dev", "nlohmann-json3-dev")
COMMON_LICENCES = Path("/usr/share/common-licenses")


def output_of(*argv: str | Path) -> str:
    # The caller's LD_LIBRARY_PATH and language would change the answers.
    return subprocess.run(argv, env={"PATH": os.environ["PATH"]}, text=True,
                          capture_output=True).stdout


def loaded_by(programs: Iterable[Path]) -> dict[str, Path]:
    """All but glibc's own, by the names under which they are asked for."""
    listing = output_of("ldd", *programs)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise WheelError(f"the programs need {missing[0]}, which is not installed")
    return {name: Path(path).resolve()
            for name, path in sorted(re.findall(r"(\S+) => (/.*) \(0x", listing))
            if not GLIBC.fullmatch(Path(name).name)}


def package_of(library: Path) -> str:
    if not shutil.which("dpkg-query"):
        raise WheelError("the libraries' licences are found through dpkg, which this system lacks")
    # With a merged /usr, dpkg may know a file by either path.
    found = output_of("dpkg-query", "--search", library, str(library).removeprefix("/usr"))
    if not (owner := re.search(r"^([\w.+-]+)(:\w+)?: /", found, re.MULTILINE)):
        raise WheelError(f"no package owns {library}, so its licence is not known")
    return owner[1]


def source_of(package: str) -> str:
    return output_of("dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}\n",
                     package).partition("\n")[0]


def copyright_of(package: str) -> bytes:
    path = Path("/usr/share/doc", package, "copyright")
    if not path.exists():
        raise WheelError(f"the licence of {package} is missing: there is no {path}")
    return path.read_bytes()


def licences(libraries: dict[str, Path], unversioned: dict[str, list[str]]) -> dict[str, bytes]:
    """Each package's terms, the texts that they refer to, and a notice of what is whose."""
    packages = {name: package_of(path) for name, path in libraries.items()}
    packages |= {f"The headers of {package}": package for package in HEADER_PACKAGES}
    files = {}
    notice = "The programs use these works. Each comes from the Debian source package named.\n\n"
    for work, package in packages.items():
        source = source_of(package)
        terms = f"{source.partition(' ')[0]}.copyright"
        files[terms] = copyright_of(package)
        notice += f"{work}: {source}; see {terms}\n"
        if symbols := unversioned.get(work):
            notice += f"    Changed to ask for no glibc version of {', '.join(symbols)}.\n"
    referred_to = re.findall(rb"common-licenses/([\w.-]*\w)", b"\n".join(files.values()))
    for name in map(bytes.decode, referred_to):
        if (COMMON_LICENCES / name).exists():
            files[f"common-licenses/{name}"] = (COMMON_LICENCES / name).read_bytes()
    return {"NOTICE": notice.encode(), **files}
