"""Rows, their verdicts, and the table."""
from __future__ import annotations

import json
import os
import platform
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from .setting import Skipped


@dataclass(frozen=True)
class Target:
    """A bound on the ratio to the peer; without a peer or with `on_figure`, on the figure."""
    limit: float
    strict: bool = False
    on_figure: bool = False


@dataclass(frozen=True)
class Row:
    what: str
    # `s` for seconds, `B` for bytes, `%` for a share of 1, `trips`, or nothing for a count.
    unit: str
    ours: float
    target: Target | None
    peer: str = ""
    theirs: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.ours / self.theirs

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        figure = self.ours if self.ratio is None or self.target.on_figure else self.ratio
        limit = self.target.limit
        return "met" if figure < limit or figure == limit and not self.target.strict else "missed"


Outcomes = dict[str, list[Row] | Skipped]


def amount(value: float, unit: str) -> str:
    if unit == "s" and value >= 0.9995:
        return f"{value:.3g} s"
    scale, name = {"s": (1e6, " µs") if value < 9.995e-4 else (1e3, " ms"), "B": (1e-6, " MB"),
                   "%": (100, "%"), "trips": (1, " trips"), "": (1, "")}[unit]
    return f"{float(f'{value * scale:.3g}'):g}{name}"


def cells_of(row: Row) -> list[str]:
    target = ""
    if row.target:
        limit = amount(row.target.limit, "" if row.peer and not row.target.on_figure else row.unit)
        target = ("< " if row.target.strict else "≤ ") + limit
    return [row.what, amount(row.ours, row.unit),
            "" if row.theirs is None else f"{row.peer}: {amount(row.theirs, row.unit)}",
            "" if row.ratio is None else amount(row.ratio, ""), target,
            "**missed**" if row.verdict == "missed" else row.verdict]


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    parts = [f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}",
             "Linux " + platform.release().partition("-")[0], "Python " + platform.python_version()]
    for name in ("ipykernel", "jupyter_client", "execnet"):
        try:
            parts.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            pass
    return ", ".join(parts)


def as_markdown(outcomes: Outcomes, quick: bool) -> str:
    table = [["Measured", "Holdfast", "Peer", "Ratio", "Target", "Verdict"], ["---"] * 6]
    for name, rows in outcomes.items():
        if isinstance(rows, Skipped):
            table.append([name, "", "", "", "", f"skipped: {rows}"])
        else:
            table.extend(map(cells_of, rows))
    warning = " A quick run: too few samples to judge by." if quick else ""
    return "".join(f"| {' | '.join(line)} |\n" for line in table) + f"\n{machine()}.{warning}"


def as_json(outcomes: Outcomes, quick: bool) -> str:
    entries: list[dict[str, object]] = []
    for name, rows in outcomes.items():
        if isinstance(rows, Skipped):
            entries.append({"name": name, "verdict": "skipped", "reason": str(rows)})
            continue
        entries.extend({"name": name, "what": row.what, "unit": row.unit, "ours": row.ours,
                        "peer": row.peer or None, "theirs": row.theirs, "ratio": row.ratio,
                        "target": row.target and row.target.limit, "verdict": row.verdict or None}
                       for row in rows)
    return json.dumps({"machine": machine(), "quick": quick, "rows": entries}, indent=1)
