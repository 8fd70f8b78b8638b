"""Magics and `!` lines, with nothing but the standard library."""
import json
import os

from wire import RunnerTest, is_running, wait_until


class MagicTest(RunnerTest):
    def setUp(self):
        super().setUp()
        # This makes `import IPython` fail, wherever it is installed.
        self.value("import sys; sys.modules['IPython'] = None; del sys")

    def printed(self, code):
        log = self.kernel.run(code)
        self.assertEqual((log.status, log.stderr), ("success", ""), code)
        return log.stdout

    def error(self, code):
        log = self.kernel.run(code)
        self.assertEqual(log.status, "error", code)
        return log.error


class Syntax(MagicTest):
    def test_valid_python_keeps_its_meaning(self):
        self.assertEqual(self.value("ls = 7\n(ls\n% 4, ls\n!= 1, '''\n!x\n%y''')"),
                         r"(3, True, '\n!x\n%y')")
        self.assertIn("NameError", self.error("pwd"))

    def test_strings_brackets_and_comments_beside_a_magic_are_left_alone(self):
        code = ("!true it's\n# why?\ns = '''\n!a\nb = %c\nd?\n'''\nt = \"= !\\\"\" # it's\n"
                "n = (7\n% 4)\nm = 7 \\\n% 5\n%matplotlib inline\ns, t, n, m")
        self.assertEqual(self.value(code), repr(("\n!a\nb = %c\nd?\n", '= !"', 3, 2)))

    def test_magics_work_in_blocks_with_continuations_and_with_crlf(self):
        code = "def f(a):\n    for i in range(2):\n        !echo $a \\\n {i}\nf('x')"
        for text in code, code.replace("\n", "\r\n"):
            self.assertEqual(self.printed(text), "x 0\nx 1\n")

    def test_a_cell_magic_may_follow_blank_lines_and_comments(self):
        self.assertEqual(self.printed("\r\n# note\r\n%%sh\r\necho a\r\necho b"), "a\nb\n")
        self.assertIn("first line of a cell", self.error("x = 1\n%%sh\necho a b"))

    def test_a_pasted_cell_may_be_indented_or_have_prompts(self):
        self.assertEqual(self.value("  s = '''\n  a'''\n  if s:\n    s += 'b'\n  s"), r"'\n  ab'")
        self.assertEqual(self.value("# note\n>>> if 1:\n...     x = 4\n>>> x"), "4")
        self.assertEqual(self.value("In [7]: if 1:\n   ...:     x = 5\n   ...:\nIn [8]: x"), "5")

    def test_a_future_import_may_stand_anywhere(self):
        for first in "import os", "%matplotlib inline", "1", "'text'\nx = 1":
            self.assertEqual(self.value(f"{first}\nfrom __future__ import annotations\n"
                                        "def f(a: nothing): pass\nf.__annotations__"),
                             "{'a': 'nothing'}")
        self.assertEqual(self.value("__doc__"), "'text'")

    def test_a_question_mark_alone_lists_the_magics(self):
        self.assertIn("%timeit", self.printed("?"))

    def test_a_magic_for_jupyters_clients_leaves_a_note(self):
        self.assertIn("no Jupyter kernel", self.kernel.run("%connect_info").stderr)

    def test_an_everyday_magic_alone_in_a_cell_needs_no_percent_sign(self):
        self.assertEqual(self.printed("cd /"), "/\n")
        self.value("cd = 1")
        self.assertIn("SyntaxError", self.error("cd /"))

    def test_a_real_syntax_error_shows_its_own_line_and_runs_nothing(self):
        for code, line in ("!echo ran\nx = = 1", "x = = 1"), ("x = 1\nf() = !echo ran", "f() = !"):
            log = self.kernel.run(code)
            self.assertEqual((log.stdout, log.error[:11]), ("", "SyntaxError"))
            self.assertIn("line 2\n    " + line, log.stderr)
            self.assertEqual(log.stderr.count("SyntaxError"), 1)

    def test_a_traceback_has_the_lines_as_they_were_written(self):
        self.value("# note\n%%time\n!true \\\n a\ndef f():\n    1 / 0")
        text = self.kernel.run("x = 1\nx = %time f()").stderr
        self.assertIn("line 2, in <module>\n    x = %time f()\n", text)
        self.assertIn('"<cell 2>", line 6, in f\n    1 / 0\n', text)
        self.assertNotIn("holdfast", text)
        self.assertNotIn("SyntaxError", text)

    def test_an_unknown_magic_says_what_to_write(self):
        self.assertRegex(self.error("%timeti 1"), r"^UsageError.*%timeit\?.*%pip install ipython")
        self.assertIn("write %cd", self.error("%%cd\nx"))
        self.assertIn("%pip install ipython", self.error("%load_ext sql"))

    def test_an_exported_notebook_runs(self):
        self.assertEqual(self.printed("x = 2\nget_ipython().system('echo {x}')\n"
                                      "get_ipython().run_line_magic('matplotlib', 'inline')\n"
                                      "get_ipython().run_cell_magic('capture', '', 'y = x')"),
                         "2\n")
        self.assertEqual(self.value("y, get_ipython().getoutput('echo a')"), "(2, ['a'])")

    def test_an_installed_library_is_not_told_of_an_ipython_that_is_not_there(self):
        self.assertIn("NameError", self.error(
            "exec(compile('get_ipython()', '/lib/site-packages/a.py', 'exec'))"))

    def test_a_spawned_process_finds_a_function_from_a_cell_with_a_magic(self):
        self.value("%matplotlib inline\ndef double(x): return 2 * x")
        self.assertEqual(self.value("import multiprocessing as m\n"
                                    "with m.get_context('spawn').Pool(1) as p:\n"
                                    "    r = p.map(double, [2])\nr"), "[4]")

    def test_files_named_like_standard_modules_do_not_disturb_magics(self):
        for name in "subprocess", "shlex", "timeit", "inspect", "ast":
            (self.cwd / f"{name}.py").write_text("1 / 0")
        self.assertRegex(self.printed("!echo a\n%timeit -qn1 -r1 1\nlen?"), "^a\nSignature")


