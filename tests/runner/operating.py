"""The host's side of docs/operations.md, for the runner's tests."""
import json
import random
import time
import zlib
from collections import namedtuple

from wire import LATER_PACK, PACKS, PATIENCE, PIECE, RunnerTest, document, frame, packs, raw_frame

Entry = namedtuple("Entry", "kind path content mode mtime", defaults=(b"", b"", 0o644, 10 ** 18))


def encode(entry):
    path = entry.path.encode() if isinstance(entry.path, str) else entry.path
    data = b"%b %d %d %d %d\n%b%b" % (entry.kind.encode(), entry.mode, entry.mtime, len(path),
                                      len(entry.content), path, entry.content)
    return data + b"%08x" % zlib.crc32(data)


def archive(*entries, name=b"source"):
    files = [entry for entry in entries if entry.kind != "folder"]
    totals = b"%d %d %b" % (len(files), sum(len(entry.content) for entry in files), name)
    return b"".join(map(encode, [Entry("hfa1", b"", totals), *entries, Entry("end")]))


def entries_of(data):
    entries, at = [], 0
    while at < len(data):
        start = data.index(b"\n", at) + 1
        kind, *numbers = data[at:start].split()
        mode, mtime, path_size, size = map(int, numbers)
        end = start + path_size + size
        assert int(data[end:end + 8], 16) == zlib.crc32(data[at:end])
        entries.append(Entry(kind.decode(), bytes(data[start:start + path_size]),
                             bytes(data[start + path_size:end]), mode, mtime))
        at = end + 8
    return entries


def file(content=b"", path=b"", **fields):
    return Entry("file", path, content, **fields)


def folder(path=b"", mode=0o755, **fields):
    return Entry("folder", path, mode=mode, **fields)


def link(path, target):
    return Entry("link", path, target)


def noise(size):
    """Bytes with newlines and frame marks among them."""
    return (b"\n~hf1 00000000 ping 0 1 0 0 \n" + random.Random(size).randbytes(size))[:size]


class Puller:
    """Takes one flow's output. After a drop it goes on from what it has."""

    def __init__(self, kernel, cell, index, start=0, window=1 << 20, raw=True):
        self.kernel, self.cell, self.index = kernel, cell, index
        self.start, self.window = start, window
        self.raw = raw and kernel.wire == "stream"
        self.output = bytearray()
        self.sizes = []
        self.pulled = None

    def pull(self):
        offset = self.start + len(self.output)
        if self.pulled != (offset, self.window) or not self.kernel.link:
            self.pulled = offset, self.window
            self.kernel.send(frame("pull", self.cell, self.index, offset, offset + self.window,
                                   b"raw" * self.raw))

    def collect(self):
        frames = self.kernel.flow_frames
        for found in [each for each in frames if each[1:3] == (self.cell, self.index)]:
            frames.remove(found)
            self.take(found)

    def take(self, found):
        assert found.verb == "output" and found.offset == self.start + len(self.output), found[:5]
        assert found.offset + len(found.payload) <= sum(self.pulled)
        self.sizes.append(len(found.payload))
        self.output += found.payload


