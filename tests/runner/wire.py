"""A small host for the runner's tests. It speaks docs/wire.md to the embedded programs."""
import base64
import functools
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
import zlib
from collections import namedtuple
from pathlib import Path

PYTHON = os.environ.get("HOLDFAST_TEST_PYTHON") or sys.executable
ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("HOLDFAST_TEST_PROGRAMS") or ROOT / "build/protocol/embedded")
BOOT = "import sys;exec(sys.stdin.buffer.readline())"
# Only a hang takes this long.
PATIENCE = 60
PIECE = 48 * 1024
PACKS = ("cells", "workspace", "tools", "jobs", "script", "notebook", "magics", "habits", "flow")
# This one goes only ahead of an operation.
LATER_PACK = "operations"
TEXTS = ("stdout", "stderr", "value", "background")

Frame = namedtuple("Frame", "verb cell index offset total payload")


@functools.lru_cache(None)
def embedded(name):
    return (PROGRAMS / name).read_bytes()


def frame(verb, cell=0, index=0, offset=0, total=0, payload=b""):
    body = f"{verb} {cell} {index} {offset} {total} ".encode() + base64.b64encode(payload)
    return b"~hf1 %08x %b\n" % (zlib.crc32(body), body)


def pieces(verb, data, cell=0, index=0, size=PIECE):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return [frame(verb, cell, index, at, len(data), data[at:at + size])
            for at in range(0, len(data), size)]


def document(*arguments):
    return b"".join(pieces(*arguments))


def packs(*names):
    return b"".join(document("pack", embedded(name + "_pack"), 0, index)
                    for index, name in enumerate((*PACKS, LATER_PACK)) if name in (names or PACKS))


def raw_frame(verb, cell, index, offset, payload):
    header = f"{verb} {cell} {index} {offset} 0 *{len(payload)}".encode()
    return b"~hf1 %08x %b\n%b" % (zlib.crc32(payload, zlib.crc32(header)), header, payload)


def cell_terms(number, code, tools=(), **terms):
    return {"code": code, "token": f"token-{number}", "timeout": PATIENCE, "on_timeout": "kill",
            "idle_timeout": 2 * PATIENCE, "max_tool_calls": 50, "tools_module": "holdfast_tools",
            "tools": [{"name": tool} if isinstance(tool, str) else tool for tool in tools], **terms}


def parse(line):
    if b"~hf1 " not in line:
        return None
    crc, body = line[line.index(b"~hf1 ") + 5:].split(b" ", 1)
    assert int(crc, 16) == zlib.crc32(body), line
    verb, *numbers, payload = body.split(b" ")
    payload = base64.b64decode(payload, validate=True)
    assert len(payload) <= PIECE
    return Frame(verb.decode(), *map(int, numbers), payload)


def wait_until(condition):
    """For states that no event announces, such as another process being gone."""
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.005)


