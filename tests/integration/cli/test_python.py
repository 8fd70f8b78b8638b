"""Ordinary Python through the whole product, on both wires."""

from harness import ProgramTest, print_later


class OnStream(ProgramTest):
    wire = "stream"

    def setUp(self):
        super().setUp()
        self.server = self.serve("--wire", self.wire)
        self.check("import asyncio, ctypes, multiprocessing, os, pickle, subprocess, sys")

    def check(self, code, **expected):
        result = self.server.run(code)
        self.assert_has(result, **{"status": "success", **expected})
        return result

    def test_python_descriptors_subprocesses_and_c_print_in_order(self):
        self.check("print('one'); os.write(1, b'two\\n'); print('three')\n"
                   "subprocess.run(['echo', 'four']); ctypes.CDLL(None).puts(b'five')",
                   output="one\ntwo\nthree\nfour\nfive\n")

    def test_c_code_that_holds_the_gil_can_fill_the_pipe(self):
        self.check("ctypes.PyDLL(None).puts(b'z' * 2_000_000)", stdout_bytes_total=2_000_001)

    def test_stdout_is_a_real_file(self):
        self.check("sys.stdout.buffer.write(b'raw'); sys.stdout.reconfigure(errors='replace')\n"
                   "sys.stdout.fileno()", output="raw", value="1")

    def test_broken_text_gives_valid_json_and_keeps_the_state(self):
        self.check("kept = os.write(1, b'a\\xff\\xfeb')", output="a\ufffd\ufffdb")
        for code, status in [("print(chr(0xd912))", "success"),
                             ("raise ValueError(chr(0xd912))", "error")]:
            self.assertRegex(self.check(code, status=status)["output"], "\ufffd|\\\\ud912")
        self.check("kept", value="4")

    def test_magics_work_in_a_first_cell_and_in_a_later_one(self):
        self.check("%matplotlib inline\nx = 2\n!echo {x}", output="2\n")
        self.assert_has(self.server.run("%%sh\necho a", session="new"), output="a\n")

    def test_stdin_is_empty(self):
        self.assertIn("EOFError", self.check("input()", status="error")["error"])
        self.check("subprocess.run(['cat']).returncode", value="0", output="")

    def test_asyncio_run_and_top_level_await_both_work(self):
        for code in ["asyncio.run(asyncio.sleep(0, 'ok'))", "await asyncio.sleep(0, 'ok')"] * 2:
            self.check(code, value="'ok'")

    def test_classes_pickle_and_functions_reach_a_fork_pool(self):
        self.check("class Point: x = 3\ndef double(n): return 2 * n")
        self.check("pickle.loads(pickle.dumps(Point())).x", value="3")
        self.check("with multiprocessing.get_context('fork').Pool(2) as pool:\n"
                   "    doubled = pool.map(double, [1, 2])\ndoubled", value="[2, 4]")

    def test_a_spawn_pool_works_or_fails_without_hanging(self):
        self.check("def double(n): return 2 * n")
        result = self.server.run("with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
                                 "    doubled = pool.map(double, [1])\ndoubled", timeout=60)
        self.assertIn(result.get("value") or result["error_code"], ("[2]", "exception"))

    def test_a_traceback_shows_the_source_of_earlier_cells_and_nothing_of_the_runner(self):
        self.check("def fail():\n    return 1 / 0")
        output = self.check("print('before'); fail()", status="error")["output"]
        self.assertTrue(output.startswith("before\n\n--- stderr ---\nTraceback"), output)
        self.assertIn("    return 1 / 0\n", output)
        self.assertEqual(output.count('  File "'), 2, output)

    def test_what_a_thread_prints_between_cells_is_background_output(self):
        self.check(print_later("late"))
        self.let_it_print()
        self.check("print('mine')", output="mine\n", background_output="late\n")

    def test_a_file_outlasts_a_reset(self):
        self.check("open('o', 'w').write('1')")
        result = self.server.run("open('o').read()", reset=True)
        self.assertEqual((result["value"], result["kernel"]["state_reset"]), ("'1'", True))
        self.assertEqual((self.work / "o").read_text(), "1")


class OnFiles(OnStream):
    wire = "files"
