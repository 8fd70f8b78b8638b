"""A kernel, and a second one that goes on from its saved variables."""
from __future__ import annotations

import json
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

import holdfast

OBSERVER = (Path(__file__).parent / "observer.py").read_text()


@dataclass(frozen=True)
class Setting:
    program: str
    python: str
    # Seconds for one cell.
    timeout: float


class Pair:
    def __init__(self, setting: Setting, scratch: Path, stack: ExitStack) -> None:
        self.setting, self.scratch = setting, scratch
        host = stack.enter_context(holdfast.Host(
            program=setting.program, state_dir=scratch / "state",
            env={"HOME": str(scratch / "home"), "PYTHONHASHSEED": "0"}))
        self.original, self.restored = (stack.enter_context(holdfast.Session(
            python=setting.python, cwd=str(scratch / name), host=host))
            for name in ("original", "restored"))

    def run(self, session: holdfast.Session, code: str) -> holdfast.Result:
        return session.execute(code, timeout=self.setting.timeout)

    def move(self) -> tuple[int, dict[str, str]]:
        """Returns how many names were kept, and why each of the others was lost."""
        self.original.save(self.scratch / "variables")
        shutil.copytree(self.scratch / "original", self.scratch / "restored", symlinks=True)
        answer = self.restored.restore(self.scratch / "variables")
        return answer.names, {each.name: each.reason for each in answer.lost}

    def observe(self, session: holdfast.Session, name: str) -> Any:
        """Binds no name in the kernel. A file carries the answer, since it may be long."""
        file = self.scratch / "observed"
        result = self.run(session, (
            f"(lambda scope: exec({OBSERVER!r}, scope) or __import__('pathlib').Path({str(file)!r})"
            f".write_text(__import__('json').dumps(scope['observe']({name}, {name!r}))))({{}});"))
        return json.loads(file.read_text()) if result.ok else {name: str(result.error)}

    def differences(self, name: str) -> list[str]:
        """What a second look at the original changes is noise, such as a clock, and is ignored."""
        first, theirs = self.observe(self.original, name), self.observe(self.restored, name)
        paths = [path for path in {**first, **theirs} if first.get(path) != theirs.get(path)]
        again = self.observe(self.original, name) if paths else {}
        return [f"{path}: {first.get(path)!r:.100} became {theirs.get(path)!r:.100}"
                for path in paths if first.get(path) == again.get(path)]


@contextmanager
def open_pair(setting: Setting, folder: Path | None = None) -> Iterator[Pair]:
    """The original starts in a copy of `folder`."""
    with tempfile.TemporaryDirectory(prefix="fidelity-") as name, ExitStack() as stack:
        scratch = Path(name)
        (scratch / "home").mkdir()
        if folder:
            shutil.copytree(folder, scratch / "original", symlinks=True,
                            ignore=shutil.ignore_patterns(".git", "*.ipynb"))
        else:
            (scratch / "original").mkdir()
        yield Pair(setting, scratch, stack)
