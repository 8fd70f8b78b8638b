"""Runs the real program in private directories. `HOLDFAST` names it; the default is build/."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = os.environ.get("HOLDFAST", str(Path(__file__).resolve().parents[3] / "build/holdfast"))
PYTHON = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
# Only a test that is failing waits this long.
PATIENCE = int(os.environ.get("HOLDFAST_TEST_PATIENCE", "90"))
# A cell whose variables can all be saved, but for `conn`.
STATE = "import socket; conn = socket.socket(); x = 41; f = lambda: x + 1"


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def until_exists(path):
    """Code for a cell that goes on once the test has made `path`."""
    return f"import os, time\nwhile not os.path.exists({str(path)!r}): time.sleep(0.01)\n"


def print_later(text):
    """Code that starts a thread, which prints `text` when `ProgramTest.let_it_print` says so."""
    thread = until_exists("go") + f"print({text!r}); open('done', 'w').close()"
    return f"import threading; threading.Thread(target=exec, args=[{thread!r}, {{}}]).start()"


class LineReader:
    def __init__(self, pipe):
        self.pipe = pipe
        self.buffer = bytearray()

    def line(self):
        """The next line, or None at the end."""
        searched = 0
        while (end := self.buffer.find(b"\n", searched)) < 0:
            searched = len(self.buffer)
            if not select.select([self.pipe], [], [], PATIENCE)[0]:
                raise AssertionError("gave up waiting for a line")
            chunk = os.read(self.pipe.fileno(), 1 << 20)
            if not chunk:
                return None
            self.buffer += chunk
        line = self.buffer[:end].decode()
        del self.buffer[:end + 1]
        return line


class Server:
    """A caller of `holdfast serve`. It reads only when asked to."""

    def __init__(self, process):
        self.process = process
        self.reader = LineReader(process.stdout)
        self.unclaimed = []
        self.last_id = 0

    def send_line(self, line):
        self.process.stdin.write((line if isinstance(line, bytes) else line.encode()) + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        self.last_id += 1
        self.send_line(
            json.dumps({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}))
        return self.last_id

    def answer(self, request, **outcome):
        self.send_line(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}))

    def read(self):
        line = self.reader.line()
        if line is None:
            raise AssertionError(f"the server left with code {self.process.wait()}")
        return json.loads(line)

    def exchange(self, line):
        self.send_line(line)
        return self.read()

    def claim(self, wanted):
        for index, message in enumerate(self.unclaimed):
            if wanted(message):
                return self.unclaimed.pop(index)
        while not wanted(message := self.read()):
            self.unclaimed.append(message)
        return message

    def incoming(self, method):
        return self.claim(lambda message: message.get("method") == method)

    def response(self, request):
        return self.claim(lambda message: "method" not in message and message["id"] == request)

    def result(self, request):
        response = self.response(request)
        assert "result" in response, response
        return response["result"]

    def call(self, method, **params):
        return self.result(self.send(method, **params))

    def start(self, code, session="s", **params):
        return self.send("execute", session=session, code=code, **params)

    def run(self, code, **params):
        return self.result(self.start(code, **params))

    def chunks(self, stream="stdout"):
        """The `output` notifications that have been read so far."""
        return [message["params"] for message in self.unclaimed
                if message.get("method") == "output" and message["params"]["stream"] == stream]

    def streamed(self, stream="stdout"):
        return "".join(chunk["text"] for chunk in self.chunks(stream))


class SlowDisk:
    """Holds up the I/O on chosen files, in programs that start with `env` from now on."""

    def __init__(self, test):
        self.gates = test.root / "gates"
        self.gates.mkdir()
        # AddressSanitizer would insist on being loaded first.
        options = test.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        test.env.update(SLOW_DISK=str(self.gates), ASAN_OPTIONS=options,
                        LD_PRELOAD=str(Path(PROGRAM).with_name("libslow_disk.so")))
        test.addCleanup(self.release)

    def block(self, path):
        (self.gates / path.name).touch()

    def wait_until_met(self):
        wait_until(lambda: any(self.gates.glob("*.waiting")), "some I/O is held up")

    def release(self):
        for gate in self.gates.iterdir():
            gate.unlink()


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="hf-cli-")
        self.addCleanup(directory.cleanup)
        self.root = Path(directory.name).resolve()
        self.home, self.work, self.remote = (self.root / name for name in ("home", "work", "far"))
        for path in (self.home, self.work, self.remote):
            path.mkdir()
        self.state = self.root / "state/holdfast"
        self.checkpoints = self.root / "checkpoints"
        self.config = self.root / "config/holdfast/config.toml"
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(self.home),
                    "XDG_STATE_HOME": str(self.state.parent),
                    "XDG_CONFIG_HOME": str(self.config.parents[1]),
                    **{name: value for name, value in os.environ.items()
                       if name.endswith("SAN_OPTIONS")}}
        self.addCleanup(self.close_sessions, self.state)

    def close_sessions(self, state):
        flags = ["--config", os.devnull, "--state-dir", state]
        listing = json.loads(self.holdfast("sessions", "--json", *flags).stdout)
        for session in {entry.get("session") for entry in listing["sessions"]} - {None, ""}:
            self.holdfast("close", f"--session={session}", *flags)

    def assert_peak_below(self, server, megabytes):
        process = Path(f"/proc/{server.process.pid}")
        with self.subTest("peak memory"):
            if re.search(r"/lib[at]san\.", (process / "maps").read_text()):
                self.skipTest("a sanitizer's own memory hides the program's")
            kibibytes = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
            self.assertLess(kibibytes / 1024, megabytes)

    def write_config(self, text):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_bytes(text if isinstance(text, bytes) else text.encode())

    def argv(self, words):
        # The idle limit ends the kernels of a test run that was killed.
        private = ["--python", PYTHON, "--remote-dir", self.remote, "--idle-timeout", "600",
                   "--checkpoint-dir", self.checkpoints]
        runs_cells = words and words[0] in ("exec", "serve", "mcp", "repl", "save", "restore")
        return [PROGRAM, *words[:1], *(private if runs_cells else []), *words[1:]]

    def holdfast(self, *words, stdin=b"", stdout=subprocess.PIPE):
        done = subprocess.run(self.argv(words), input=stdin, stdout=stdout, stderr=subprocess.PIPE,
                              cwd=self.work, env=self.env, timeout=PATIENCE)
        done.stdout, done.stderr = (done.stdout or b"").decode(), done.stderr.decode()
        return done

    def spawn(self, *words, stderr=subprocess.PIPE):
        """In a process group of its own, as a shell starts a job."""
        process = subprocess.Popen(self.argv(words), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=stderr, cwd=self.work, env=self.env,
                                   start_new_session=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def serve(self, *flags):
        """Its log goes to `self.root / "log"`."""
        with open(self.root / "log", "ab") as log:
            return Server(self.spawn("serve", *flags, stderr=log))

    def exec_json(self, code, *flags):
        done = self.holdfast("exec", "--json", *flags, code)
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def let_it_print(self):
        (self.work / "go").touch()
        wait_until((self.work / "done").exists, "the thread has printed")

    def kill_kernel(self, pid):
        os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the kernel has gone")

    def wait_for_checkpoint(self):
        wait_until(lambda: any(self.checkpoints.glob("*/manifest")), "there is a checkpoint")

    def make_stale(self, run):
        """Waits for a first checkpoint, and then runs a cell that no checkpoint holds."""
        self.wait_for_checkpoint()
        run("import os; x = 2\nclass KillsItsSaver:\n    def __reduce__(self): os.kill(0, 9)\n"
            "killer = KillsItsSaver()")

    def assert_prints(self, done, stdout, code=0):
        self.assertEqual((done.returncode, done.stdout), (code, stdout), done.stderr)

    def assert_refused(self, done, *phrases):
        self.assert_prints(done, "", code=2)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def assert_has(self, actual, **expected):
        self.assertEqual({key: actual.get(key) for key in expected}, expected, str(actual)[:3000])
