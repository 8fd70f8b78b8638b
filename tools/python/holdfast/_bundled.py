"""Where the installer put the program that came in the same wheel as this package."""
from __future__ import annotations

import csv
import glob
import os
import shutil

# `pip install --target` records this, and then moves the program. The recorded place is outside
# the target, and may be somebody else's.
MOVED_INTO_TARGET = "../../bin/holdfast"


def recorded_places(site: str) -> list[str]:
    places = []
    for record in glob.glob(os.path.join(glob.escape(site), "holdfast-*.dist-info", "RECORD")):
        with open(record, encoding="utf-8", newline="") as rows:
            places += [row[0] for row in csv.reader(rows) if row and row[0].endswith("/holdfast")]
    return places


def bundled_program(name: str) -> str | None:
    """None if the client was installed alone, or the wheel has no program of that name."""
    if name not in ("holdfast", "holdfast-sim"):
        return None
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for place in recorded_places(site):
        path = os.path.join(site, "bin/holdfast" if place == MOVED_INTO_TARGET else place)
        if found := shutil.which(os.path.join(os.path.dirname(os.path.realpath(path)), name)):
            return found
    return None