class Commands(MagicTest):
    def test_what_belongs_to_the_shell_is_not_filled_in(self):
        self.value("import csv, json; f = line = 'py'; a, b = 1, 2")
        for command, printed in (
                ("echo $f; for f in x y; do echo $f.z {f}; done", "py\nx.z py\ny.z py"),
                ("echo x,y | while IFS=, read -r a line; do echo $line $a $b; done", "y x 2"),
                ("echo x | while read line; do echo $line; done", "x"),
                ("echo for f in $f read line $line", "for f in py read line py"),
                ("echo t.{csv,json} '{a,b}' \"it's $f\" '\"$f'",
                 "t.csv t.json (1, 2) it's py \"$f"),
                ("echo x | awk '{print(1)} {exit(0)}'; echo end", "1\nend")):
            self.assertEqual(self.printed("!" + command), printed + "\n")

    def test_an_interrupted_command_shows_only_the_cell(self):
        log = self.kernel.run("import os\n!kill -INT {os.getpid()}; exec sleep 1")
        self.assertIn("KeyboardInterrupt", log.stderr)
        self.assertNotIn("subprocess", log.stderr)

    def test_a_command_without_its_percent_sign_gets_a_hint(self):
        self.assertIn("write %ls", self.kernel.run("ls -l").stderr)
        self.assertNotIn("Note", self.kernel.run("lsx").stderr)

    def test_python_values_are_filled_in_and_the_rest_is_left_to_the_shell(self):
        self.value("x = 5; name = 'a'; d = {'k': 1}\n%env V=env")
        for line, text in (
                ("{x + 1} $x {d['k']} {x:03d} {name!r}", "6 5 1 005 a"), ("$name.txt", "a.txt"),
                ("$V ${V} $x $$V", "env env 5 env"), ("'$x' \"it's $x\" '{x}'", "$x it's 5 5"),
                ("{{x}} {} {nope}", "{x} {} {nope}"), ("'{\"a\":{\"b\":1}}'", '{"a":{"b":1}}'),
                ("a b | awk '{print $2}' | awk '{print}'", "b")):
            self.assertEqual(self.printed("!echo " + line), text + "\n")

    def test_output_is_captured_as_a_list_with_more_views(self):
        self.value("out = !printf 'b 2\\na 10\\n'; echo c >&2")
        self.assertEqual(self.value("out, out.s, out.n, out.grep('A'), out.fields(1)"), repr(
            (["b 2", "a 10", "c"], "b 2 a 10 c", "b 2\na 10\nc", ["a 10"], ["2", "10"])))
        self.assertEqual(self.value("!!echo a"), "['a']")

    def test_a_failed_command_is_reported_and_the_cell_goes_on(self):
        log = self.kernel.run("!exit 3\n_exit_code")
        self.assertEqual((log.status, log.stderr, log.value), ("success", "[exit status 3]\n", "3"))

    def test_cd_in_a_command_does_not_last_and_says_so(self):
        log = self.kernel.run("!cd /\n%pwd")
        self.assertEqual(log.value, repr(str(self.cwd)))
        self.assertIn("%cd", log.stderr)

    def test_output_streams_and_an_interrupt_ends_even_a_command_that_ignores_it(self):
        for prefix in "", "trap '' INT; ":
            log = self.kernel.begin(f"!{prefix}sh -c 'echo $$; exec sleep 600'; true\nprint('on')")
            self.kernel.until(lambda: log.stdout.endswith("\n"))
            self.kernel.interrupt()
            self.assertEqual(self.kernel.finish().status, "interrupted")
            wait_until(lambda: not is_running(int(log.stdout)))

    def test_an_interrupt_while_a_command_is_being_started_ends_it_too(self):
        self.value("import signal, subprocess\nplain = subprocess.Popen\n"
                   "def start(*arguments, **options):\n"
                   "    global child\n    child = plain(*arguments, **options)\n"
                   "    signal.raise_signal(signal.SIGINT)\n    return child\n"
                   "subprocess.Popen = start")
        self.assertIn("KeyboardInterrupt", self.error("!sleep 600"))
        self.assertEqual(self.value("child.poll()"), "-9")

    def test_python_and_pip_are_the_kernels_own(self):
        executable = self.value("import sys; sys.executable")
        self.assertEqual(self.printed("!python -c 'import sys; print(repr(sys.executable))'"),
                         executable + "\n")
        (self.cwd / "pip.py").write_text("import sys; print(sys.argv[1:])")
        self.assertEqual(self.printed("%pip install a>=1.0 'b<2'"),
                         "['install', 'a>=1.0', 'b<2']\n")
        self.assertEqual(self.printed("!pip list"), "['list']\n")

    def test_a_python_that_the_user_has_put_on_the_path_is_respected(self):
        (self.cwd / "python").write_text("#!/bin/sh\necho theirs")
        (self.cwd / "python").chmod(0o755)
        self.value(f"%env PATH={self.cwd}:{os.environ['PATH']}")
        self.assertEqual(self.printed("!python"), "theirs\n")

    def test_a_script_gets_its_body_as_written_and_its_failure_is_an_error(self):
        self.assertEqual(self.printed("%%sh -s one\ncat\nx=2; echo $1 $x {x}"), "one 2 {x}\n")
        self.assertIn("exit status 4", self.error("%%sh\nexit 4"))
        self.value("%%script sh --out a --err b --no-raise-error\necho 1; echo 2 >&2; exit 1")
        self.assertEqual(self.value("a, b"), r"('1\n', '2\n')")
        self.assertIn("on PATH", self.kernel.run("%%script no-such-program\n").stderr)
        self.assertEqual(self.kernel.run("%%script no-such-program --out o\n").status, "success")
        self.assertEqual(self.value("o"), "''")


