"""The `files` wire runs on its files, and loses nothing when they or its commands fail."""
import ast
import base64
import itertools
import json
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

from sandbox import Sandboxed
from wire import Command, Log, RunnerTest, cell_terms, document, is_running, parse, wait_until

# Copies all that a command writes to, or reads from, anything but a file and its own stdio.
SPY = """import os
def spy(plain, log=open(%r, 'ab', 0)):
    def call(fd, argument):
        result = plain(fd, argument)
        if fd > 2 and os.fstat(fd).st_mode >> 12 != 8:
            log.write(result if plain is read else argument)
        return result
    return call
read = os.read
os.read, os.write = spy(os.read), spy(os.write)
"""
# Runs a statement in a command, just before the file with that name is opened for reading.
BEFORE_READING = """import os, sys
def hook(event, arguments):
    if event == 'open' and %r in str(arguments[0]) and not arguments[2] & os.O_WRONLY:
        path = arguments[0]; %s
sys.addaudithook(hook)
"""
# Kills a command just before the given one of its system calls on files, FIFOs and sockets.
KILL_AT = """import itertools, os, sys
steps = itertools.count(1)
def watch(frame, event, function):
    if event == 'c_call' and function in (os.open, os.mkfifo, os.write, os.ftruncate, os.read,
                                          os.unlink) and next(steps) == %d:
        os.kill(os.getpid(), 9)
sys.setprofile(watch)
"""
ECHO = "from holdfast_tools import echo; print('printed'); echo(word='argument')"


class Files(RunnerTest):
    wire = "files"

    def path(self, name):
        return Path(self.kernel.hello["dir"], name)

    def test_a_command_whose_input_pauses_gives_a_sign_of_life_before_more_comes(self):
        request = {"mode": "attach", "wire": "files", "wait": 0, **self.kernel.address()}
        command = Command(request, b"noise\n" * 4000, ends=False)
        self.addCleanup(command.close)
        self.assertEqual(command.next().verb, "pong")
        command.process.stdin.close()
        self.assertIn("hello", [found.verb for found in command.rest()])

    def traffic_of_a_cell(self, before=""):
        """Runs a cell that calls a tool. Returns the verbs of the frames that were in no file."""
        kernel, spied = self.kernel, self.root / "spied"
        kernel.options["before"] = SPY % str(spied) + before
        log = kernel.run(ECHO, tools=["echo"])
        del kernel.options["before"]
        self.assertEqual((log.stdout, log.value), ("printed\n", "{'word': 'argument'}"))
        self.traffic = spied.read_bytes()
        spied.unlink()
        lines = (b"~hf1 " + part.split(b"\n")[0] for part in self.traffic.split(b"~hf1 ")[1:])
        return {parse(line).verb for line in lines}

    def test_cells_results_calls_and_replies_travel_only_in_files(self):
        self.value("1")
        # Its `hello` shows that the packs have arrived.
        self.kernel.ping()
        self.assertEqual(self.traffic_of_a_cell(), {"hello", "end"})
        for word in (b"printed", b"argument"):
            self.assertNotIn(word, self.traffic)
        self.assertEqual(json.loads(self.path("cells/cell_req_000002.json").read_text())["code"],
                         ECHO)
        events = json.loads(self.path("cells/cell_res_000002.json").read_text())["events"]
        self.assertIn(base64.b64encode(b"{'word': 'argument'}").decode(), "".join(events))
        self.assertTrue(self.path("rpc/req_000001").read_text().endswith('{"word":"argument"}'))
        self.assertEqual(self.path("rpc/res_000001").read_text(), '+{"word": "argument"}')

    def test_an_answer_whose_file_vanishes_is_sent_again_without_it(self):
        self.value("1")
        verbs = self.traffic_of_a_cell(BEFORE_READING % ("/rpc/req_", "os.unlink(path)"))
        self.assertEqual({"call", "finished", "cell"} & verbs, {"call"})
        verbs = self.traffic_of_a_cell(BEFORE_READING % ("/cell_res_", "os.truncate(path, 9)"))
        self.assertEqual({"finished", "cell"} & verbs, {"finished"})

    def test_a_request_that_changes_on_disk_does_not_run_as_changed(self):
        self.value("x = 0")
        supervisor, request = self.kernel.supervisor(), self.path("cells/cell_req_000002.json")
        os.kill(supervisor, signal.SIGSTOP)
        self.addCleanup(os.kill, supervisor, signal.SIGCONT)
        self.kernel.begin("x += 1; x")
        self.kernel.attach()
        wait_until(lambda: request.exists() and request.read_text())
        request.write_text(request.read_text().replace("+= 1", "+= 2"))
        os.kill(supervisor, signal.SIGCONT)
        self.assertEqual(self.kernel.finish().value, "1")

    def test_a_kernel_whose_state_offers_no_files_is_sent_whole_frames(self):
        state = self.path("state")
        state.write_text(state.read_text().replace('"reads_files"', '"other_thing"'))
        self.assertLessEqual({"cell", "call", "reply", "finished"}, self.traffic_of_a_cell())

    def test_a_kernel_outlasts_the_removal_of_its_folders(self):
        self.value("x = 1")
        for name in ("cells", "rpc", "links"):
            shutil.rmtree(self.path(name))
        self.assertEqual(self.value(ECHO + "; x", tools=["echo"]), "1")

    def test_every_file_is_the_owners_alone_and_no_greeting_is_on_disk(self):
        kernel = self.spawn({"pass_env": {"WORD": "unprinted-secret"}}, umask=0)
        log = kernel.begin(ECHO, tools=["echo"])
        kernel.until(lambda: log.calls)
        kernel.finish()
        for path in self.base.rglob("*"):
            # The mode of a socket's own file is not portable. Its directory guards it.
            if not path.is_socket():
                self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)
            if path.is_file():
                self.assertNotIn(b"unprinted-secret", path.read_bytes())

    def killed_at(self, step, frames):
        """Sends frames in a command that dies at that step. Returns whether it got so far."""
        kernel = self.kernel
        kernel.options["before"] = KILL_AT % step
        kernel.send(frames)
        kernel.attach()
        del kernel.options["before"]
        command, kernel.link = kernel.link, None
        command.rest()
        return command.process.returncode == -signal.SIGKILL

    def test_a_command_killed_at_any_step_loses_nothing_and_repeats_nothing(self):
        kernel = self.kernel
        self.value("from holdfast_tools import echo; runs = []", tools=["echo"])
        for step in itertools.count(1):
            log = kernel.log = Log(step + 1)
            code = f"runs.append({step}); print('once'); echo()"
            cell = document("cell", cell_terms(log.number, code, ["echo"]), log.number)
            killed = self.killed_at(step, cell)
            kernel.send(cell)
            kernel.until(lambda: log.calls)
            reply = document("reply", b"+%d" % step, log.number, 1)
            killed |= self.killed_at(step, reply)
            kernel.send(reply)
            kernel.until(lambda: log.finished)
            self.assertEqual((log.stdout, log.value, len(log.calls)), ("once\n", str(step), 1))
            if not killed:
                break
        self.assertGreater(step, 15)
        # FIFOs that no supervisor was told of go once they are old.
        self.assertTrue(os.listdir(self.path("links")))
        for path in self.path("links").iterdir():
            os.utime(path, (0, 0))
        self.assertEqual(ast.literal_eval(self.value("runs")), list(range(1, step + 1)))
        self.assertEqual([len(os.listdir(self.path(name))) for name in ("cells", "rpc", "links")],
                         [2, 0, 0])


