"""The files of a checkpoint: parts that never change, and a manifest that names them.

A part's key is its file name: `part-SIZE-SAMPLE-CRC-RANDOM`. SAMPLE is 0 for a pickle stream.
"""
from __future__ import annotations

import os
from binascii import crc32
from errno import ENOSPC
from typing import TYPE_CHECKING, Any, BinaryIO, Iterator

from ..common.codec import from_json, to_json
from ..common.descriptors import write_all
from ..common.files import paths_in, remove
from .checkpoint_folder import MANIFEST, Folder, Unusable, check_private, create

if TYPE_CHECKING:
    from ..common.codec import Json
    from .checkpoint_attempts import Progress

HEADER = b"holdfast-checkpoint 1"
PART = "part-"
CHUNK_BYTES = 1 << 20
# Unwritten pages count as a container's memory, and can't be given up at once.
SYNC_BYTES = 32 << 20
# A save of more than a chunk leaves cells a twentieth of the disk, or this much.
FREE_BYTES = 64 << 20
SAMPLES = 64
SAMPLE_BYTES = 64
# A buffer is compared with at most so many stored parts of the same size and sample.
MOST_CANDIDATES = 4


def as_bytes(data: Any) -> memoryview:
    view = memoryview(data)
    if not view.nbytes or not view.c_contiguous:
        return memoryview(view.tobytes("A"))
    return view.cast("B")


def chunks(view: memoryview) -> Iterator[memoryview]:
    return (view[at:at + CHUNK_BYTES] for at in range(0, len(view), CHUNK_BYTES))


def size_and_checksum(key: str) -> tuple[int, int]:
    _, size, _, checksum, _ = key.split("-")
    return int(size), int(checksum, 16)


def is_buffer(key: str) -> bool:
    return bool(int(key.split("-")[2], 16))


def open_private(path: str) -> BinaryIO:
    file = open(path, "rb")
    try:
        check_private(os.fstat(file.fileno()), path)
    except Unusable:
        file.close()
        raise
    return file


def read_manifest(folder: Folder) -> Json | None:
    try:
        with open_private(folder.path + MANIFEST) as file:
            first, _, body = file.read().partition(b"\n")
    except FileNotFoundError:
        return None
    if first == b"%b %08x" % (HEADER, crc32(body)):
        return dict(from_json(body))
    words = first.split()
    if words[:1] == HEADER.split()[:1] and words[1:2] and words[1].isdigit() and int(words[1]) > 1:
        raise Unusable("the checkpoint was written by a newer version of Holdfast")
    raise Unusable("the checkpoint is damaged")


def sync_folder(path: str) -> None:
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    except OSError:
        # Some file systems can't do it for a folder.
        pass
    finally:
        os.close(fd)


class PartWriter:
    def __init__(self, sink: StoreSink, sample: int = 0) -> None:
        self.sink = sink
        self.sample = sample
        self.name = os.urandom(8).hex()
        self.draft = f"{sink.folder.own}/{PART}{self.name}"
        self.fd = create(self.draft)
        self.size = self.synced = self.checksum = 0

    def write(self, data: Any) -> int:
        view = as_bytes(data)
        for chunk in chunks(view):
            self.sink.make_room(len(chunk))
            write_all(self.fd, chunk)
            self.checksum = crc32(chunk, self.checksum)
            self.size += len(chunk)
            if self.size - self.synced >= SYNC_BYTES:
                self.synced = self.size
                os.fsync(self.fd)
        return len(view)

    def close(self) -> str:
        os.close(self.fd)
        key = f"{PART}{self.size}-{self.sample:08x}-{self.checksum:08x}-{self.name}"
        self.sink.drafts[key] = self.draft
        return key


class StoreSink:
    """Takes the bytes of one save, and makes them the checkpoint."""

    def __init__(self, folder: Folder, progress: Progress) -> None:
        self.folder = folder
        self.progress = progress
        self.working_on = progress.working_on
        self.drafts: dict[str, str] = {}
        self.written = self.checked = 0
        # The keys that are stored, by size and sample.
        self.stored: dict[str, list[str]] = {}
        try:
            manifest = read_manifest(folder)
        except Unusable:
            manifest = None
        for key in manifest["description"]["keys"] if manifest else ():
            self.stored.setdefault(key.rsplit("-", 2)[0], []).append(key)

    def make_room(self, size: int) -> None:
        self.progress.beat()
        self.written += size
        if self.written - self.checked > CHUNK_BYTES:
            self.checked = self.written
            disk = os.statvfs(self.folder.own)
            wanted = min(FREE_BYTES, disk.f_blocks * disk.f_frsize // 20)
            if disk.f_blocks and disk.f_bavail * disk.f_frsize < wanted + size:
                raise OSError(ENOSPC, os.strerror(ENOSPC))

    def open(self) -> PartWriter:
        return PartWriter(self)

    def holds(self, key: str, view: memoryview) -> bool:
        """Compares the bytes themselves, since equal checksums would prove nothing."""
        try:
            with open_private(self.drafts.get(key) or f"{self.folder.path}/{key}") as file:
                stored = bytearray(min(len(view), CHUNK_BYTES))
                for chunk in chunks(view):
                    self.progress.beat()
                    del stored[len(chunk):]
                    if file.readinto(stored) != len(chunk) or stored != chunk:  # type: ignore
                        return False
            return True
        except (OSError, Unusable):
            return False

    def put(self, data: memoryview) -> str:
        view = as_bytes(data)
        step = max(SAMPLE_BYTES, len(view) // SAMPLES)
        sample = 1 | crc32(b"".join(view[at:at + SAMPLE_BYTES] for at in range(0, len(view), step)))
        candidates = self.stored.setdefault(f"{PART}{len(view)}-{sample:08x}", [])
        for key in candidates[:MOST_CANDIDATES]:
            if self.holds(key, view):
                # Buffers come in the same order each time, so the next one's part is now first.
                candidates.remove(key)
                break
        else:
            writer = PartWriter(self, sample)
            writer.write(view)
            key = writer.close()
        candidates.append(key)
        return key

    def commit(self, manifest: Json) -> None:
        """Until the manifest's rename, a crash or a power cut leaves the checkpoint as it was."""
        folder, keys = self.folder, set(manifest["description"]["keys"])
        body = to_json(manifest)
        with open(create(folder.own + MANIFEST), "wb") as file:
            file.write(b"%b %08x\n%b" % (HEADER, crc32(body), body))
            file.truncate()
            os.fsync(file.fileno())
        for key in keys.intersection(self.drafts):
            with open(self.drafts[key], "r+b") as draft:
                os.fsync(draft.fileno())
        for key in keys.intersection(self.drafts):
            os.rename(self.drafts[key], f"{folder.path}/{key}")
        sync_folder(folder.path)
        os.rename(folder.own + MANIFEST, folder.path + MANIFEST)
        sync_folder(folder.path)
        for path in paths_in(folder.path):
            name = os.path.basename(path)
            if name.startswith(PART) and name not in keys:
                os.rename(path, f"{folder.own}/{name}")


def remove_drafts(folder: Folder) -> None:
    for path in paths_in(folder.own):
        if os.path.basename(path).startswith(PART):
            remove(path)