class Operation(Puller):
    def __init__(self, kernel, kind, arguments=None, data=None, terms=None, **options):
        super().__init__(kernel, 0, random.getrandbits(63), **options)
        self.data = data
        self.sent = 0
        self.ended = data is None
        self.taken = self.outcome = None
        kernel.serial = getattr(kernel, "serial", 0) + 1
        self.terms = {"kind": kind, "arguments": arguments or {}, "serial": kernel.serial,
                      "after": kernel.log.number, "patience": PATIENCE,
                      "idle_timeout": 2 * PATIENCE, **(terms or {})}
        # Input is held back from here on, so that a test can act in the middle.
        self.hold_at = None

    def request(self):
        return document("operate", self.terms, 0, self.index)

    def begin(self):
        listed = self.kernel.hello["capabilities"]
        if missing := [name for name in (*PACKS, LATER_PACK) if name not in listed]:
            self.kernel.send(packs(*missing))
            listed += missing
        self.kernel.send(self.request())
        return self

    def piece(self, offset, data):
        if self.raw:
            return raw_frame("input", 0, self.index, offset, data)
        return frame("input", 0, self.index, offset, 0, data)

    def give(self):
        if not self.kernel.link:
            self.sent, self.ended = self.taken or 0, self.data is None
        if self.ended:
            return
        limit = min(len(self.data), (self.taken or 0) + self.window,
                    len(self.data) if self.hold_at is None else self.hold_at)
        while self.sent < limit:
            data = self.data[self.sent:min(limit, self.sent + (256 * 1024 if self.raw else PIECE))]
            self.kernel.send(self.piece(self.sent, data))
            self.sent += len(data)
        if self.sent == len(self.data) and self.hold_at is None:
            self.ended = True
            self.kernel.send(self.piece(self.sent, b""))

    def take(self, found):
        assert not self.outcome, found[:5]
        if found.verb == "taken":
            assert (self.taken or 0) <= found.offset
            self.taken = found.offset
        elif found.verb == "operated":
            self.outcome = json.loads(found.payload)
            assert self.outcome.get("bytes") in (None, len(self.output))
        else:
            super().take(found)

    def step(self):
        self.pull()
        self.give()
        self.kernel.step()
        self.collect()

    def until(self, condition):
        give_up = time.monotonic() + PATIENCE
        self.collect()
        while not condition():
            assert not (self.outcome or self.kernel.gone), (self.outcome, self.kernel.gone)
            assert time.monotonic() < give_up
            self.step()
        return self

    def finish(self):
        return self.until(lambda: self.outcome)

    def pause_at(self, offset):
        self.hold_at = offset
        return self.until(lambda: self.taken == offset)

    def resume(self):
        self.hold_at = None
        return self.finish()

    def abandon(self):
        self.kernel.send(frame("abandon", 0, self.index, self.terms["serial"]))
        return self

    @property
    def code(self):
        return self.outcome.get("error_code")


class OperationTest(RunnerTest):
    def begin(self, kind, arguments=None, data=None, kernel=None, **options):
        return Operation(kernel or self.kernel, kind, arguments, data, **options).begin()

    def operate(self, *arguments, **options):
        return self.begin(*arguments, **options).finish()

    def output_of(self, operation):
        """The output of an operation that has to succeed."""
        self.assertIsNone(operation.finish().code, operation.outcome)
        return bytes(operation.output)

    def answer(self, *arguments, **options):
        return json.loads(self.output_of(self.begin(*arguments, **options)))

    def get(self, name, **options):
        return self.answer("get", {"name": name}, **options)

    def set(self, name, data, **options):
        self.assertEqual(self.output_of(self.begin("set", {"name": name}, data, **options)), b"")

    def begin_upload(self, *entries, to=None, overwrite=False, data=None, **options):
        return self.begin("upload", {"to": to, "name": "source", "overwrite": overwrite},
                          archive(*entries) if data is None else data, **options)

    def assert_fails(self, operation, code, text=""):
        self.assertEqual(operation.finish().code, code, operation.outcome)
        self.assertIn(text, operation.outcome["error"])

    def tree(self, root=None):
        """Each file's content, each link's target, and None for each folder."""
        root = root or self.cwd
        return {str(path.relative_to(root)): str(path.readlink()) if path.is_symlink()
                else None if path.is_dir() else path.read_bytes() for path in root.rglob("*")}

    def need(self, module):
        if self.kernel.run("import " + module).status != "success":
            self.skipTest(module + " is not installed")


def peak_memory(pid):
    with open(f"/proc/{pid}/status") as status:
        return int(status.read().partition("VmHWM:")[2].split()[0]) * 1024