class FullDisk(RunnerTest):
    """The kernel's directory is on a small tmpfs, in a mount namespace of the test's own."""

    wire = "files"

    def setUp(self):
        super().setUp()
        script = 'mount -t tmpfs -o size=1m,nr_inodes=64 none "$0" && echo && exec cat'
        holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", script, self.base],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(holder.communicate)
        if not holder.stdout.readline():
            self.skipTest("a tmpfs can't be mounted here")
        self.base = Path(f"/proc/{holder.pid}/root{self.base}")
        self.value("from holdfast_tools import echo; runs = 0", tools=["echo"])
        # A cell's start frees the files of the one before, which would make room again.
        for path in self.base.glob("*/cells/*"):
            path.unlink()

    def fill_blocks(self):
        with self.assertRaisesRegex(OSError, "No space"):
            (self.base / "filler").write_bytes(bytes(2 << 20))

    def check_a_large_cell_runs_once(self):
        code = f"runs += 1; print(echo(a={'a' * 300_000!r})['a']); runs"
        for _ in range(2):
            log = self.kernel.run(code, tools=["echo"], number=2)
            self.assertEqual((log.value, len(log.stdout)), ("1", 300_001))

    def test_a_cell_and_its_tool_call_get_through(self):
        self.fill_blocks()
        self.check_a_large_cell_runs_once()
        self.assertEqual(list(self.base.glob("*/cells/*")), [])

    def test_a_disk_that_fills_in_mid_cell_loses_no_output(self):
        code = ("print('a' * 100_000); echo()\n"
                f"open({str(self.base / 'filler')!r}, 'wb', 0).write(bytes(2 << 20))\n"
                "print('b' * 900_000)")
        log = self.kernel.run(code, tools=["echo"])
        self.assertEqual(log.stdout, "a" * 100_000 + "\n" + "b" * 900_000 + "\n")

    def test_the_last_log_of_a_kernel_that_dies_unheard_is_served_from_memory(self):
        self.fill_blocks()
        os.mkfifo(self.cwd / "gate")
        log = self.kernel.begin("import os; open('gate').read(); print('last'); os._exit(3)")
        self.kernel.until(lambda: log.count)
        (self.cwd / "gate").write_text("")
        wait_until(lambda: not is_running(self.kernel.hello["pid"]))
        self.assertEqual((self.kernel.death()["detail"], log.stdout), ("exit code 3", "last\n"))

    def test_a_disk_without_inodes_loses_nothing(self):
        with self.assertRaisesRegex(OSError, "No space"):
            for number in range(64):
                (self.base / str(number)).touch()
        self.check_a_large_cell_runs_once()


class FullDiskWithoutSockets(Sandboxed, FullDisk):
    def test_a_disk_without_inodes_loses_nothing(self):
        """No FIFO can be made, so commands fail until there is room, and the result waits."""
        kernel = self.kernel
        kernel.run("runs += 1; runs")
        with self.assertRaisesRegex(OSError, "No space"):
            for number in range(64):
                (self.base / str(number)).touch()
        kernel.options["stderr"] = subprocess.DEVNULL
        self.assertEqual(kernel.open({"mode": "attach", **kernel.address()}).rest(), [])
        for name in "0123":
            (self.base / name).unlink()
        self.assertEqual(kernel.run("runs += 1; runs", number=2).value, "1")
