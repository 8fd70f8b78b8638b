"""Saves a kernel's variables, restores them in another, and compares the two. Each object is kept,
listed as lost, or different. Exits with 1 if one is different.

The code of the cases and the notebooks runs as you, and some of it tries to download data.
"""
from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

from . import classes, notebooks
from .pair import Setting


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/fidelity", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notebooks", nargs="*", type=Path, metavar="NOTEBOOK.ipynb",
                        help="is resumed halfway")
    parser.add_argument("--classes", type=Path, metavar="FILE",
                        help="kishu/coverage/coverage_test_cases.py from illinoisdata/kishu")
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--python", default=sys.executable, help="the kernels' interpreter")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS",
                        help="for each cell (default 60)")
    given = parser.parse_args()
    if not (python := shutil.which(given.python)):
        parser.error(f"there is no program {given.python}")
    if not (files := [*given.notebooks, *filter(None, [given.classes])]):
        parser.error("give --classes or a notebook")
    for file in files:
        if not file.is_file():
            parser.error(f"there is no file {file}")
    setting = Setting(given.program, os.path.abspath(python), given.timeout)
    totals = {}
    if given.classes:
        totals["Classes"] = classes.check(given.classes, setting)
    if given.notebooks:
        totals["Names in notebooks"] = sum(
            (notebooks.check(each.resolve(), setting) for each in given.notebooks), Counter[str]())
    for title, counts in totals.items():
        figures = {"kept": 0, "listed": 0, "different": 0, **counts}
        print(f"{title}:", ", ".join(f"{count} {label}" for label, count in figures.items()))
    return int(any(counts["different"] for counts in totals.values()))


sys.exit(main())