class Everyday(MagicTest):
    def test_time_keeps_the_value_and_the_variables(self):
        log = self.kernel.run("%time a = 2\nb = %time a + 1\ndef f(c):\n  d = %time c\n  return d")
        self.assertEqual(log.stdout.count("Wall time: "), 2)
        self.assertEqual(self.value("%%time\nimport asyncio\nawait asyncio.sleep(0, b + f(1))"),
                         "4")

    def test_timeit_takes_its_options(self):
        self.assertEqual(self.printed("n = []\nr = %timeit -n 3 -r2 -qo n.append(-1)"), "")
        self.assertEqual(self.value("len(n), r.loops, r.repeat, r.best <= r.worst"),
                         "(6, 3, 2, True)")
        self.assertRegex(self.printed("%%timeit -n1 -r1 k = 1\nn.append(k)"),
                         r"per loop \(mean ± std. dev. of 1 run, 1 loop each\)")

    def test_cd_and_env_last(self):
        (self.cwd / "a b").mkdir()
        self.assertEqual(self.value("%cd -q a b # there\n%pwd"), repr(f"{self.cwd}/a b"))
        self.assertEqual(self.printed("%cd -"), f"{self.cwd}\n")
        self.assertEqual(self.value("%env A=1=2\n%env B two\na = %env A\nb = !echo $B\na, b"),
                         "('1=2', ['two'])")

    def test_writefile_writes_and_appends(self):
        self.assertEqual(self.printed("%%writefile 'a b'\n  é {x}\n!y"), "Writing a b\n")
        self.value("%%writefile -a 'a b'\nz\n")
        self.assertEqual((self.cwd / "a b").read_text("utf-8"), "  é {x}\n!y\nz\n")

    def test_run_gives_arguments_and_keeps_variables(self):
        (self.cwd / "s.py").write_text("import sys\nseen = sys.argv[1:], __name__, 'x' in dir()\n"
                                       "sys.exit(0)")
        self.assertEqual(self.value("x = 1\n%run s.py {x} 'b c'\nseen"),
                         "(['1', 'b c'], '__main__', False)")
        self.assertEqual(self.value("%run -i s\nseen, sys.argv"), "(([], '__main__', True), [''])")
        self.assertEqual(self.value("%run -m s -v\nseen[0]"), "['-v']")
        (self.cwd / "n.ipynb").write_text(json.dumps({"cells": [
            {"cell_type": "markdown", "source": "no"},
            {"cell_type": "code", "source": ["y = !echo 1\n", "y += [x]"]}]}))
        self.assertEqual(self.value("%run n.ipynb\ny"), "['1', 1]")

    def test_capture_keeps_text_commands_and_displays(self):
        log = self.kernel.run("%%capture c\nprint(1)\n!echo 2; echo 3 >&2\ndisplay(4)\n5")
        self.assertEqual((log.stdout, log.stderr, log.value, log.displays), ("", "", "", []))
        log = self.kernel.run("c.show()")
        self.assertEqual((log.stdout, log.stderr, log.displays),
                         ("1\n2\n", "3\n", [{"text/plain": "4"}, {"text/plain": "5"}]))
        self.assertIn("ZeroDivision", self.error("%%capture\n1 / 0"))
        self.assertEqual(self.printed("print(1)"), "1\n")

    def test_a_question_mark_describes_an_object(self):
        self.value("import os\ndef f(a, b=1):\n    'Adds.'\n    return a + b")
        for code in "f?", "?f":
            self.assertRegex(self.printed(code), r"(?s)Signature: f\(a, b=1\).*Docstring: Adds.")
        self.assertIn("return a + b", self.printed("f??"))
        self.assertEqual(self.printed("os.getcw*?"), "os.getcwd\nos.getcwdb\n")
        self.assertIn("not found", self.printed("nope?"))
        self.assertIn("-n LOOPS", self.printed("%timeit?"))

    def test_variables_are_listed_and_removed(self):
        self.value("a = 1; b = 'x'")
        self.assertEqual(self.printed("%who\n%who str"), "a  b\nb\n")
        self.assertRegex(self.printed("%whos"), r"a +int +1\nb +str +'x'")
        self.assertIn("%reset -f", self.error("%reset"))
        self.assertEqual(self.printed("%reset -f\n%who"), "No variables.\n")

    def test_reset_lets_go_of_earlier_values(self):
        self.value("class A:\n    def __del__(self): print('freed')\nA()")
        self.assertEqual(self.printed("%reset -f"), "freed\n")

    def test_history_prints_earlier_cells_as_they_were_written(self):
        self.value("%time a = 1")
        self.assertRegex(self.printed("%history"), r"\n# cell 2\n%time a = 1\n\Z")

    def test_settings_for_a_front_end_are_accepted_and_markup_is_displayed(self):
        self.assertEqual(self.printed("%config InlineBackend.figure_format = 'retina'"), "")
        self.assertEqual(self.kernel.run("%%html\n<b>").displays, [{"text/html": "<b>"}])


