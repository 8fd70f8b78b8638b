"""Puts bugs into a scratch copy of the source, and shows which of them the tests catch: the named
bugs of tools/mutants.toml, and a sample of mechanical changes to the state machines."""
from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tomllib

from . import report
from .mechanical import mutants_of
from .mutant import Mutant, sample
from .named import NamedBug, Outdated
from .scratch import HUNT, UNIT_TESTS, Catch, Scratch

ROOT = Path(__file__).resolve().parents[2]
LEAST_SCORE = 0.9


def machine_sources() -> list[Path]:
    folders = ("common", "host", "session", "kernel", "backend", "poller")
    return sorted(file for folder in folders for file in ROOT.glob(f"actors/{folder}/**/*.cpp")
                  if not file.stem.endswith("_actor"))


class Catalogue:
    """Every mutant of the source as it is now."""

    def __init__(self) -> None:
        table = tomllib.loads((ROOT / "tools/mutants.toml").read_text())
        bugs = [NamedBug(**entry) for entry in table["mutant"]]
        self.named = {bug: bug.as_mutant((ROOT / bug.file).read_text()) for bug in bugs}
        made = [mutant for file in machine_sources()
                for mutant in mutants_of(str(file.relative_to(ROOT)), file.read_text())]
        self.mechanical = [mutant for mutant in made if not mutant.only_history]
        self.set_aside = len(made) - len(self.mechanical)
        self.reasons: dict[str, str] = tomllib.loads(
            (ROOT / "tools/mutation/equivalent.toml").read_text())
        if gone := self.reasons.keys() - {mutant.id for mutant in self.mechanical}:
            print("mutants: tools/mutation/equivalent.toml names mutants that no longer exist:",
                  *sorted(gone), file=sys.stderr)

    def copy_to(self, path: Path) -> Scratch:
        """With all the mutants, so that ccache serves any later sample or choice of them."""
        return Scratch(ROOT, path, [*filter(None, self.named.values()), *self.mechanical],
                       {bug.file for bug, mutant in self.named.items() if not mutant})


def hunt_in_own_build(scratch: Scratch, bug: NamedBug, options: argparse.Namespace) -> Catch | None:
    file = scratch.path / bug.file
    before = file.read_text()
    file.write_text(bug.apply((ROOT / bug.file).read_text()))
    try:
        scratch.build(options.jobs, HUNT)
        return scratch.simulate(None, options.named_seeds, shrink=True)
    finally:
        file.write_text(before)
        scratch.build(options.jobs, HUNT)


def run_named(scratch: Scratch, named: dict[NamedBug, Mutant | None],
              options: argparse.Namespace) -> bool:
    print(report.NAMED_HEADING, flush=True)
    caught = 0
    for bug, mutant in named.items():
        catch = (scratch.simulate(mutant, options.named_seeds, shrink=True)
                 or scratch.simulate(mutant, 0, files=True) if mutant
                 else hunt_in_own_build(scratch, bug, options))
        if catch and catch.where:
            # The source was tried on fewer seeds than this bug.
            if own := scratch.simulate(None, int(catch.where), first=int(catch.where)):
                sys.exit(f"mutants: the source fails with no mutant in it: {own.by} {own.where}")
        caught += catch is not None
        print(report.named_row(bug.name, catch, options.named_seeds), flush=True)
    print(f"\n{caught} of {len(named)} named bugs caught\n", flush=True)
    return caught == len(named)


def run_mechanical(scratch: Scratch, catalogue: Catalogue, chosen: list[Mutant],
                   options: argparse.Namespace) -> bool:
    def judge(mutant: Mutant) -> report.Fate:
        return report.Fate(mutant, scratch.simulate(mutant, options.seeds, files=True),
                           scratch.test(mutant))

    fates = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for fate in pool.map(judge, chosen):
            fates.append(fate)
            print(f"{len(fates)}/{len(chosen)} {report.progress(fate)}", file=sys.stderr)
    print(f"The state machines have {len(catalogue.mechanical)} mechanical mutants. Another "
          f"{catalogue.set_aside} are left out: they change only the history, or the report on a "
          f"stuck run.\n\n{report.score(fates, catalogue.reasons)}")
    return sum(fate.caught for fate in fates) >= LEAST_SCORE * len(fates)


def run(catalogue: Catalogue, named: dict[NamedBug, Mutant | None], chosen: list[Mutant],
        options: argparse.Namespace) -> bool:
    subprocess.run([ROOT / "tools" / "packages", "build", "test"], check=True)
    with tempfile.TemporaryDirectory(prefix="holdfast-mutants-") as directory:
        print("mutants: building a scratch copy", file=sys.stderr)
        scratch = catalogue.copy_to(Path(directory) / "source")
        scratch.build(options.jobs, HUNT, *[UNIT_TESTS] * bool(chosen))
        if catch := (scratch.simulate(None, options.seeds, files=True)
                     or (scratch.test(None) if chosen else None)):
            sys.exit(f"mutants: the source fails with no mutant in it: {catch.by} {catch.where}")
        passed = not named or run_named(scratch, named, options)
        return (not chosen or run_mechanical(scratch, catalogue, chosen, options)) and passed


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number, not '{text}'")
    return int(text)


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/mutants", description=__doc__)
    parser.add_argument("words", nargs="*", help="in place of a sample, every mutant whose name, "
                        "id, file or function holds one of these")
    parser.add_argument("--only", choices=["named", "mechanical"], help="leave out the other kind")
    for flag, default, purpose in (
            ("--sample", 200, "how many mechanical mutants"),
            ("--seed", 1, "which sample"),
            ("--seeds", 1000, "the most drawn scenarios for a mechanical mutant"),
            ("--named-seeds", 20_000, "the most for a named bug"),
            ("--jobs", os.cpu_count() or 1, "compilers or mutants at once")):
        parser.add_argument(flag, type=count, default=default, metavar="N",
                            help=f"{purpose} (default: %(default)s)")
    parser.add_argument("--list", action="store_true", help="only print the chosen mutants")
    parser.add_argument("--check", action="store_true",
                        help="only see that the named bugs still apply")
    return parser


def main() -> int:
    parser = argument_parser()
    options = parser.parse_args()
    options.jobs = max(1, options.jobs)
    try:
        catalogue = Catalogue()
    except Outdated as error:
        sys.exit(f"mutants: {error}")

    def wanted(text: str) -> bool:
        return not options.words or any(word in text for word in options.words)

    named = {bug: mutant for bug, mutant in catalogue.named.items()
             if options.only != "mechanical" and wanted(bug.name)}
    chosen = [mutant for mutant in catalogue.mechanical if options.only != "named"
              and wanted(f"{mutant.id} {mutant.file} {mutant.function}")]
    if not options.words:
        chosen = sample(chosen, options.seed, options.sample)
    if not named and not chosen:
        parser.error("that leaves no mutant")
    if options.list:
        print(*(bug.name for bug in named), *map(report.describe, chosen), sep="\n")
    return 0 if options.check or options.list or run(catalogue, named, chosen, options) else 1


if __name__ == "__main__":
    sys.exit(main())
