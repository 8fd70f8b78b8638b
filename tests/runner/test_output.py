"""Captured output and displays."""
import base64
import re
from pathlib import Path

from wire import RunnerTest, wait_until


def memory_kib(pid, field="VmHWM"):
    return int(re.search(field + r":\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class Stream(RunnerTest):
    def test_python_c_and_subprocesses_write_in_order(self):
        log = self.kernel.run("import ctypes, os, sys\nprint(1, end=''); os.write(1, b'2')\n"
                              "ctypes.CDLL(None).printf(b'3'); os.system('printf 4; echo e >&2')\n"
                              "sys.stdout.buffer.write(b'5'); print(6)")
        self.assertEqual((log.stdout, log.stderr), ("123456\n", "e\n"))

    def test_c_code_can_fill_the_pipe_while_it_holds_the_interpreter(self):
        log = self.kernel.run("import ctypes; ctypes.PyDLL(None).puts(b'z' * 2_000_000)")
        self.assertEqual(log.stdout, "z" * 2_000_000 + "\n")

    def test_the_streams_are_real_files(self):
        self.assertEqual(self.value("import sys; sys.stdout.reconfigure(line_buffering=True)\n"
                                    "sys.stdout.fileno(), sys.stderr.fileno()"), "(1, 2)")

    def test_signals_do_not_cut_a_large_write_short(self):
        log = self.kernel.run("import signal; signal.signal(14, lambda *_: None)\n"
                              "signal.setitimer(0, 0.001, 0.001); print('a' * 30_000_000)")
        self.assertEqual(log.totals["stdout"], 30_000_001)

    def test_bytes_stay_raw_and_lone_surrogates_are_escaped(self):
        log = self.kernel.run("import os; os.write(1, b'a\\xffb'); print(chr(0xd912))\n"
                              "raise ValueError(chr(0xd912))")
        self.assertEqual(log.raw["stdout"], b"a\xffb\\ud912\n")
        self.assertEqual(log.error, "ValueError: \\ud912")

    def test_what_is_written_between_cells_is_background(self):
        self.value("import os, threading\nos.mkfifo('gate')\n"
                   "def late(): open('gate').read(); print('l' * 300_000); open('done', 'w')\n"
                   "threading.Thread(target=late).start()")
        (self.cwd / "gate").write_text("")
        wait_until((self.cwd / "done").exists)
        log = self.kernel.run("print('mine')")
        self.assertEqual((log.stdout, len(log.background), log.totals["background"]),
                         ("mine\n", 200_000, 300_001))

    def test_a_huge_value_and_message_are_cut(self):
        log = self.kernel.run("'<' + 'v' * 9_000_000 + '>'")
        self.assertEqual((len(log.value), log.totals["value"], log.value[-2:]),
                         (5_000_000, 9_000_004, ">'"))
        self.assertLessEqual(len(self.kernel.run("raise ValueError('😀' * 99999)").error.encode()),
                             32 * 1024)


class Files(Stream):
    wire = "files"


class Bounds(RunnerTest):
    def test_a_pipe_is_widened_only_for_the_cell_that_floods_it(self):
        size = "import fcntl; fcntl.fcntl(1, 1032)"
        self.assertEqual(self.value("print('a' * 2_000_000); " + size), str(256 * 1024))
        self.assertEqual(self.value(size), str(64 * 1024))

    def test_a_gigabyte_leaves_memory_flat_while_the_host_does_not_read(self):
        self.kernel.begin("for _ in range(125_000): print('w' * 7999)\n"
                          "print('END'); open('done', 'w')")
        wait_until((self.cwd / "done").exists)
        log = self.kernel.finish()
        self.assertEqual((log.totals["stdout"], len(log.stdout)), (1_000_000_004, 5_000_000))
        self.assertTrue(log.stdout.endswith("w\nEND\n"))
        self.assertLess(memory_kib(self.kernel.supervisor()), 50_000)

    def test_many_cells_leave_memory_and_descriptors_flat(self):
        def usage_after(cells):
            for _ in range(cells):
                self.value("from holdfast_tools import t; print(t())", tools=["t"])
            return [(memory_kib(pid, "VmRSS"), len(list(Path(f"/proc/{pid}/fd").iterdir())))
                    for pid in (self.kernel.supervisor(), self.kernel.hello["pid"])]

        for (memory, fds), (later, later_fds) in zip(usage_after(300), usage_after(3000)):
            self.assertLess(later - memory, 1500)
            self.assertEqual(fds, later_fds)


class Displays(RunnerTest):
    RICH = ("class Rich:\n def _repr_html_(self): return '<b>'\n"
            " def _repr_png_(self): return b'png', {}\n def __repr__(self): return 'rich'")

    def test_rich_objects_are_displayed_by_call_and_as_the_value(self):
        self.value(self.RICH)
        bundle = {"text/html": "<b>", "image/png": "cG5n", "text/plain": "rich"}
        log = self.kernel.run("display(Rich(), 5); display({'a/b': [1]}, raw=True); Rich()")
        self.assertEqual(log.displays, [bundle, {"text/plain": "5"}, {"a/b": "[1]"}, bundle])
        self.assertEqual((log.value, self.kernel.run("Rich").displays), ("rich", []))

    def test_a_broken_or_oversized_display_does_not_fail_the_cell(self):
        for body in ("1 / 0", "object()", "'x' * 17_000_000"):
            log = self.kernel.run(f"class B:\n def _repr_html_(self): return {body}\nB()")
            self.assertEqual((log.status, log.displays), ("success", []))
            self.assertIn("A display was left out", log.stderr)

    def test_matplotlib_figures_come_once_as_png(self):
        if self.kernel.run("import matplotlib.pyplot as plt").status != "success":
            self.skipTest("this interpreter has no matplotlib")
        for code, count in (("plt.plot([1]);", 1), ("1", 0), ("plt.plot([1]); plt.gcf()", 1),
                            ("plt.plot([1]); plt.show(); plt.plot([2]); plt.show()", 2)):
            log = self.kernel.run(code)
            self.assertEqual([base64.b64decode(each["image/png"])[:4] for each in log.displays],
                             [b"\x89PNG"] * count, log.stderr)
            self.assertEqual(log.stderr, "")

    def test_a_plain_cell_imports_nothing_heavy(self):
        self.assertEqual(self.value("import sys; {'asyncio', 'json', 'matplotlib', 'traceback'}"
                                    ".intersection(sys.modules)"), "set()")
