"""Keeps what a kernel printed between cells on disk, so that its successor can deliver it."""
from __future__ import annotations

from typing import TYPE_CHECKING

from ..common.files import LAST_OUTPUT, publish
from ..common.messages import pack, unpack

if TYPE_CHECKING:
    from ..common.messages import Message
    from .cell import Text


def save(path: str, text: Text, secrets: list[str]) -> bool:
    from .secrets import secrets_in
    head, tail = bytes(text.head), bytes(text.tail)
    gap = text.total - len(head) - len(tail)
    return publish(path + LAST_OUTPUT, pack(secrets_in(head + tail, secrets), head, gap, tail))


def collect(paths: list[str], secrets: list[str]) -> list[Message]:
    """The arguments of `Text.add` for each directory. Adds what masks them to `secrets`."""
    texts = []
    for path in paths:
        try:
            with open(path + LAST_OUTPUT, "rb") as file:
                saved = unpack(bytearray(file.read()))
        except (OSError, ValueError, EOFError):
            continue
        if saved:
            secrets += [secret for secret in saved[0] if secret not in secrets]
            texts.append(saved[1:])
    return texts
