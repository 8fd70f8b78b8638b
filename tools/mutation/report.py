"""What became of the mutants, in Markdown."""
from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .mutant import Mutant
from .scratch import Catch

NAMED_HEADING = "| Bug | Caught by | After seeds | Shrunk to steps |\n|---|---|--:|--:|"


@dataclass(frozen=True)
class Fate:
    mutant: Mutant
    simulator: Catch | None
    unit_tests: Catch | None

    @property
    def caught(self) -> bool:
        return bool(self.simulator or self.unit_tests)


def named_row(name: str, catch: Catch | None, seeds: int) -> str:
    cells = f"`{catch.by}` | {catch.where} | {catch.steps}" if catch else f"NOT CAUGHT | {seeds} |"
    return f"| {name} | {cells} |"


def describe(mutant: Mutant) -> str:
    return f"{mutant.id} {mutant.file} {mutant.function}: {mutant.change}"


def progress(fate: Fate) -> str:
    catches = [f"{catch.by} {catch.where}".strip() if catch else "-"
               for catch in (fate.simulator, fate.unit_tests)]
    return f"{describe(fate.mutant)} [{'; '.join(catches)}]"


def score(fates: Sequence[Fate], reasons: Mapping[str, str]) -> str:
    """`reasons` say why a survivor behaves like the original. It still counts as a survivor."""
    def row(label: str, counts: Callable[[Fate], object]) -> str:
        count = sum(1 for fate in fates if counts(fate))
        return f"| {label} | {count} | {count / len(fates):.1%} |"

    lines = [
        f"| Of {len(fates)} mutants | Count | Share |\n|---|--:|--:|",
        row("Caught by the simulator or the unit tests", lambda fate: fate.caught),
        row("Caught by the simulator", lambda fate: fate.simulator),
        row("Caught by the unit tests", lambda fate: fate.unit_tests),
        row("Survived, with a reason why behaviour is the same",
            lambda fate: not fate.caught and fate.mutant.id in reasons),
        row("Survived, with none", lambda fate: not fate.caught and fate.mutant.id not in reasons),
        ""]
    for fate in sorted(fates, key=lambda fate: (fate.mutant.file, fate.mutant.wraps[0].start)):
        if not fate.caught:
            lines.append(f"- {describe(fate.mutant)}")
            if reason := reasons.get(fate.mutant.id):
                lines.append(f"  Same behaviour: {reason}")
    return "\n".join(lines)
