"""The params and answers of transfers, and of the calls about variables."""
from __future__ import annotations

import contextlib
import os
import pathlib
from typing import Any, List, Union

from ._errors import RequestError
from ._fields import Fields, Names, restored_in

AnyPath = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]


class Transferred(Fields):
    """What a transfer has copied. Links count as files."""

    files: int
    bytes: int


class Saved(Names):
    """What a saved file holds, and its size."""

    bytes: int


class Loaded(Names):
    """What a new kernel got from a saved file, or from its parent."""


class Variable(Fields):
    """`summary` is masked and short."""

    name: str
    type: str
    summary: str


class Completions(Fields):
    """A match replaces the code from `start` to the cursor."""

    matches: list[str]
    start: int


class Variables(List[Variable]):
    """A kernel's variables, less `omitted` of them. After a loss, `cause` and `note` say why."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(map(Variable, answer["variables"]))
        self.omitted: int = answer.get("omitted", 0)
        self.state_lost: bool = answer.get("state_lost", False)
        self.cause: str | None = answer.get("cause")
        self.note: str | None = answer.get("note")
        self.restored = restored_in(answer)


def far_path(path: AnyPath) -> str:
    """The server reads UTF-8 with surrogates for stray bytes, whatever this process's locale."""
    given = os.fspath(path)
    return given if isinstance(given, str) else given.decode(errors="surrogateescape")


def host_path(path: AnyPath) -> str:
    """Absolute, because the server stays in the directory where it was started."""
    try:
        given = os.path.expanduser(os.fsencode(path))
        is_relative = given and not os.path.isabs(given)
        return far_path(os.path.join(os.getcwdb(), given) if is_relative else given)
    except (OSError, UnicodeError) as error:
        raise RequestError(f"can't use the path {path!r}: {error}") from error


def download_target(path: AnyPath | None) -> str:
    """A copy goes inside this program's working directory, or a folder above it.

    The server has that rule too, but knows only its own working directory.
    """
    target = host_path("./" if path is None else path)
    with contextlib.suppress(OSError, ValueError):
        here = pathlib.Path.cwd()
        if target and any(folder.samefile(target) for folder in (here, *here.parents)):
            return os.path.join(target, "")
    return target