class EditedModules(MagicTest):
    MODULE = ("def f(): return {0}\nclass Base:\n def get(self): return {0}\n"
              "class C(Base):\n def get(self): return super().get() * 10 + {0}\n")

    def edit(self, text):
        path = self.cwd / "m.py"
        # Within the same second and at the same size, so that Python would trust its bytecode.
        stamp = path.stat().st_mtime + 0.001 if path.exists() else 1_700_000_000
        path.write_text(text)
        os.utime(path, (stamp, stamp))

    def setUp(self):
        super().setUp()
        self.edit(self.MODULE.format(1))
        self.value("import sys; sys.dont_write_bytecode = False\n"
                   "import m; from m import f; c = m.C()")

    def test_a_note_names_a_stale_module_once_for_each_edit(self):
        self.assertEqual(self.printed("m.f()"), "")
        for version in 2, 3:
            self.edit(self.MODULE.format(version))
            log = self.kernel.run("m.f()")
            self.assertEqual(log.value, "1")
            self.assertRegex(log.stderr, "^Note: m changed.*%autoreload 2")
            self.assertEqual(self.printed("m.f()"), "")

    def test_a_cell_that_reloads_the_module_gets_the_new_code_and_no_note(self):
        self.edit(self.MODULE.format(2))
        self.assertEqual(self.printed("import importlib; print(importlib.reload(m).f())"), "2\n")

    def test_autoreload_updates_modules_imported_names_and_instances(self):
        self.value("%load_ext autoreload\n%autoreload 2")
        for n in 2, 3:
            self.edit(self.MODULE.format(n))
            self.assertEqual(self.printed("print(m.f(), f(), c.get(), isinstance(c, m.C))"),
                             f"{n} {n} {n}{n} True\n")

    def test_an_edit_that_does_not_load_keeps_the_old_code_and_says_so(self):
        self.value("%autoreload 2")
        self.edit("def (")
        log = self.kernel.run("f()")
        self.assertEqual(log.value, "1")
        self.assertIn("reloading m failed", log.stderr)
        self.edit(self.MODULE.format(4))
        self.assertEqual(self.value("f()"), "4")

    def test_autoreload_1_takes_only_the_chosen_modules(self):
        self.value("%autoreload 1")
        self.edit(self.MODULE.format(2))
        self.assertEqual(self.value("f()"), "1")
        self.value("%aimport m")
        self.edit(self.MODULE.format(3))
        self.assertEqual(self.value("f()"), "3")


class EverydayOnFiles(Everyday):
    wire = "files"
