"""What came of a cell, and how one kernel's outcome falls short of the other's."""
from __future__ import annotations

import re
from dataclasses import dataclass, field

IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/svg+xml"}
# As the module `warnings` writes one: the place, the category and the message.
WARNING = re.compile(r":\d+: (\w*Warning): (.*)")
# Addresses, times and counts differ from run to run.
NUMBER = re.compile(r"0x[0-9a-f]+|\d+")


@dataclass
class Outcome:
    error: str | None = None
    stdout: str = ""
    stderr: str = ""
    value: str | None = None
    # The MIME types of each display.
    displays: list[list[str]] = field(default_factory=list)

    @property
    def images(self) -> int:
        return sum(not IMAGE_TYPES.isdisjoint(types) for types in self.displays)

    @property
    def warnings(self) -> set[str]:
        return {f"{category}: {NUMBER.sub('N', message).strip()}"
                for category, message in WARNING.findall(self.stderr)}


def shortfalls(reference: Outcome, ours: Outcome) -> list[str]:
    """Nothing is expected of a cell that fails in ipykernel."""
    if reference.error is not None:
        return []
    if ours.error is not None:
        return [f"fails: {ours.error}"]
    found = [f"loses the warning {text}" for text in sorted(reference.warnings - ours.warnings)]
    if ours.images < reference.images:
        found.append(f"shows {ours.images} of {reference.images} images")
    return found
