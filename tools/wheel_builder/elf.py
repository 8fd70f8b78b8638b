"""Which glibc a program or a library needs, and how to make it need an older one."""
from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from . import WheelError

Version = tuple[int, int]

SYMBOLS, VERSION_NEEDS, SYMBOL_VERSIONS = 11, 0x6FFFFFFE, 0x6FFFFFFF
ANY_VERSION = 1


class Section(NamedTuple):
    kind: int
    offset: int
    size: int
    link: int
    entries: int


class Symbol(NamedTuple):
    name: str
    defined: bool
    need: int
    need_at: int


class Need(NamedTuple):
    number: int
    version: Version
    at: int


def glibc_version(name: str) -> Version:
    if name == "GLIBC_ABI_DT_RELR":
        return (2, 36)
    if numbers := re.match(r"GLIBC_(\d+)\.(\d+)", name):
        return (int(numbers[1]), int(numbers[2]))
    raise WheelError(f"a library needs {name}, and it is not known which glibc has that")


class Elf:
    def __init__(self, data: bytes) -> None:
        if not data.startswith(b"\x7fELF\x02\x01"):
            raise WheelError("the wheel can be built only for 64-bit little-endian Linux")
        self.data = bytearray(data)
        table, size, count = struct.unpack_from("<Q10xHH", data, 40)
        self._sections = [Section(*struct.unpack_from("<4xI16xQQII", data, table + index * size))
                          for index in range(count)]

    def _section(self, kind: int) -> Section:
        return next(section for section in self._sections if section.kind == kind)

    def _text(self, section: Section, offset: int) -> str:
        start = self._sections[section.link].offset + offset
        return self.data[start:self.data.index(0, start)].decode()

    def _symbols(self) -> Iterator[Symbol]:
        table, versions = self._section(SYMBOLS), self._section(SYMBOL_VERSIONS)
        entries = struct.iter_unpack("<I2xH16x", self.data[table.offset:table.offset + table.size])
        for index, (name, home) in enumerate(entries):
            at = versions.offset + 2 * index
            (need,) = struct.unpack_from("<H", self.data, at)
            yield Symbol(self._text(table, name), home != 0, need, at)

    def _needs_by_library(self) -> Iterator[list[Need]]:
        section = self._section(VERSION_NEEDS)
        library = section.offset
        for _ in range(section.entries):
            count, first, to_next_library = struct.unpack_from("<2xH4xII", self.data, library)
            needs, at = [], library + first
            for _ in range(count):
                number, name_at, to_next = struct.unpack_from("<6xHII", self.data, at)
                if (name := self._text(section, name_at)).startswith("GLIBC_"):
                    needs.append(Need(number, glibc_version(name), at))
                at += to_next
            if needs:
                yield needs
            library += to_next_library

    def exports(self) -> set[str]:
        return {symbol.name for symbol in self._symbols() if symbol.defined}

    def glibc_needed(self) -> Version:
        return max((need.version for needs in self._needs_by_library() for need in needs),
                   default=(2, 0))

    def drop_needs_above(self, limit: Version, supplied: set[str]) -> list[str]:
        """Drops each newer version whose symbols are all `supplied`, and returns those symbols."""
        dropped: list[str] = []
        for needs in self._needs_by_library():
            oldest = min(needs, key=lambda need: need.version)
            for need in (need for need in needs if need.version > limit):
                users = [symbol for symbol in self._symbols() if symbol.need == need.number]
                if users and all(symbol.name in supplied for symbol in users):
                    self._drop(need, oldest, users)
                    dropped += (symbol.name for symbol in users)
        return dropped

    def _drop(self, need: Need, oldest: Need, users: list[Symbol]) -> None:
        for symbol in users:
            struct.pack_into("<H", self.data, symbol.need_at, ANY_VERSION)
        # The loader checks even an entry that no symbol uses. So it takes the hash and the name
        # of the oldest one, and nothing in the file has to move.
        for field in (0, 8):
            value = struct.unpack_from("<I", self.data, oldest.at + field)
            struct.pack_into("<I", self.data, need.at + field, *value)
