"""What both kernels are run with."""
from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Setting:
    program: str
    python: str
    # Seconds for one cell.
    timeout: float

    def environment(self, scratch: Path) -> dict[str, str]:
        """Notebooks write to the home directory too."""
        return {**os.environ, "HOME": str(scratch / "home")}
