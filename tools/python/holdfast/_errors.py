"""What a call raises. A cell that fails raises nothing: its result says so."""
from __future__ import annotations

from typing import Any

from ._fields import restored_in


class HoldfastError(Exception):
    """The base of this package's exceptions."""


class ProgramNotFoundError(HoldfastError):
    """The `holdfast` program is missing or can't be started."""


class ServerError(HoldfastError):
    """The server ended before it answered. The cell may have started; kernels live on."""


class RequestError(HoldfastError):
    """The request was refused or could not be sent, and nothing ran."""


class OperationError(HoldfastError):
    """A transfer, or a call about variables, has failed. docs/files.md lists the codes."""

    def __init__(self, message: str, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.data = data or {}
        self.error_code: str = self.data.get("error_code", "internal")
        # A loss of the kernel that the next cell has yet to report.
        self.state_lost: bool = self.data.get("state_lost", False)
        self.cause: str | None = self.data.get("cause")
        self.note: str | None = self.data.get("note")
        self.restored = restored_in(self.data)
