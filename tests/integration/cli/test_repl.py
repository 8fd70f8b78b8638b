"""`holdfast repl`, from a pipe and on a real terminal."""

import os
import select
import signal
import subprocess
import termios

from harness import PATIENCE, ProgramTest, until_exists, wait_until

UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"
MARK_PASTES, MARK_NO_PASTES = "\x1b[?2004h", "\x1b[?2004l"
CLASS = """class A:
\tdef f(self):
\t\tx = 6\t# six

\t\treturn x


\tdef g(self):
\t\treturn 7

if not A:
    pass

else:
    y = A().f() * A().g()

"""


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

    def test_a_timeout_stops_only_the_cell(self):
        done = self.repl("import time\ntime.sleep(600)\ntime.__name__\n", "--timeout", "2")
        self.assert_prints(done, "'time'\n")

    def test_the_time_limits_are_those_of_mcp(self):
        shown = " ".join(self.holdfast("repl", "--help").stdout.split())
        self.assertRegex(shown, r"--timeout [^(]*\(default: 3600.*"
                                r"--idle-timeout [^(]*\(default: 28800")

    def test_backend_trouble_ends_the_input(self):
        done = self.repl("1\n2\n", "--backend", "cmd:/no/such/program")
        self.assert_prints(done, "", code=3)
        self.assertEqual(done.stderr.count("holdfast:"), 1)


class Terminal:
    def __init__(self, test, *flags):
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        termios.tcsetwinsize(self.master, (24, 100))
        self.process = test.enterContext(subprocess.Popen(
            test.argv(["repl", *flags]), preexec_fn=lambda: os.login_tty(self.slave),
            close_fds=False, cwd=test.work, env={**test.env, "TERM": "xterm"}))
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

    def paste(self, text):
        """As a terminal does that has been asked to mark pastes."""
        self.expect(MARK_PASTES)
        self.press("\x1b[200~" + text + "\x1b[201~")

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
        terminal.expect(MARK_NO_PASTES)


class Completion(ProgramTest):
    def test_tab_completes_names_attributes_and_paths_at_the_cursor(self):
        (self.work / "données.csv").write_text("inside")
        terminal = Terminal(self)
        terminal.enter("größe_é, größe_è = 'ab', 'cd'; unusual = 41")
        terminal.press("('世', unus + 1)" + LEFT * 5 + "\t")
        terminal.expect("ual")
        self.assertIn("\n('世', 42)\r\n", terminal.enter(""))
        terminal.press("grö\t")
        terminal.expect("ße_")
        terminal.press("\t")
        terminal.expect("größe_è  größe_é\r\n")
        terminal.expect(">>> größe_")
        terminal.press("é.upp\t")
        terminal.expect("er")
        self.assertIn("\n'AB'\r\n", terminal.enter("()"))
        terminal.press("open('donn\t")
        terminal.expect("ées.csv")
        self.assertIn("\n'inside'\r\n", terminal.enter("').read()"))
        self.assertEqual(self.exec_json("1")["kernel"]["execution_count"], 5)

    def test_tab_gives_up_on_a_busy_kernel_and_leaves_its_cell_alone(self):
        cell = self.spawn("exec", "open('begun', 'w').close()\n" + until_exists("go") + "x = 42")
        wait_until((self.work / "begun").exists, "the cell has begun")
        terminal = Terminal(self)
        terminal.press("pri\t")
        terminal.expect("no completions: the kernel is busy")
        terminal.expect(">>> pri")
        terminal.press("\t" + CTRL_C)
        terminal.expect("KeyboardInterrupt")
        terminal.expect(">>> ")
        (self.work / "go").touch()
        self.assertEqual(cell.wait(PATIENCE), 0)
        self.assertIn("\n42\r\n", terminal.enter("x"))

    def test_tab_tells_of_a_backend_that_fails(self):
        terminal = Terminal(self, "--backend", "cmd:/no/such/program")
        terminal.press("pri\t")
        self.assertIn("/no/such/program", terminal.expect(">>> pri"))


class Pastes(ProgramTest):
    def test_a_marked_paste_is_one_cell_that_enter_runs_and_history_keeps(self):
        terminal = Terminal(self)
        for line_end in ("\r", "\n", "\r\n"):
            terminal.paste((CLASS + "print(y, repr('''\n'''))").replace("\n", line_end))
            terminal.press("\r")
            terminal.expect("\n42 '\\n'\r\n>>> ")
        terminal.press(UP + "\r")
        terminal.expect("\n42 '\\n'\r\n>>> ")
        self.assertEqual(self.exec_json("1")["kernel"]["execution_count"], 5)

    def test_a_marked_paste_that_ends_inside_a_block_can_be_continued(self):
        terminal = Terminal(self)
        terminal.paste("x = 6\r\rfor i in [7]:\r  x *= i")
        terminal.enter("", "... ")
        terminal.enter("  print(x)", "... ")
        self.assertIn("\n42\r\n", terminal.enter(""))

    def test_a_paste_that_is_longer_than_the_screen_arrives_whole(self):
        terminal = Terminal(self)
        terminal.paste("x = 0\r" + "x += 1\r\r" * 300 + "print(x)\r")
        terminal.press("\r")
        terminal.expect("\n300\r\n>>> ")

    def test_without_marks_a_block_goes_on_past_its_empty_lines(self):
        terminal = Terminal(self)
        terminal.press((CLASS + "print(y)\n").replace("\n", "\r"))
        self.assertNotIn("Error", terminal.expect("\n42\r\n"))
