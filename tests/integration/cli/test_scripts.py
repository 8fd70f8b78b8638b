"""`exec -f` runs a file as Python would, and cells run where their caller stands."""

import os
import subprocess

from harness import PATIENCE, PYTHON, ProgramTest

WHERE = "import os; print(os.getcwd())"


class Scripts(ProgramTest):
    def assert_runs_as_under_python(self, file, *arguments):
        expected = subprocess.run([PYTHON, file, *arguments], cwd=self.work, env=self.env,
                                  stdout=subprocess.PIPE, check=True, timeout=PATIENCE)
        self.assert_prints(self.holdfast("exec", "-f", file, "--", *arguments),
                           expected.stdout.decode())

    def test_a_script_knows_its_file_its_arguments_and_its_siblings(self):
        (self.work / "src").mkdir()
        (self.work / "src/sibling.py").write_text("x = 3")
        (self.work / "src/main.py").write_text(
            "import sys, sibling\nprint(__name__, __file__, sys.argv, sibling.x)")
        (self.work / "link.py").symlink_to("src/main.py")
        self.assert_runs_as_under_python("link.py")
        self.assert_runs_as_under_python("src/main.py", "--json", "-h", "", "a b", "--", "--cwd=")

    def test_a_traceback_names_the_file(self):
        (self.work / "bad.py").write_text("\n1 / 0\n")
        self.assertIn(f'File "{self.work}/bad.py", line 2',
                      self.holdfast("exec", "-f", "bad.py").stderr)

    def test_elsewhere_the_path_stays_as_it_was_typed(self):
        (self.work / "main.py").write_text("import sys; print(__file__, sys.argv)")
        self.assert_prints(self.holdfast("exec", "--backend=cmd:env", "-f", "./main.py", "--", "1"),
                           "./main.py ['./main.py', '1']\n")

    def test_stdin_has_no_file_but_takes_arguments(self):
        for source in (["-"], ["-f", "/dev/stdin"]):
            self.assert_prints(self.holdfast("exec", *source, stdin=b"'__file__' in globals()"),
                               "False\n")
        self.assert_prints(self.holdfast("exec", "-", "--", "a", stdin=b"import sys; sys.argv"),
                           "['-', 'a']\n")

    def test_a_script_runs_however_it_was_saved(self):
        for encoding, source in [
            ("utf-8-sig", "# coding: utf-8\r\nprint(ascii('''é\r\n'''))\r\n"),
            ("latin-1", "#!/usr/bin/env python\n# -*- coding: Latin_1-unix -*-\nprint('é')"),
            ("cp1252", "\r\n# vim: set fileencoding=cp1252 :\r\nprint('€')\r\n"),
            ("shift_jis", "# coding: shift_jis\nprint('表\\n', ~1)"),
            ("utf-8", "x = 1\n# coding: latin-1\nprint('é')"),
            ("utf-8", "print('é')  # coding: latin-1"),
        ]:
            with self.subTest(source):
                (self.work / "main.py").write_bytes(source.encode(encoding))
                self.assert_runs_as_under_python("main.py")

    def test_a_wrong_coding_or_argument_is_refused(self):
        for source, phrase in [(b"# coding: klingon\n1", "'klingon', which is unknown"),
                               (b"# coding: ascii\n'\xe9'", "not valid in it")]:
            self.assert_refused(self.holdfast("exec", "-", stdin=source), phrase)
        self.assert_refused(self.holdfast("exec", "-", "--", b"\xff"), "'ARG' is not valid UTF-8")
        self.assert_refused(self.holdfast("exec", "1", "--", "a"), "only a script")
        self.assert_refused(self.holdfast("exec", "-f", "x.py", "--lr", "3"), "after '--'")
        self.assert_refused(self.holdfast("sessions", "--", "a"), "unexpected argument 'a'")


class WorkingDirectory(ProgramTest):
    def move_to(self, name):
        self.work = self.root / name
        self.work.mkdir(exist_ok=True)

    def test_exec_and_repl_follow_their_caller_and_keep_the_variables(self):
        self.holdfast("exec", "x = 41")
        self.move_to("b")
        self.assert_prints(self.holdfast("exec", WHERE + "; x"), f"{self.work}\n41\n")
        self.move_to("c")
        self.assert_prints(self.holdfast("repl", stdin=WHERE.encode()), f"{self.work}\n")

    def test_a_cells_own_move_lasts_while_the_caller_stays(self):
        self.holdfast("exec", f"import os; os.chdir({str(self.home)!r})")
        self.assert_prints(self.holdfast("exec", WHERE), f"{self.home}\n")

    def test_a_given_directory_outweighs_the_callers(self):
        for name in ("a", "b"):
            self.move_to(name)
            self.assert_prints(self.holdfast("exec", "--cwd", self.home, WHERE), f"{self.home}\n")

    def test_a_caller_whose_directory_has_no_utf8_name_still_reaches_its_kernel(self):
        self.holdfast("exec", "x = 41")
        self.move_to(os.fsdecode(b"\xff"))
        self.assert_prints(self.holdfast("exec", "x"), "41\n")
