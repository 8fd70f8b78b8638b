"""Cells behave like Python, and can't break the runner."""
import os

from wire import RunnerTest


class Language(RunnerTest):
    def test_the_final_expression_is_the_value(self):
        for code, value in (("1\n2", "2"), ("None", ""), ("x = 1", ""), ("", ""), ("'é'", "'é'"),
                            ("# note", ""), ("__name__", "'__main__'"), ("(y := 3)\r\n", "3")):
            self.assertEqual(self.value(code), value, code)

    def test_the_namespace_starts_clean(self):
        self.assertEqual(self.value("[name for name in globals() if name[0] != '_']"), "[]")

    def test_a_future_import_lasts(self):
        self.value("from __future__ import annotations")
        self.assertEqual(self.value("def f(x: nope): pass\nf.__annotations__"), "{'x': 'nope'}")

    def test_a_traceback_shows_earlier_cells_and_none_of_the_runner(self):
        self.value("def f():\n    raise ValueError('x')")
        for _ in range(20):
            self.value("pass")
        log = self.kernel.run("try: f()\nexcept ValueError as e: raise KeyError(1) from e")
        self.assertEqual((log.status, log.error), ("error", "KeyError: 1"))
        self.assertIn("line 2, in f\n    raise ValueError('x')\n", log.stderr)
        self.assertEqual(log.stderr.count("File "), log.stderr.count('File "<cell'))
        self.assertIn("raise ValueError", self.value("import inspect; inspect.getsource(f)"))

    def test_a_syntax_error_shows_its_line_and_runs_nothing(self):
        for bad in ("x = = 1", "return 5", "(yield)"):
            log = self.kernel.run(f"print('ran')\n{bad}")
            self.assertRegex(log.error, "^SyntaxError: ")
            self.assertIn(bad, log.stderr)
            self.assertEqual((log.stdout, "Traceback" in log.stderr), ("", False))

    def test_sys_exit_ends_only_the_cell(self):
        self.value("import sys; k = 1")
        for code in ("sys.exit()", "sys.exit(0)", "exit()"):
            self.value(code)
        self.assertEqual(self.kernel.run("sys.exit(256)").error, "SystemExit: 256")
        self.assertEqual(self.kernel.run("sys.exit('why')").error, "SystemExit: why")
        self.assertEqual(self.value("k, sys.stdin.read()"), "(1, '')")

    def test_await_works_beside_asyncio_run(self):
        self.value("import asyncio")
        for code in ("asyncio.run(asyncio.sleep(0, 'ok'))", "await asyncio.sleep(0, 'ok')",
                     "asyncio.run(asyncio.sleep(0, await asyncio.sleep(0, 'ok')))",
                     "asyncio.run(asyncio.sleep(0, 'ok'))"):
            self.assertEqual(self.value(code), "'ok'")
        self.value("task = asyncio.create_task(asyncio.sleep(0.01, 7)); await asyncio.sleep(0)")
        self.assertEqual(self.value("await task"), "7")
        log = self.kernel.run("await asyncio.sleep(0)\n1 / 0")
        self.assertEqual(log.stderr.count("File "), 1, log.stderr)

    def test_context_variables_outlast_a_cell_that_awaits(self):
        self.value("import asyncio, decimal; await asyncio.sleep(0); decimal.getcontext().prec = 2")
        self.assertEqual(self.value("str(decimal.Decimal(1) / 3)"), "'0.33'")

    def test_a_threads_traceback_shows_its_source_and_none_of_the_runner(self):
        self.value("import holdfast_tools, sys, threading\ndef f():\n    holdfast_tools.absent()")
        run = "t = threading.Thread(target={}, name='T'); t.start(); t.join()"
        text = self.kernel.run(run.format("f")).stderr
        self.assertRegex(text, r"(?s)^Exception in thread T:.*    holdfast_tools.absent\(\)\n")
        self.assertNotIn("<holdfast>", text)
        self.assertEqual(self.kernel.run(run.format("sys.exit")).stderr, "")

    def test_stdin_is_empty(self):
        self.assertRegex(self.kernel.run("input()").error, "^EOFError")
        self.assertEqual(self.value("import subprocess; subprocess.run(['cat']).returncode"), "0")

    def test_definitions_pickle_and_reach_pools(self):
        self.value("import multiprocessing, pickle, xml.dom\nK = 2\nclass P:\n    n = 3")
        self.assertEqual(self.value("pickle.loads(pickle.dumps(P())).n"), "3")
        self.value("def f(p): return xml.dom.Node.ELEMENT_NODE * p.n * K")
        for method in ("fork", "spawn", "forkserver"):
            code = f"multiprocessing.get_context({method!r}).Pool(1).map(f, [P()])"
            self.assertEqual(self.value(code), "[6]")

    def test_a_spawn_pool_fails_at_once_on_what_cannot_be_sent(self):
        log = self.kernel.run("import multiprocessing\nif True:\n    def g(x): return x\n"
                              "multiprocessing.get_context('spawn').Pool(1).map(g, [1])")
        self.assertRegex(log.error, "^NameError: g can't be sent")

    def test_a_forked_child_ends_with_the_cell(self):
        self.assertEqual(self.value("import os, sys\npid = os.fork()\nif not pid: sys.exit(4)\n"
                                    "os.waitpid(pid, 0)[1] >> 8"), "4")
        self.assertEqual(self.value("pid = os.fork()\npid and os.waitpid(pid, 0)[1]"), "0")


