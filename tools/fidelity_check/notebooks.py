"""Resumes a notebook halfway, beside a kernel that runs it straight through."""
from __future__ import annotations

import ast
import json
import re
from collections import Counter
from pathlib import Path

import holdfast

from .observer import IDS
from .pair import Setting, open_pair

# What these cells print depends on the clock, or on the kernel's count of cells.
UNSTEADY = re.compile(r"%time|%prun|%history|\b(In|Out)\b")
NAMES = "[name for name in globals() if not name.startswith('_')]"


def shown(result: holdfast.Result) -> str:
    """Warnings are left out, since Python shows each only once in a process."""
    stdout = result.output.partition("--- stderr ---")[0].rstrip()
    return IDS.sub("", f"{result.status} {stdout} {result.value}")


def check(notebook: Path, setting: Setting) -> Counter[str]:
    texts = ["".join(cell["source"]) for cell in json.loads(notebook.read_bytes())["cells"]
             if cell["cell_type"] == "code"]
    cells = [text for text in texts if text.strip()]
    half = len(cells) // 2
    if not half:
        return Counter()
    with open_pair(setting, notebook.parent) as pair:
        for code in cells[:half]:
            pair.run(pair.original, code)
        names = ast.literal_eval(pair.run(pair.original, NAMES).value or "[]")
        kept, lost = pair.move()
        counts = Counter({"notebooks": 1, "kept": kept, "listed": len(lost)})
        details = [f"{name} is listed: {reason}" for name, reason in lost.items()]
        for name in names:
            if name not in lost and (found := pair.differences(name)):
                counts.update(kept=-1, different=1)
                details += found[:3]
        for number, code in enumerate(cells[half:], half + 1):
            before, after = pair.run(pair.original, code), pair.run(pair.restored, code)
            if before.ok:
                counts["later cells"] += 1
                if not after.ok or not UNSTEADY.search(code) and shown(before) != shown(after):
                    counts["later cells that differ"] += 1
                    details.append(f"cell {number}: {shown(before)!r:.100} became "
                                   f"{after.error or shown(after)!r:.100}")
    if details:
        print(notebook, *details, sep="\n    ", flush=True)
    return counts
