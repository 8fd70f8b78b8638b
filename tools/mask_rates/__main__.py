"""Prints how often masking changes ordinary text, and the share of made-up secrets it catches."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Iterable, Iterator

from .ordinary import GENERATORS, files_under, generated
from .pipeline import MASK, clean
from .planted import is_caught, planted

# What Debian's packages for building Holdfast install: source, manuals and change logs.
DEFAULT_PATHS = ["/usr/lib/python3.11", "/usr/share/perl", "/usr/share/cmake-3.25",
                 "/usr/include/c++", "/usr/include/linux", "/usr/share/doc"]
BATCH_BYTES = 20_000_000

Piece = tuple[str, bytes]


def batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        size += len(piece[1])
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def report_changes(options: argparse.Namespace, title: str, pieces: Iterable[Piece]) -> None:
    size = masked = 0
    for batch in batches(pieces):
        for (source, raw), cleaned in zip(batch, clean(options.program, [raw for _, raw in batch])):
            size += len(raw)
            masked += cleaned.masked
            if options.show and cleaned.masked:
                show_changes(source, raw.decode(errors="replace"), cleaned.text)
    print(f"{title:32}{size / 1e6:8.1f} MB{masked:8} replaced")


def show_changes(source: str, raw: str, cleaned: str) -> None:
    """Prints the original text around each replacement."""
    position = 0
    for before in cleaned.split(MASK)[:-1]:
        tail = before[-2000:]
        position = max(position, raw.find(tail, position) + len(tail))
        lead = raw[max(0, position - 50):position].rpartition("\n")[2].lstrip()
        print(f"  {source}: {lead}⟦{raw[position:position + 60].splitlines()[0]}")


def report_catches(options: argparse.Namespace) -> None:
    samples = list(planted(options.seed, options.samples))
    tried: Counter[tuple[str, str]] = Counter()
    caught: Counter[tuple[str, str]] = Counter()
    for sample, cleaned in zip(samples, clean(options.program, [s.text.encode() for s in samples])):
        rows = [("kind", sample.kind), ("format", sample.format), ("all", "secrets")]
        tried.update(rows)
        if is_caught(sample, cleaned.text):
            caught.update(rows)
        elif options.show:
            print(f"  missed: {sample.kind}; {sample.format}: {cleaned.text!r}")
    for row in sorted(tried, key=lambda row: row[0], reverse=True):
        print(f"{row[0]:7}{row[1]:32}{caught[row] / tried[row]:8.2%} of {tried[row]}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/masking", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH",
                        help="measure only these files and directories of ordinary text")
    parser.add_argument("--show", action="store_true", help="print each change and each miss")
    parser.add_argument("--seed", type=int, default=1, help="for the generated text and secrets")
    parser.add_argument("--samples", type=int, default=200, help="for each kind and format")
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for path in options.paths:
        if not path.exists():
            parser.error(f"no such path: {path}")
    for path in options.paths or map(Path, DEFAULT_PATHS):
        report_changes(options, str(path), files_under(path))
    if not options.paths:
        for kind in GENERATORS:
            report_changes(options, f"generated {kind}", generated(kind, options.seed, pieces=4))
        report_catches(options)


main()
