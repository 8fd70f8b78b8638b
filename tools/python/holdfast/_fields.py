"""The JSON objects that results, answers and errors have in common."""
from __future__ import annotations

from typing import Any, Dict


class Fields(Dict[str, Any]):
    """A JSON object whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class LostName(Fields):
    """A variable that was left out of a checkpoint, a saved file or a fork."""

    name: str
    reason: str


class Names(Fields):
    """How many `names` were kept, and which were `lost`."""

    names: int
    lost: list[LostName]

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(answer, lost=[LostName(entry) for entry in answer["lost"]])


class Restored(Names):
    """What a new kernel got from a checkpoint. docs/checkpoints.md describes the keys."""

    cell: int
    cells_missed: int

    @property
    def values_missed(self) -> int:
        return int(self.get("values_missed", 0))


def restored_in(answer: dict[str, Any]) -> Restored | None:
    return Restored(answer["restored"]) if "restored" in answer else None
