"""What pip and uv call to install Holdfast from its source. It runs on their Python, from 3.8."""
from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[1]
CLIENT_ALONE = "The Python client alone needs no build: install the subdirectory tools/python."


class UnsupportedOperation(Exception):
    """Installers know this class by its name."""


def output_of(*argv: str | Path) -> str:
    done = subprocess.run(argv, stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(f"holdfast: {argv[0]} failed; its output is above")
    return os.fsdecode(done.stdout).rstrip("\n")


def check_packages() -> None:
    """`tools/wheel` would install them, but nobody expects pip to change the system."""
    if not shutil.which("dpkg-query"):
        sys.exit("holdfast: the wheel is built on Debian, and this system has no dpkg. Install a "
                 f"wheel that was built there, or use CMake (docs/install.md). {CLIENT_ALONE}")
    if missing := output_of(TOOLS / "packages", "--missing", "build").split():
        sys.exit("holdfast: the build needs packages that are missing. As root, run:\n"
                 f"  apt-get install {' '.join(missing)}\n{CLIENT_ALONE}")


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    check_packages()
    return Path(output_of(TOOLS / "wheel", os.path.abspath(wheel_directory))).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Holdfast has no source archive: build its wheel from a clone")
