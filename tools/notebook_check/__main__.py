"""Runs notebooks unchanged in Holdfast and in ipykernel, and lists each cell that succeeds in
ipykernel but fails in Holdfast, or loses an image or a warning. Exits with 1 if there is one.

Each run has a fresh copy of the notebook's folder, and an empty home. That is no sandbox: the
notebooks' code runs as you.
"""
from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Callable

from . import in_holdfast, in_ipykernel
from .outcome import Outcome, shortfalls
from .setting import Setting

Runner = Callable[[list[str], Setting, Path], list[Outcome]]


def code_cells(notebook: Path) -> list[str]:
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except OSError as error:
        sys.exit(f"can't read {notebook}: {error.strerror}")
    except (ValueError, LookupError, TypeError):
        sys.exit(f"{notebook} is not a notebook of format 4")
    return [text for text in texts if text.strip()]


def run_in_copy(run: Runner, notebook: Path, cells: list[str], setting: Setting) -> list[Outcome]:
    with tempfile.TemporaryDirectory(prefix="notebook-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        shutil.copytree(notebook.parent, scratch / "work", symlinks=True,
                        ignore=lambda folder, names: [each for each in names
                                                      if each in (".git", scratch.name)])
        (scratch / "home").mkdir()
        return run(cells, setting, scratch)


def outcomes_of(notebook: Path, cells: list[str], setting: Setting,
                keep: Path | None) -> tuple[list[Outcome], list[Outcome]]:
    """ipykernel's, then Holdfast's."""
    file = keep and keep / f"{notebook.parent.name}-{notebook.stem}.json"
    inputs = {"python": setting.python, "cells": cells}
    kept = json.loads(file.read_bytes()) if file and file.exists() else {}
    if kept.get("inputs") == inputs:
        reference = [Outcome(**each) for each in kept["ipykernel"]]
    else:
        reference = run_in_copy(in_ipykernel.run, notebook, cells, setting)
    ours = run_in_copy(in_holdfast.run, notebook, cells[:len(reference)], setting)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"inputs": inputs, "ipykernel": list(map(asdict, reference)),
                                    "holdfast": list(map(asdict, ours))}, indent=1))
    return reference, ours


def check(notebook: Path, cells: list[str], setting: Setting, keep: Path | None) -> Counter[str]:
    reference, ours = outcomes_of(notebook.resolve(), cells, setting, keep)
    counts = Counter(notebooks=1)
    for number, (code, expected, outcome) in enumerate(zip(cells, reference, ours), 1):
        if expected.error is None:
            counts.update(cells=1, images=expected.images, warnings=len(expected.warnings))
        if problems := shortfalls(expected, outcome):
            counts.update(differing=1)
            print(f"{notebook}: cell {number} ({code.strip().splitlines()[0][:60]})",
                  *problems, sep="\n    ", flush=True)
    stopped = f"; it did not finish cell {len(reference) + 1}" * (len(reference) < len(cells))
    print(f"{notebook}: {counts['cells']} of {len(cells)} cells succeed in ipykernel{stopped}",
          file=sys.stderr)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/notebooks", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notebooks", nargs="+", type=Path, metavar="NOTEBOOK.ipynb")
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--python", default=sys.executable,
                        help="the interpreter of both kernels, which must have ipykernel")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS",
                        help="a notebook ends at a cell that takes ipykernel longer (default 60)")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="saves all outcomes there, and reuses those of ipykernel")
    given = parser.parse_args()
    if not (python := shutil.which(given.python)):
        parser.error(f"there is no program {given.python}")
    if os.spawnl(os.P_WAIT, python, python, "-c", "import ipykernel"):
        parser.error(f"{python} can't import ipykernel")
    setting = Setting(given.program, os.path.abspath(python), given.timeout)
    cells = {notebook: code_cells(notebook) for notebook in given.notebooks}
    total = sum((check(notebook, cells[notebook], setting, given.keep) for notebook in cells),
                Counter[str]())
    print(f"{total['notebooks']} notebooks: {total['cells']} cells succeed in ipykernel, with "
          f"{total['images']} images and {total['warnings']} warnings. "
          f"{total['differing']} fall short in Holdfast.")
    return 1 if total["differing"] else 0


sys.exit(main())
