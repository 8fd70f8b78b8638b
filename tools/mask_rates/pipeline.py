"""Runs texts through the real pipeline, by way of the program built from clean.cpp."""

import subprocess
from pathlib import Path
from typing import NamedTuple, Sequence

MASK = "[REDACTED]"


class Cleaned(NamedTuple):
    masked: int
    text: str


def clean(program: Path, texts: Sequence[bytes]) -> list[Cleaned]:
    answers = subprocess.run([program], input=b"".join(text + b"\0" for text in texts),
                             stdout=subprocess.PIPE, check=True).stdout.decode()
    parts = (answer.partition(" ") for answer in answers.split("\0")[:-1])
    return [Cleaned(int(count), text) for count, _, text in parts]
