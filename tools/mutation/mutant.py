"""A bug, as the edits that put it behind a switch."""
from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

SWITCH_HEADER = '#include "tools/mutation/switch.hpp"\n'


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Wrap:
    """Surrounds the characters from `start` to `end`, or takes their place."""
    start: int
    end: int
    before: str
    after: str = ""
    replaces: bool = False


@dataclass(frozen=True)
class Mutant:
    #: Eight hex digits that come from what the mutant does and not from its line, so that edits
    #: elsewhere leave them alone.
    id: str
    file: str
    function: str
    change: str
    #: From the outside in.
    wraps: tuple[Wrap, ...]
    #: It can change only the history, or the report on a stuck run.
    only_history: bool = False


def with_switches(text: str, mutants: Iterable[Mutant]) -> str:
    """The file with all those mutants in it, each asleep until `HOLDFAST_MUTANT` names it."""
    wraps = sorted((wrap for mutant in mutants for wrap in mutant.wraps),
                   key=lambda wrap: (wrap.start, -wrap.end))
    edits = []
    for depth, wrap in enumerate(wraps):
        edits.append((wrap.start, 1, depth, wrap.before, wrap.end if wrap.replaces else wrap.start))
        edits.append((wrap.end, 0, -depth, wrap.after, wrap.end))
    pieces, copied = [SWITCH_HEADER], 0
    for position, _, _, addition, resume in sorted(edits):
        pieces += [text[copied:position], addition]
        copied = resume
    return "".join(pieces) + text[copied:]


def sample(mutants: Iterable[Mutant], seed: int, size: int) -> list[Mutant]:
    """Each mutant draws its own lot, so one that comes or goes displaces at most one other."""
    return sorted(mutants, key=lambda mutant: digest(seed, mutant.id))[:size]
