"""Runs cells in a local Holdfast kernel."""
from __future__ import annotations

from pathlib import Path

import holdfast

from .outcome import Outcome
from .setting import Setting

# A cell that ipykernel only just finished should not fail here by chance.
PATIENCE = 3


def run_cell(session: holdfast.Session, code: str, seconds: float) -> Outcome:
    streams = {"stdout": "", "stderr": ""}

    def keep(name: str, text: str) -> None:
        streams[name] += text

    result = session.execute(code, timeout=seconds, on_output=keep)
    return Outcome(None if result.ok else result.error or result.status, streams["stdout"],
                   streams["stderr"], result.value, [sorted(each) for each in result.displays])


def run(cells: list[str], setting: Setting, scratch: Path) -> list[Outcome]:
    with holdfast.Host(program=setting.program, state_dir=scratch / "state",
                       env={"HOME": setting.environment(scratch)["HOME"]}) as host:
        with holdfast.Session(python=setting.python, cwd=str(scratch / "work"),
                              host=host) as session:
            return [run_cell(session, code, PATIENCE * setting.timeout) for code in cells]
