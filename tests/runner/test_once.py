"""Machines where no kernel can be started, and the one process per call that stands in."""
import os

from wire import Log, RunnerTest, cell_terms, document, is_running, packs, pieces, wait_until

# Root is exempt from the limit on processes, which stops threads as well as forks.
NO_FORK = ("import os,resource,sys;os.getuid() or os.setuid(65534);"
           "resource.setrlimit(resource.RLIMIT_NPROC,(0,0));")
ONE_FORK = "import os;os.register_at_fork(after_in_child=lambda:delattr(os,'fork'));"
TOOL = "from holdfast_tools import echo; echo(a=1)"


class Common:
    before = ""

    def once(self, code, frames=None, base=None, **terms):
        kernel = self.prepare({"mode": "once", "remote_dir": base}, before=self.before)
        kernel.log = Log(1)
        kernel.link = kernel.open(
            kernel.request, packs() + (frames or document("cell", cell_terms(1, code, **terms), 1)))
        return kernel

    def test_the_cell_runs_and_the_process_exits(self):
        kernel = self.once("import asyncio, sys; print('a'); print('b', file=sys.stderr)\n"
                           "display(1); await asyncio.sleep(0.02, 5)")
        log = kernel.finish()
        self.assertEqual((log.status, log.stdout, log.stderr, log.value, log.displays),
                         ("success", "a\n", "b\n", "5", [{"text/plain": "1"}]))
        self.assertEqual(kernel.hello["incarnation"], kernel.request["id"])
        wait_until(lambda: not is_running(kernel.hello["pid"]))

    def test_magics_work(self):
        log = self.once("%env A=1\na = %env A\ndisplay(0, display_id=True).update(a)").finish()
        self.assertEqual((log.stdout, log.displays), ("env: A=1\n", [{"text/plain": "'1'"}]))

    def test_an_exception_and_an_exit_are_reported(self):
        self.assertEqual(self.once("raise ValueError('x')").finish().error, "ValueError: x")
        log = self.once("import os; print('pre'); os._exit(7)").finish()
        self.assertEqual((log.stdout, log.death["detail"]), ("pre\n", "exit code 7"))

    def test_the_deadline_holds(self):
        for on_timeout in ("kill", "interrupt"):
            log = self.once("import time; print('pre'); time.sleep(60)", timeout=0.5,
                            on_timeout=on_timeout).finish()
            self.assertEqual((log.status, log.stdout), ("timeout", "pre\n"))

    def test_the_deadline_holds_inside_c_code(self):
        gone = self.once("sum(range(10 ** 15))", timeout=0.2).death()
        self.assertEqual((gone["cause"], gone["started"]), ("timeout", 1))

    def test_large_output_keeps_its_ends_and_its_count(self):
        log = self.once("import ctypes; print('<' + 'a' * 6_000_000)\n"
                        "ctypes.PyDLL(None).puts(b'z' * 2_000_000 + b'>')").finish()
        self.assertEqual((log.stdout[:2], log.stdout[-3:], log.totals["stdout"]),
                         ("<a", "z>\n", 8_000_004))


class CommonOnStream(Common):
    def test_tools_work(self):
        self.assertEqual(self.once(TOOL, tools=["echo"]).finish().value, "{'a': 1}")

    def test_an_interrupt_stops_the_cell(self):
        kernel = self.once("import time; print(1); time.sleep(60)")
        kernel.until(lambda: kernel.log.stdout)
        kernel.interrupt()
        self.assertEqual(kernel.finish().status, "interrupted")

    def test_the_process_exits_when_the_link_closes(self):
        kernel = self.once("import time; print(1); time.sleep(600)", timeout=600)
        kernel.until(lambda: kernel.log.stdout)
        kernel.link.process.stdin.close()
        wait_until(lambda: not is_running(kernel.hello["pid"]))


class CommonOnFiles(Common):
    wire = "files"

    def test_a_magic_whose_pack_had_no_room_says_so(self):
        kernel = self.prepare({"mode": "once", "remote_dir": None}, before=self.before)
        kernel.log = Log(1)
        kernel.link = kernel.open(kernel.request,
                                  packs("cells") + document("cell", cell_terms(1, "!ls"), 1))
        self.assertIn("no room for magics", kernel.finish().error)

    def test_without_a_directory_tools_say_why_they_fail(self):
        self.assertRegex(self.once(TOOL, tools=["echo"]).finish().error,
                         "ToolError: .*no writable directory")

    def test_with_a_directory_attach_carries_tool_calls_and_the_rest_of_the_cell(self):
        first, *others = pieces("cell", cell_terms(1, "#" * 99_999 + "\n" + TOOL, ["echo"]), 1)
        self.root.chmod(0o755)
        self.base.chmod(0o777)
        kernel = self.once("", first, str(self.base))
        command, kernel.link = kernel.link, None
        path = f"{self.base}/holdfast-{kernel.request['id']}"
        wait_until(lambda: os.path.exists(path))
        kernel.hello = {"dir": path, "incarnation": kernel.request["id"], "machine": ""}
        kernel.send(b"".join(others))
        self.assertEqual(kernel.finish().value, "{'a': 1}")
        kernel.log = Log(1)
        for found in command.rest():
            kernel.take(found)
        self.assertEqual((kernel.log.value, os.listdir(self.base)), ("{'a': 1}", []))


class NowhereToWriteStream(CommonOnStream, RunnerTest):
    def test_spawn_says_that_it_cannot(self):
        cannot = self.spawn({"remote_dir": "/proc/nowhere"}).cannot
        self.assertIsNone(cannot["base"])
        self.assertIn("/proc/nowhere", cannot["reason"])

    def test_descendants_end_with_the_process(self):
        kernel = self.once("import subprocess\n"
                           "subprocess.Popen(['sleep', '60'], start_new_session=True).pid")
        self.assertFalse(is_running(int(kernel.finish().value)))


class NowhereToWriteFiles(CommonOnFiles, RunnerTest):
    pass


class NoForkStream(CommonOnStream, RunnerTest):
    before = NO_FORK

    def test_spawn_says_that_it_cannot_and_names_a_writable_base(self):
        self.root.chmod(0o755)
        self.base.chmod(0o777)
        for before in (NO_FORK, ONE_FORK):
            cannot = self.spawn(before=before).cannot
            self.assertEqual((cannot["base"], os.listdir(self.base)), (str(self.base), []))
            self.assertIn("fork", cannot["reason"])

    def test_there_really_are_no_threads(self):
        self.assertIn("can't start new thread",
                      self.once("import threading; threading.Thread().start()").finish().error)


class NoForkFiles(CommonOnFiles, RunnerTest):
    before = NO_FORK
