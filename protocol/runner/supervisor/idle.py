"""Decides when a kernel has been idle for too long."""
from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING

from .loop import NEVER

if TYPE_CHECKING:
    from .jobs import Usage

# A kernel is not idle while the pieces of a large cell are still coming.
UPLOAD_SECONDS = 30.0
# Background jobs are checked this often within one idle limit. Each check reads all of /proc.
JOB_CHECKS = 4


class IdleTimer:
    def __init__(self, claim: float | None) -> None:
        self.expires_at = monotonic() + (NEVER if claim is None else claim)
        self.limit = self.check_at = NEVER
        self.usages: list[Usage] = []

    def start(self, limit: float) -> None:
        self.limit, self.usages = limit, []
        self.expires_at = monotonic() + limit
        self.check_at = monotonic() + limit / JOB_CHECKS

    def stop(self) -> None:
        self.expires_at = self.check_at = NEVER

    def allow_upload(self) -> None:
        self.expires_at = max(self.expires_at, monotonic() + UPLOAD_SECONDS)

    def check_jobs(self, now: float, printed: int) -> None:
        """Starts the wait again if background jobs have worked. `printed` counts their output."""
        from .jobs import Usage, have_worked
        self.check_at = now + self.limit / JOB_CHECKS
        if have_worked(self.usages, Usage(now, printed)):
            self.expires_at = max(self.expires_at, now + self.limit)
