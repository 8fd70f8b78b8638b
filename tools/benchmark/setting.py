"""What every measurement is given, how it samples, and how it fails."""
from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable

# Takes one sample, checks the answer, and returns the seconds that the answer took.
Sampler = Callable[[], float]


class Skipped(Exception):
    """This machine can't run the measurement. The message says why."""


class WrongAnswer(Exception):
    """A time means nothing if the work was not done."""


@dataclass(frozen=True)
class Setting:
    programs: Path
    scratch: Path
    quick: bool

    def count(self, full: int, quick: int = 1) -> int:
        return quick if self.quick else full


def expect(got: object, wanted: object, what: str) -> None:
    if got != wanted:
        raise WrongAnswer(f"{what}: wanted {wanted!r:.300}, got {got!r:.300}")


def medians(samplers: list[Sampler], rounds: int, run: int = 1) -> list[float]:
    """Takes `run` samples from each in turn, so that all meet the same load. The first round only
    warms up."""
    samples: list[list[float]] = [[] for _ in samplers]
    for _ in range(rounds + 1):
        for sampler, taken in zip(samplers, samples):
            taken.extend(sampler() for _ in range(run))
    return [median(taken[run:]) for taken in samples]
