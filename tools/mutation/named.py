"""The plausible bugs that tools/mutants.toml describes."""
from __future__ import annotations

import re
from dataclasses import dataclass

from .mutant import Mutant, Wrap, digest
from .syntax import Source


class Outdated(Exception):
    """The table names code that is no longer there."""


@dataclass(frozen=True)
class NamedBug:
    name: str
    file: str
    old: str
    new: str

    def apply(self, text: str) -> str:
        """White space is ignored, so that reformatting the source does not outdate the table."""
        pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", self.old)))
        changed, count = re.subn(pattern, lambda _: self.new, text)
        if count != 1:
            raise Outdated(f"'{self.name}' matches {self.file} {count} times, not once")
        return changed

    def as_mutant(self, text: str) -> Mutant | None:
        """Switches between two copies of a function's body. None if the bug lies outside any one
        body or in a header, and so needs a build of its own."""
        source, changed = Source(text), Source(self.apply(text))
        name = digest(self.name)[:8]
        for ours, theirs in zip(source.functions(), changed.functions()):
            if (self.file.endswith(".cpp")
                    and source.words[:ours.body.start] == changed.words[:theirs.body.start]
                    and source.words[ours.body.stop:] == changed.words[theirs.body.stop:]):
                switch = f"{{ if (mutation::on(0x{name})) {changed.quote(theirs.body)} else "
                return Mutant(name, self.file, ours.name, self.name, (Wrap(
                    source.starts[ours.body[0]], source.ends[ours.body[-1]], switch, " }"),))
        return None