class Vandalism(RunnerTest):
    def test_the_runner_keeps_answering(self):
        for code in ("sys.stdout = sys.stderr = None", "sys.stdout.close(); sys.stderr.close()",
                     "del sys.stdout, sys.stdin", "sys.stdout = io.StringIO()",
                     "sys.stdout = io.TextIOWrapper(sys.stdout.detach())",
                     "os.close(0); os.close(1); os.close(2)", "os.closerange(3, 4096)",
                     "os.closerange(0, 4096)",
                     "os.closerange(3, 4096); files = [open('f', 'w') for _ in range(300)]",
                     "os.set_blocking(1, False)", "sys.modules.clear()", "sys.path.clear()",
                     "sys.meta_path.clear()", "sys.setrecursionlimit(20)", "globals().clear()",
                     "builtins.len = builtins.compile = builtins.repr = builtins.__import__ = None",
                     "os.write = os.read = os.getpid = os.fstat = os.dup2 = None",
                     "import json, traceback; json.dumps = traceback.TracebackException = None",
                     "sys.settrace(lambda *a: 1 / 0)", "sys.excepthook = sys.displayhook = None",
                     "os.mkdir('d'); os.chdir('d'); os.rmdir('../d')", "os.environ.clear()",
                     "signal.signal(14, lambda *a: 1 / 0); signal.setitimer(0, 1e-4)",
                     "class E(Exception):\n def __str__(self): raise SystemExit\nraise E",
                     "class R:\n def __repr__(self): raise KeyError\nR()", "def f(): f()\nf()",
                     "for fd in range(3, 999):\n try: os.write(fd, b'junk')\n except OSError: pass",
                     "import resource; resource.setrlimit(7, (3, 3))"):
            with self.subTest(code):
                kernel = self.spawn()
                log = kernel.run("import builtins, io, os, signal, sys\n" + code, timeout=20)
                self.assertNotIn("death", log.finished)
                kernel.run("for _ in range(20000): pass")
                log = kernel.run("print('out'); 6 * 7")
                self.assertEqual((log.stdout, log.value), ("out\n", "42"), log.stderr)
                self.assertRegex(kernel.run("1 / 0").error, "^ZeroDivisionError")
                kernel.close()

    def test_closed_descriptors_come_back_for_subprocesses_too(self):
        self.value("import os; os.closerange(3, 4096)")
        self.value("exit(os.closerange(0, 3))")
        self.assertEqual(self.kernel.run("os.system('cat && echo fine')").stdout, "fine\n")

    def test_output_comes_back_after_every_descriptor_was_closed(self):
        for _ in range(2):
            self.value("import os; os.closerange(0, 4096)")
            log = self.kernel.run("os.system('cat && echo out && echo err >/dev/stderr')")
            self.assertEqual((log.stdout, log.stderr, log.value), ("out\n", "err\n", "0"))

    def test_namesakes_of_standard_modules_are_the_cells_alone(self):
        for name in ("json socket select zlib binascii traceback token tokenize re ast asyncio "
                     "fcntl _json _socket _ctypes keyword textwrap threading signal").split():
            (self.cwd / f"{name}.py").write_text("mine = True")
        self.value("import textwrap")
        self.assertIn("    1 / 0\n", self.kernel.run("1 / 0").stderr)
        self.assertEqual(self.value("async def f(): return 1\nawait f()"), "1")
        self.assertEqual(self.value("from holdfast_tools import t; t()", tools=["t"]), "{}")
        self.assertEqual(self.value("import json, socket, textwrap\n"
                                    "json.mine and socket.mine and textwrap.mine"), "True")


class Environment(RunnerTest):
    def test_secret_looking_variables_are_withheld_unless_passed(self):
        hidden = ["MY_API_KEY", "GH_TOKEN", "PGPASSWORD", "clientSecret", "DB_PASS", "apiKey"]
        shown = ["MAX_TOKENS", "KEYBOARD", "MONKEY", "SSH_AUTH_SOCK", "FAR_TOKEN"]
        kernel = self.spawn({"pass_env": {"FAR_TOKEN": None, "HOST_KEY": "h", "NO_KEY": None}},
                            dict.fromkeys(hidden + shown, "made-up"))
        names = hidden + shown + ["HOST_KEY", "NO_KEY"]
        self.assertEqual(self.value(f"import os; [n for n in {names} if n in os.environ]", kernel),
                         repr(shown + ["HOST_KEY"]))
        self.assertEqual(kernel.hello["secrets"], ["made-up", "h"])

    def test_home_is_expanded_and_the_working_directory_is_importable(self):
        odd = self.root / "it's a $dir!"
        odd.mkdir()
        (odd / "mine.py").write_text("x = 5")
        kernel = self.spawn({"cwd": "~/" + odd.name, "remote_dir": "~/new/er"},
                            {"HOME": str(self.root)})
        self.assertEqual(os.path.dirname(kernel.hello["dir"]), str(self.root / "new/er"))
        self.assertEqual(self.value("import mine; open('o', 'w').write('1'); mine.x", kernel), "5")
        kernel.dispose()
        self.assertEqual((odd / "o").read_text(), "1")