def process_fields(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def is_running(pid):
    return process_fields(pid)[:1] not in ([], ["Z"])


class Command:
    """One command on the far machine."""

    def __init__(self, request, frames=b"", before="", starter=None, ends=True, **options):
        # Either program can start a kernel on either wire. This way the suites try both.
        mode = request["mode"]
        if mode not in ("spawn", "once"):
            starter = embedded("attach_program")
        elif not starter:
            starter = embedded(f"{mode if request['wire'] == 'files' else 'compiled'}_program")
        self.process = subprocess.Popen([PYTHON, "-c", before + BOOT], bufsize=0, **options,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.buffer = b""
        self.printed = self.raw_frames = 0
        self.send(starter + document("open", request) + frames)
        if request["wire"] == "files" and ends:
            self.process.stdin.close()

    def send(self, data):
        try:
            while data:
                data = data[self.process.stdin.write(data):]
        except BrokenPipeError:
            pass

    def next(self):
        """The next frame, or None at the end."""
        while True:
            while b"\n" in self.buffer:
                line, _, self.buffer = self.buffer.partition(b"\n")
                if b" *" in line and line.startswith(b"~hf1 "):
                    return self.read_raw(line)
                if found := parse(line):
                    return found
            if not self.read():
                return None

    def read(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no answer"
        data = self.process.stdout.read(65536)
        self.printed += len(data)
        self.buffer += data
        return bool(data)

    def read_raw(self, line):
        _, crc, verb, *numbers, length = line.split(b" ")
        length = int(length[1:])
        assert length <= 256 * 1024
        while len(self.buffer) < length:
            assert self.read(), "a raw frame was cut short"
        payload, self.buffer = self.buffer[:length], self.buffer[length:]
        assert int(crc, 16) == zlib.crc32(payload, zlib.crc32(line[14:])), line
        self.raw_frames += 1
        return Frame(verb.decode(), *map(int, numbers), payload)

    def rest(self):
        frames = list(iter(self.next, None))
        self.process.wait(PATIENCE)
        self.close()
        return frames

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()


class Log:
    """One cell's events, put together."""

    def __init__(self, number):
        self.number = number
        self.index = 0
        self.count = None
        self.refused = False
        self.finished = None
        self.calls, self.displays, self.verbs = [], [], []
        self.raw = {verb: bytearray() for verb in TEXTS}
        self.totals = dict.fromkeys(TEXTS, 0)
        self.partial = b""

    def add(self, event):
        if event.index < self.index:
            return
        assert event.index == self.index and not self.finished, event
        self.index += 1
        self.verbs.append(event.verb)
        if event.verb == "started":
            self.count = event.offset
        elif event.verb in TEXTS:
            assert event.offset >= self.totals[event.verb]
            self.raw[event.verb] += event.payload
            self.totals[event.verb] = event.offset + len(event.payload)
        elif event.verb != "skip":
            self.partial = self.partial[:event.offset] + event.payload
            if len(self.partial) == event.total:
                self.add_document(event.verb, self.partial.decode())

    def add_document(self, verb, text):
        if verb == "call":
            header, arguments = text.split("\n", 1)
            self.calls.append(dict(json.loads(header), args=json.loads(arguments)))
        elif verb == "display":
            self.displays.append(json.loads(text))
        else:
            self.finished = json.loads(text)

    def __getattr__(self, name):
        return self.raw[name].decode("utf-8", "replace") if name in TEXTS else self.finished[name]


class Kernel:
    """The host's view of one kernel, over either wire."""

    def __init__(self, wire, request, **options):
        self.wire = wire
        self.request = {"mode": "spawn", "id": os.urandom(8).hex(), "claim": PATIENCE, **request}
        self.options = options
        self.link = None
        self.log = Log(0)
        self.outgoing = b""
        self.commands = 0
        self.hello = self.gone = self.cannot = self.failed = self.secrets = None
        self.unsupported = []
        self.pongs = []
        # What has come for operations and for a cell's whole output, and nobody has taken yet.
        self.flow_frames = []

    def open(self, request, frames=b"", wait=1.5):
        self.commands += 1
        request = {"wire": self.wire, "wait": wait, "linger": 0.2, **request}
        return Command(request, frames, **self.options)

    def spawn(self):
        self.link = self.open(self.request, wait=0)
        self.until(lambda: self.hello or self.cannot or self.failed)
        return self

    def address(self):
        return {key: self.hello[key] for key in ("dir", "incarnation", "machine")}

    def attach(self, wait=1.5):
        follow = [self.log.number, self.log.index] if self.log.number else None
        frames, self.outgoing = self.outgoing, b""
        self.link = self.open({"mode": "attach", "follow": follow, **self.address()}, frames, wait)

    def drop(self):
        if self.link:
            self.link.close()
        self.link = None

    def send(self, frames):
        if self.link and self.wire == "stream":
            self.link.send(frames)
        else:
            self.outgoing += frames

    def take(self, found):
        if found.verb in ("hello", "gone", "cannot", "failed", "secrets"):
            setattr(self, found.verb, json.loads(found.payload))
        elif found.verb == "pong":
            self.pongs.append(found.index)
        elif found.verb == "unsupported":
            self.unsupported.append(found.payload.decode())
        elif found.verb in ("taken", "output", "operated"):
            self.flow_frames.append(found)
        elif found.verb == "refused":
            self.log.refused |= found.cell == self.log.number
        elif found.verb != "end" and found.cell == self.log.number:
            self.log.add(found)

    def step(self, wait=1.5):
        if not self.link:
            self.attach(wait)
        if self.wire == "files":
            link, self.link = self.link, None
            frames = link.rest()
            assert link.printed <= 256 * 1024
            assert frames[-1].verb in ("end", "gone", "cannot", "failed"), frames[-1]
            for found in frames:
                self.take(found)
        else:
            found = self.link.next()
            assert found, "the link closed"
            self.take(found)

    def until(self, condition, wait=1.5):
        give_up = time.monotonic() + PATIENCE
        while not condition():
            assert not self.gone and time.monotonic() < give_up, (self.gone, self.log.raw)
            self.step(wait)

    def ping(self):
        number = len(self.pongs) + 1
        self.send(frame("ping", 0, number))
        self.until(lambda: number in self.pongs, wait=0)

    def begin(self, code, number=None, **terms):
        if not set(PACKS) <= set(self.hello["capabilities"]):
            self.send(packs())
        self.log = Log(number or self.log.number + 1)
        self.send(document("cell", cell_terms(self.log.number, code, **terms), self.log.number))
        return self.log

    def reply(self, call, value=None, error=None):
        data = b"-" + error.encode() if error else b"+" + json.dumps(value).encode()
        self.send(document("reply", data, self.log.number, call["id"]))

    def finish(self):
        """Waits for the cell's end, and answers each tool call with its arguments."""
        log, answered = self.log, 0
        while not (log.finished or log.refused or self.gone):
            for call in log.calls[answered:]:
                self.reply(call, call["args"])
            answered = len(log.calls)
            self.until(lambda: log.finished or log.refused or self.gone or log.calls[answered:])
        return log

    def run(self, code, **terms):
        self.begin(code, **terms)
        return self.finish()

    def interrupt(self, grace="", request=1):
        payload = str(grace).encode()
        self.send(frame("interrupt", self.log.number, request, 0, len(payload), payload))

    def death(self):
        self.until(lambda: self.gone)
        return self.gone

    def supervisor(self):
        return int(process_fields(self.hello["pid"])[1])

    def dispose(self, **request):
        """Returns the `disposed` frame. On `files` that can take several commands."""
        while True:
            for found in self.open({"mode": "dispose", "dispose": [self.address()],
                                    **request}).rest():
                if found.verb == "disposed":
                    return found
            assert request.get("wire", self.wire) == "files"

    def close(self):
        if self.hello and self.hello["dir"]:
            self.dispose()
        self.drop()


class RunnerTest(unittest.TestCase):
    wire = "stream"

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="runner-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        self.base, self.cwd = self.root / "base", self.root / "cwd"
        self.base.mkdir()
        self.cwd.mkdir()

    def prepare(self, request=None, env=None, **options):
        kernel = Kernel(self.wire, {"remote_dir": str(self.base), **(request or {})},
                        env={**os.environ, **(env or {})}, **{"cwd": self.cwd, **options})
        self.addCleanup(kernel.close)
        return kernel

    def spawn(self, *arguments, **options):
        return self.prepare(*arguments, **options).spawn()

    @functools.cached_property
    def kernel(self):
        return self.spawn()

    def value(self, code, kernel=None, **terms):
        """The value of a cell that has to succeed."""
        log = (kernel or self.kernel).run(code, **terms)
        self.assertEqual(log.status, "success", log.stderr)
        return log.value
