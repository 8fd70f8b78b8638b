"""Runs inside a kernel, and describes objects by what a user could see of them.

It uses no pickling, so that it shares no blind spot with the code that it checks.
"""
from __future__ import annotations

import hashlib
import inspect
import re
import sys
import warnings
from collections import abc
from typing import Any

DEPTH = 2
MOST_ITEMS = 50
# Addresses and generated ids differ between any two processes.
IDS = re.compile(r"0x[0-9a-fA-F]+|(?<![.\d])\d{14,15}\b|[0-9a-f]{8}-[0-9a-f-]{27}"
                 r"| before restore \d+")
# These say where an array lies in memory, and are no part of its value.
LAYOUT = {"base", "ctypes", "data", "flags", "strides"}
# Whether a figure needs redrawing, whether a dtype is a shared instance, and a size with caches.
BOOKKEEPING = {"stale", "stale_callback", "isbuiltin", "nbytes"}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def text_of(value: Any) -> str:
    numpy = sys.modules.get("numpy")
    if numpy and type(value) is numpy.ndarray and not value.dtype.hasobject:
        return f"{value.dtype} {value.shape} {value.flags.writeable} {digest(value.tobytes())}"
    if isinstance(value, abc.Set):
        return str(sorted(map(text_of, value)))
    return f"{type(value).__qualname__} {IDS.sub('', repr(value))}"


def describe(value: Any, path: str, depth: int, found: dict[str, str]) -> None:
    found[path] = text_of(value)
    if not depth or isinstance(value, (str, bytes, int, float, type)) or inspect.ismodule(
            value) or inspect.isroutine(value):
        return
    if type(value) in (list, tuple, dict):
        items = value.values() if type(value) is dict else value
        for at, item in zip(range(MOST_ITEMS), items):
            describe(item, f"{path}[{at}]", depth - 1, found)
        return
    ignored = BOOKKEEPING | LAYOUT if hasattr(type(value), "strides") else BOOKKEEPING
    for name in dir(value):
        if not name.startswith("_") and name not in ignored:
            try:
                member = getattr(value, name)
                if not inspect.isroutine(member):
                    describe(member, f"{path}.{name}", depth - 1, found)
            except Exception as error:
                found[f"{path}.{name}"] = type(error).__name__


def observe(value: Any, path: str) -> dict[str, str]:
    found: dict[str, str] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        describe(value, path, DEPTH, found)
    return found
