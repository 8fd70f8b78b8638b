"""`holdfast repl`, from a pipe and on a real terminal."""

import os
import select
import signal
import subprocess
import termios

from harness import PATIENCE, ProgramTest, until_exists, wait_until

UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"


class FromAPipe(ProgramTest):
    def repl(self, source, *flags):
        return self.holdfast("repl", *flags, stdin=source.encode())

    def test_each_statement_is_a_cell_of_the_kernel_that_exec_uses(self):
        done = self.repl("\ufeffx = 41\r\n\n# nothing\n1 / 0\nx + 1")
        self.assert_prints(done, "42\n")
        self.assertIn("ZeroDivisionError", done.stderr)
        self.assertEqual(self.exec_json("x")["kernel"]["execution_count"], 4)
        self.assert_prints(self.repl("y = 'x' in globals()\ny\n", "--reset"), "False\n")

    def test_statements_span_lines_as_at_pythons_own_prompt(self):
        for source, output in [
                ("def f():\n  a = 1\n  \n  # :\n  return a\n\nf()\n", "1\n"),
                ("[1,  # ]\n\n 2]\n3\n", "[1, 2]\n3\n"),
                ("'''a\n\n(\\''''\n3\n", '"a\\n\\n(\'"\n3\n'),
                ("1 + \\\n1\n'#('\n", "2\n'#('\n"),
                ("if 0: print(1)\nelse: print(2)\n\n", "2\n"),
                ("@str\nclass A: pass\n\ntype(A)\n", "<class 'str'>\n"),
                ("match = 1\nmatch\nformat(2)\n", "1\n'2'\n"),
                ("'open\n)\n3\n", "3\n"),
                ("for i in (1, 2):\n  print(i)", "1\n2\n"),
                ("1\nexit()\n2\n", "1\n")]:
            with self.subTest(source):
                self.assert_prints(self.repl(source), output)

    def test_a_plot_is_saved_to_a_file(self):
        done = self.repl("class P:\n  def _repr_png_(self): return b'picture'\n\nP()\n")
        (saved,) = (self.state / "displays").iterdir()
        self.assertEqual(saved.read_bytes(), b"picture")
        self.assertIn(str(saved), done.stderr)

    def test_bad_bytes_and_a_lost_kernel_are_told_and_the_input_goes_on(self):
        done = self.holdfast("repl", stdin=b"'\xff'\nimport os; os._exit(1)\n2\n")
        self.assert_prints(done, "2\n")
        self.assertRegex(done.stderr, "(?s)UTF-8.*are gone")

    def test_backend_trouble_ends_the_input(self):
        done = self.repl("1\n2\n", "--backend", "cmd:/no/such/program")
        self.assert_prints(done, "", code=3)
        self.assertEqual(done.stderr.count("holdfast:"), 1)


class Terminal:
    def __init__(self, test):
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        termios.tcsetwinsize(self.master, (24, 100))
        self.process = test.enterContext(subprocess.Popen(
            test.argv(["repl"]), preexec_fn=lambda: os.login_tty(self.slave), close_fds=False,
            cwd=test.work, env={**test.env, "TERM": "xterm"}))
        test.addCleanup(self.process.kill)
        self.unread = b""
        self.expect(">>> ")

    def expect(self, text):
        """Returns what the screen got before `text`."""
        while text.encode() not in self.unread:
            if not select.select([self.master], [], [], PATIENCE)[0]:
                raise AssertionError(f"gave up waiting for {text!r} in {self.unread!r}")
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def press(self, keys):
        os.write(self.master, keys.encode())

    def enter(self, keys, prompt=">>> "):
        self.press(keys + "\r")
        return self.expect("\n" + prompt) + "\n"


class OnATerminal(ProgramTest):
    def test_lines_can_be_edited_and_blocks_get_their_own_prompt(self):
        terminal = Terminal(self)
        self.assertIn("\n'é世!'\r\n", terminal.enter("'é!'" + LEFT * 2 + "世"))
        terminal.enter("for i in (6, 7):", "... ")
        terminal.enter("\tprint(i * 7, end='')", "... ")
        self.assertIn("4249\r\n", terminal.enter(""))

    def test_history_is_private_and_reaches_the_next_prompt(self):
        terminal = Terminal(self)
        terminal.enter("6 * 7")
        terminal.press(CTRL_D)
        self.assertEqual(terminal.process.wait(PATIENCE), 0)
        self.assertEqual((self.state / "repl/history").stat().st_mode & 0o777, 0o600)
        self.assertIn("\n42\r\n", Terminal(self).enter(UP))

    def test_ctrl_c_stops_a_cell_or_drops_a_statement_and_keeps_the_state(self):
        terminal = Terminal(self)
        terminal.enter("x = 41")
        terminal.press(f"open('begun', 'w').close(); exec({until_exists('go')!r})\r")
        wait_until((self.work / "begun").exists, "the cell has begun")
        terminal.press(CTRL_C)
        terminal.expect("state is kept")
        terminal.expect(">>> ")
        terminal.enter("if True:", "... ")
        terminal.press("  x = 0")
        terminal.expect("0")
        terminal.press(CTRL_C)
        terminal.expect("KeyboardInterrupt")
        terminal.expect(">>> ")
        self.assertIn("\n42\r\n", terminal.enter("x + 1"))

    def test_sigterm_at_the_prompt_restores_the_terminal(self):
        terminal = Terminal(self)
        self.assertFalse(termios.tcgetattr(terminal.slave)[3] & termios.ICANON)
        terminal.process.send_signal(signal.SIGTERM)
        self.assertEqual(terminal.process.wait(PATIENCE), 143)
        self.assertTrue(termios.tcgetattr(terminal.slave)[3] & termios.ICANON)
