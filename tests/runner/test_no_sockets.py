"""The `files` wire where the system refuses sockets. Most tests are those of the other suites."""
import os
import signal
import subprocess

import test_death
import test_once
import test_tools
import test_wire
from sandbox import Sandboxed
from wire import RunnerTest, is_running, wait_until

TOOL = "from holdfast_tools import echo; echo(a=1)"


class Wire(Sandboxed, test_wire.Files):
    # These need a stream, or the abstract socket.
    test_a_kernel_started_over_one_wire_answers_over_the_other = None
    test_a_new_attach_displaces_the_old_link = None
    test_a_kernel_outlasts_the_removal_of_its_directory = None


class Death(Sandboxed, test_death.Files):
    # The cells use asyncio, which needs `socketpair`.
    refused = ("socket",)
    # This needs a stream.
    test_dispose_ends_a_running_cell_as_closed = None


class Tools(Sandboxed, test_tools.Files, test_tools.Callers):
    # The cells use asyncio, which needs `socketpair`.
    refused = ("socket",)

    def test_child_processes_can_call(self):
        """Python's fork server needs a socket, so it is left out."""
        self.value("import multiprocessing as mp\nfrom holdfast_tools import echo\n"
                   "def f(i): return echo(i=i)['i']", tools=["echo"])
        for method in ("fork", "spawn"):
            code = f"with mp.get_context({method!r}).Pool(2) as p: r = p.map(f, [1, 2])"
            self.assertEqual(self.value(code + "\nr", tools=["echo"]), "[1, 2]")


class PerCall(Sandboxed, test_once.NoForkFiles):
    # Without a directory or a socket, displays and tool calls can't reach the supervisor.
    test_the_cell_runs_and_the_process_exits = None
    test_magics_work = None
    test_without_a_directory_tools_say_why_they_fail = None


class EachRefusal(Sandboxed, RunnerTest):
    def test_a_kernel_lives_its_whole_life_whichever_call_is_refused(self):
        for self.refused, code in ((["socket"], "socket(1)"),
                                   (["bind"], "socket(1).bind('s')"),
                                   (["connect"], "socket(1).connect('s')"),
                                   (["mkfifo"], "os.mkfifo('f')"),
                                   (["socket", "socketpair"], "socket(1)")):
            kernel = self.spawn()
            log = kernel.run("import os; from socket import socket; display(1); " + code)
            self.assertEqual((log.error.split(":")[0], len(log.displays)), ("PermissionError", 1))
            self.assertEqual(self.value(TOOL, kernel, tools=["echo"]), "{'a': 1}")
            self.assertEqual(kernel.dispose().verb, "disposed")
            self.assertFalse(is_running(kernel.hello["pid"]) or os.listdir(self.base))

    def test_a_directory_that_can_hold_no_socket_and_no_fifo_serves(self):
        self.refused = ["mkfifo"]
        no_socket_files = ("import _socket\nclass S(_socket.socket):\n def bind(s, a):\n"
                           "  if a[0] != '\\0': raise OSError(95, 'not supported')\n"
                           "  super().bind(a)\n_socket.socket = S\n")
        kernel = self.spawn(before=no_socket_files)
        self.assertEqual(self.value(TOOL, kernel, tools=["echo"]), "{'a': 1}")
        self.assertFalse({"socket", "wake"} & set(os.listdir(kernel.hello["dir"])))
        twin = self.spawn({"id": kernel.request["id"]}, before=no_socket_files)
        self.assertEqual(twin.hello["pid"], kernel.hello["pid"])

    def test_spawn_says_that_it_cannot_if_nothing_could_reach_the_kernel(self):
        self.refused = ["socket", "mkfifo"]
        self.assertIn("not permitted", self.spawn().cannot["reason"])
        self.assertEqual(os.listdir(self.base), [])

    def test_a_kernel_that_is_out_of_reach_is_not_reported_dead(self):
        self.refused = ["mkfifo"]
        kernel = self.spawn(stderr=subprocess.DEVNULL)
        self.refused = ["socket"]
        attach = {"mode": "attach", **kernel.address()}
        self.assertEqual(kernel.open(attach).rest(), [])
        self.refused = []
        self.assertEqual(self.value("1", kernel), "1")

    def test_a_stream_does_not_take_a_kernel_without_sockets_for_dead(self):
        self.value("x = 1")
        with open(self.root / "errors", "w") as self.kernel.options["stderr"]:
            stream = self.kernel.open({"mode": "attach", "wire": "stream", **self.kernel.address()})
        del self.kernel.options["stderr"]
        self.assertEqual(stream.rest(), [])
        self.assertIn("use the `files` wire", (self.root / "errors").read_text())
        self.assertEqual(self.value("x"), "1")

    def test_a_cell_may_close_every_descriptor(self):
        self.value(TOOL, tools=["echo"])
        for _ in range(2):
            self.value("import os; os.closerange(0, 4096)")
            log = self.kernel.run("import sys; print(1); print(2, file=sys.stderr); echo(a=3)",
                                  tools=["echo"])
            self.assertEqual((log.stdout, log.stderr, log.value), ("1\n", "2\n", "{'a': 3}"))

    def test_sigterm_ends_a_worker_that_is_stuck_in_c(self):
        log = self.kernel.begin("print(1); sum(range(10 ** 15))")
        self.kernel.until(lambda: log.stdout)
        os.kill(self.kernel.hello["pid"], signal.SIGTERM)
        self.assertEqual(self.kernel.death()["detail"], "signal 15 (SIGTERM)")

    def test_a_stopped_supervisor_is_disposed_of_all_the_same(self):
        pids = [self.kernel.hello["pid"], self.kernel.supervisor()]
        os.kill(pids[1], signal.SIGSTOP)
        self.assertEqual(self.kernel.dispose().verb, "disposed")
        wait_until(lambda: not any(map(is_running, pids)))
        self.assertEqual(os.listdir(self.base), [])

    def test_dispose_notices_a_supervisor_that_dies_before_it_accepts(self):
        """Otherwise it would wait out its patience, and then signal a pid that is free again."""
        kernel, supervisor = self.kernel, self.kernel.supervisor()
        os.kill(supervisor, signal.SIGSTOP)
        command = kernel.open({"mode": "dispose", "dispose": [kernel.address()]})
        self.assertEqual(command.next().verb, "pong")
        os.kill(supervisor, signal.SIGKILL)
        self.assertIn("disposed", [found.verb for found in command.rest()])
