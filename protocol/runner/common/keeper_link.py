"""Tells the main process of a machine that Holdfast made about this kernel, so that it stays.

The other end is backends/scripts/keeper.py. On any other machine this does nothing.
"""
from __future__ import annotations

import os
from _socket import AF_UNIX, socket
from time import sleep, time

ATTEMPTS = 200
ATTEMPT_SECONDS = 0.01
# The host takes this exit code for a broken link, and asks for a machine again.
AS_IF_TERMINATED = 143
# A pod's start and its activeDeadlineSeconds, as in 2030-01-31T12:00:00Z+3600.
DEADLINE = os.environ.pop("HOLDFAST_DEADLINE", "")

links: list[socket] = []


def join() -> None:
    """Returns only once the keeper has counted this process. It may be starting, or leaving."""
    if name := os.environ.pop("HOLDFAST_KEEPER", ""):
        for _ in range(ATTEMPTS):
            link = socket(AF_UNIX)
            try:
                link.connect("\0" + name)
                if link.recv(1):
                    return links.append(link)
            except OSError:
                pass
            link.close()
            sleep(ATTEMPT_SECONDS)
        os._exit(AS_IF_TERMINATED)


def tell(word: str, value: object) -> None:
    for link in links:
        try:
            link.setblocking(False)
            link.send(f"{word} {value}\n".encode())
        except OSError:
            pass


def machine_is_ending() -> bool:
    for link in links:
        try:
            link.setblocking(False)
            return link.recv(1) == b"!"
        except OSError:
            pass
    return False


def end_of_machine() -> str:
    """The cause of a death that the machine's end brought about."""
    if DEADLINE:
        from calendar import timegm
        started, seconds = DEADLINE.split("Z+")
        fields = started.replace("T", "-").replace(":", "-").split("-")
        if time() >= timegm(tuple(map(int, fields))) + int(seconds):
            return "time_limit"
    return "removed"


def drop() -> None:
    """Only the supervisor keeps the link, so that its end is the link's."""
    while links:
        links.pop().close()
