"""A cell's result, with the keys of docs/results.md as attributes."""
from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from ._fields import Restored, restored_in


@dataclass(frozen=True)
class Kernel:
    """What became of the variables."""

    mode: str
    remote: bool
    reused: bool
    execution_count: int
    state_reset: bool
    state_lost: bool
    ended: bool
    cause: str | None = None
    note: str | None = None
    restored: Restored | None = None


@dataclass(frozen=True)
class Result:
    """How a cell ended. `raw` is the same as JSON data, with keys of later versions too."""

    status: str
    ran: str
    cell_id: str
    output: str
    tool_calls_made: int
    duration_seconds: float
    kernel: Kernel
    stdout_truncated: bool
    stdout_bytes_total: int
    stdout_bytes_captured: int
    stdout_bytes_omitted: int
    raw: dict[str, Any] = field(repr=False)
    value: str | None = None
    error: str | None = None
    error_code: str | None = None
    displays: list[dict[str, str]] = field(default_factory=list, repr=False)
    background_output: str | None = None
    stdout_spill_path: str | None = None
    masked: int = 0
    # What MCP would show a model. It depends on what earlier results have shown of the same cell,
    # so two results can be equal without it.
    text: str = field(default="", repr=False, compare=False)

    @property
    def ok(self) -> bool:
        return self.status == "success"


def read_result(raw: dict[str, Any]) -> Result:
    def build(kind: Any, given: dict[str, Any]) -> Any:
        return kind(**{key.name: given[key.name] for key in fields(kind) if key.name in given})

    keys = {key: value for key, value in raw.items() if key != "text"}
    kernel = build(Kernel, {**raw["kernel"], "restored": restored_in(raw["kernel"])})
    result: Result = build(Result, {**raw, "kernel": kernel, "raw": keys})
    return result
