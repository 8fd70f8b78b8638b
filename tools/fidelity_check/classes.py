"""Checks the library classes in Kishu's `coverage_test_cases.py`."""
from __future__ import annotations

import ast
from collections import Counter
from pathlib import Path
from typing import Any

from .pair import Pair, Setting, open_pair

Case = dict[str, Any]
# The cases of one library share a kernel and reuse names, so each case's get a prefix.
PUT_ASIDE = ("globals().update({{'{0}' + name: globals().pop(name) for name in list(globals()) "
             "if not name.startswith(('__', 'case_'))}})")
TAKE_BACK = ("globals().update({{name[len('{0}'):]: value for name, value in globals().items() "
             "if name.startswith('{0}')}})")


def read_cases(file: Path) -> list[Case]:
    """The file is parsed, not run."""
    return [{str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "LibCoverageTestCase"]


def faults(pair: Pair, prefix: str, case: Case, lost: dict[str, str]) -> list[str]:
    """Compares the two objects, before and after the case's own change to them."""
    name = case["var_name"]
    sessions = pair.original, pair.restored
    for session in sessions:
        pair.run(session, TAKE_BACK.format(prefix))
    found = pair.differences(name)
    if found or any(each.startswith(prefix) for each in lost):
        return found
    before, after = (pair.run(session, "\n".join(case["var_modify_statements"]))
                     for session in sessions)
    if before.ok and not after.ok:
        return [f"the change fails with {after.error}"]
    return [f"after the change, {each}" for each in pair.differences(name)]


def check_library(cases: list[Case], setting: Setting) -> Counter[str]:
    counts = Counter[str]()
    with open_pair(setting) as pair:
        running = {}
        for number, case in enumerate(cases):
            code = "\n".join([*case["import_statements"], *case["var_declare_statements"],
                              case["var_name"] + ";"])
            if pair.run(pair.original, code).ok:
                running[f"case_{number}_"] = case
            pair.run(pair.original, PUT_ASIDE.format(f"case_{number}_"))
        counts["not run"] = len(cases) - len(running)
        lost = pair.move()[1] if running else {}
        for prefix, case in running.items():
            reason = lost.get(prefix + case["var_name"])
            details = [reason] if reason else faults(pair, prefix, case, lost)
            verdict = "listed" if reason else "different" if details else "kept"
            counts[verdict] += 1
            if details:
                print(f"{case['class_name']}: {verdict}", *details[:5], sep="\n    ", flush=True)
    return counts


def check(file: Path, setting: Setting) -> Counter[str]:
    cases = read_cases(file)
    return sum((check_library([case for case in cases if case["module_name"] == library], setting)
                for library in sorted({case["module_name"] for case in cases})), Counter[str]())
