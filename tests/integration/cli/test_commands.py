"""exec, sessions, close and help, as a shell uses them."""

import json
import os
import signal
import stat

from harness import (PATIENCE, PYTHON, LineReader, ProgramTest, is_running, print_later,
                     until_exists, wait_until)


class Exec(ProgramTest):
    def test_a_variable_lasts_from_one_run_to_the_next(self):
        self.assert_prints(self.holdfast("exec", "x = 41"), "")
        done = self.holdfast("exec", "print(x + 1)")
        self.assert_prints(done, "42\n")
        self.assertEqual(done.stderr, "")

    def test_the_value_follows_the_output_on_its_own_line(self):
        self.assert_prints(self.holdfast("exec", "print('a', end=''); 'b'"), "a\n'b'\n")

    def test_stdout_and_stderr_stay_apart(self):
        done = self.holdfast("exec", "import sys; print('o'); print('e', file=sys.stderr)")
        self.assertEqual((done.stdout, done.stderr), ("o\n", "e\n"))

    def test_code_comes_from_a_file_or_stdin_with_a_bom_and_crlf(self):
        source = "\ufeffif True:\r\n    print('é')\r\n".encode()
        (self.work / "cell.py").write_bytes(source)
        self.assert_prints(self.holdfast("exec", "-f", "cell.py"), "é\n")
        self.assert_prints(self.holdfast("exec", "-", stdin=source), "é\n")

    def test_code_that_looks_like_command_line_syntax_is_code(self):
        for code, value in [("[1,2]", "[1, 2]"), ("{}", "{}"), ("-1", "-1"), ("'a=b'", "'a=b'")]:
            with self.subTest(code):
                self.assert_prints(self.holdfast("exec", code), value + "\n")
        self.assert_prints(self.holdfast("exec", "--", "-abs(2)"), "-2\n")
        self.assert_prints(self.holdfast("exec", ""), "")

    def test_sessions_and_children_have_their_own_names_and_reset_wipes_them(self):
        self.holdfast("exec", "x = 1")
        probe = "'x' in globals()"
        self.assert_prints(self.holdfast("exec", "--session", "other", probe), "False\n")
        self.assert_prints(self.holdfast("exec", "--child", "c", probe), "False\n")
        self.assert_prints(self.holdfast("exec", probe), "True\n")
        self.assert_prints(self.holdfast("exec", "--reset", probe), "False\n")

    def test_json_is_one_line_and_nothing_else(self):
        done = self.holdfast("exec", "--json", "print('hi'); 1/0")
        self.assertEqual((done.returncode, done.stdout.count("\n"), done.stderr), (1, 1, ""))
        self.assert_has(json.loads(done.stdout), status="error", error_code="exception", ran="yes")

    def test_output_arrives_while_the_cell_runs(self):
        process = self.spawn("exec", "print('early')\n" + until_exists("go") + "print('late')")
        reader = LineReader(process.stdout)
        self.assertEqual(reader.line(), "early")
        (self.work / "go").touch()
        self.assertEqual((reader.line(), process.wait(PATIENCE)), ("late", 0))

    def test_long_output_is_printed_whole(self):
        self.assert_prints(self.holdfast("exec", "print('ab ' * 300000)"), "ab " * 300000 + "\n")

    def test_each_outcome_has_its_exit_code_and_says_why(self):
        for words, code, reason in [
            (["1/0"], 1, "ZeroDivisionError"),
            (["raise SystemExit(0)"], 0, ""),
            (["raise SystemExit(5)"], 1, "SystemExit"),
            (["import os; os._exit(7)"], 1, "7"),
            (["--timeout", "0.2", "while True: pass"], 124, "0.2 s"),
            (["--session", "new", "--python", "/no/python", "1"], 3, "/no/python"),
        ]:
            with self.subTest(words):
                done = self.holdfast("exec", *words)
                self.assert_prints(done, "", code)
                self.assertIn(reason, done.stderr)

    def test_the_cut_in_a_long_error_exposes_no_secret(self):
        for lines in ("", "first\n"):
            text = f"{lines!r} + 'x ' * 3982 + 'db://u:' + 'hunter22' * 3 + '@h'"
            error = self.exec_json(f"raise ValueError({text})")["error"]
            self.assertRegex(error, r"^ValueError(: first)? \[\.\.\.\]$")

    def test_the_cut_in_a_displays_plain_text_exposes_no_secret(self):
        result = self.exec_json("display('x ' * 499_988 + 'db://u:' + 'hunter22' * 3 + '@h')")
        self.assertEqual(result["displays"], [{"text/plain": "str [...]"}])

    def test_a_lost_kernel_is_noted_on_stderr(self):
        pid = int(self.holdfast("exec", "import os; os.getpid()").stdout)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the worker has died")
        done = self.holdfast("exec", "'fresh'")
        self.assert_prints(done, "'fresh'\n")
        self.assertRegex(done.stderr, "^holdfast: .*signal")

    def test_a_timeout_a_death_and_a_fallback_are_each_told_once(self):
        nowhere = ["--remote-dir", "/proc/nowhere", "1"]
        for words, phrase in [
            (["--timeout", "0.2", "while True: pass"], "killed"),
            (["import os; os.kill(os.getpid(), 9)"], "signal"),
            (nowhere, "nothing persists"),
            (["--log-level", "off", *nowhere], "nothing persists"),
        ]:
            with self.subTest(words):
                told = self.holdfast("exec", *words).stderr
                self.assertEqual((told.count("\n"), told.count(phrase)), (1, 1), told)

    def test_local_paths_are_compared_by_where_they_lead(self):
        for name in ("a", "b"):
            (self.work / name / "bin").mkdir(parents=True)
            (self.work / name / "bin/python").symlink_to(PYTHON)
        top = self.work

        def note(place, cwd, python):
            self.work = top / place
            return self.exec_json("1", "--cwd", cwd, "--python", python)["kernel"].get("note", "")

        self.assertEqual(note("a", ".", "bin/python"), "")
        self.assertEqual(note("b", "../a/", top / "a/bin/python"), "")
        self.assertIn(f"python '{top}/a/bin/python'", note("b", ".", "bin/python"))

    def test_background_output_goes_to_stderr(self):
        self.holdfast("exec", print_later("late"))
        self.let_it_print()
        done = self.holdfast("exec", "print('mine')")
        self.assert_prints(done, "mine\n")
        self.assertRegex(done.stderr, "background.*\nlate\n$")

    def test_a_display_is_saved_to_a_private_file(self):
        done = self.holdfast("exec", "class P:\n def _repr_png_(self): return b'\\x89PNG\\0'\nP()")
        path = self.state / done.stderr.split("display saved to ")[1].strip()
        self.assertEqual((path.suffix, path.read_bytes()), (".png", b"\x89PNG\0"))
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)


class Stopping(ProgramTest):
    def start_cell(self, code):
        process = self.spawn("exec", code)
        self.reader = LineReader(process.stdout)
        self.assertEqual(self.reader.line(), "ready")
        return process

    def test_ctrl_c_interrupts_the_cell_and_keeps_the_state(self):
        process = self.start_cell("import time; x = 1; print('ready'); time.sleep(600)")
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 130)
        self.assert_prints(self.holdfast("exec", "x"), "1\n")

    def test_sigterm_leaves_the_cell_running(self):
        process = self.start_cell("print('ready')\n" + until_exists("go") + "x = 'finished'")
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 143)
        (self.work / "go").touch()
        self.assert_prints(self.holdfast("exec", "x"), "'finished'\n")

    def test_ctrl_c_while_waiting_for_a_turn_harms_no_other_cell(self):
        first = self.start_cell("print('ready')\n" + until_exists("go"))
        trace = self.root / "trace"
        second = self.spawn("exec", "--trace", trace, "x = 1")
        wait_until(lambda: trace.exists() and "default" in trace.read_text(), "it has queued")
        second.send_signal(signal.SIGINT)
        self.assertEqual(second.wait(PATIENCE), 130)
        (self.work / "go").touch()
        self.assertEqual(first.wait(PATIENCE), 0)
        self.assert_prints(self.holdfast("exec", "'x' in globals()"), "False\n")

    def test_a_reader_that_leaves_stops_the_cell_and_keeps_the_state(self):
        process = self.start_cell("import time; x = 1\nwhile True: print('ready'); time.sleep(.01)")
        process.stdout.close()
        self.assertEqual((process.wait(PATIENCE), process.stderr.read()), (141, b""))
        self.assert_prints(self.holdfast("exec", "x"), "1\n")

    def test_a_full_disk_under_stdout_is_an_error(self):
        for words in (["exec", "42"], ["exec", "--json", "42"], ["sessions"]):
            with self.subTest(words), open("/dev/full", "wb") as full:
                done = self.holdfast(*words, stdout=full)
                self.assertEqual(done.returncode, 1)
                self.assertIn("No space left", done.stderr)


class SessionsAndClose(ProgramTest):
    def owners(self):
        listing = json.loads(self.holdfast("sessions", "--json").stdout)["sessions"]
        return {(entry["session"], entry.get("child")) for entry in listing}

    def test_a_fresh_state_directory_has_no_sessions(self):
        self.assert_prints(self.holdfast("sessions"), "no sessions\n")
        self.assert_prints(self.holdfast("close", "--session", "nobody"), "closed 0 kernels\n")
        self.assertEqual(self.owners(), set())

    def test_the_table_shows_a_name_as_text(self):
        self.holdfast("exec", "--session", "a\x1b[2J\nb", "1")
        header, row = self.holdfast("sessions").stdout.splitlines()
        self.assertEqual(header.split()[:4], ["SESSION", "CHILD", "BACKEND", "STATE"])
        self.assertEqual(row.split()[:5], ["a\\x1b[2J\\x0ab", "-", "local", "idle", "1"])

    def test_close_ends_one_child_or_a_whole_session_and_nobody_else(self):
        pids = [int(self.holdfast("exec", "--session", *owner, "import os; os.getpid()").stdout)
                for owner in (["a"], ["a", "--child", "1"], ["a", "--child", "2"], ["b"])]
        self.assert_prints(self.holdfast("close", "--session", "a", "--child", "1"),
                           "closed 1 kernel\n")
        self.assertEqual(self.owners(), {("a", None), ("a", "2"), ("b", None)})
        self.assert_prints(self.holdfast("close", "--session", "a"), "closed 2 kernels\n")
        self.assertEqual(self.owners(), {("b", None)})
        self.assertEqual([is_running(pid) for pid in pids], [False, False, False, True])

    def test_close_all_ends_every_kernel_and_removes_a_damaged_record(self):
        self.holdfast("exec", "--session", "broken", "--idle-timeout", "1", "1")
        (record,) = (path for path in self.state.rglob("*-*-*")
                     if path.is_file() and '"session":"broken"' in path.read_text())
        record.write_text("{damaged")
        pids = [int(self.holdfast("exec", *flags, "import os; os.getpid()").stdout)
                for flags in ([], ["--session=a", "--child=1"], ["--backend=cmd:env"])]
        done = self.holdfast("close", "--all")
        self.assert_prints(done, "closed 3 kernels\n", code=3)
        self.assertIn(f"{record} was damaged and is removed", done.stderr)
        self.assertEqual((self.owners(), [pid for pid in pids if is_running(pid)]), (set(), []))
        self.assert_prints(self.holdfast("close", "--all"), "closed 0 kernels\n")

    def test_close_all_comes_back_for_a_kernel_that_was_out_of_reach(self):
        gate = self.work / "gate"
        gate.write_text('#!/bin/sh\n[ -e down ] && exit 255\nexec "$@"\n')
        gate.chmod(0o700)
        pid = int(self.holdfast("exec", f"--backend=cmd:{gate}", "import os; os.getpid()").stdout)
        (self.work / "down").touch()
        self.assertEqual(self.holdfast("close", "--all", "--connect-timeout=1").returncode, 3)
        self.assertIn(" closing ", self.holdfast("sessions").stdout)
        (self.work / "down").unlink()
        self.assertEqual(self.holdfast("close", "--all").returncode, 0)
        self.assertEqual((self.owners(), is_running(pid)), (set(), False))

    def test_a_secret_in_an_address_is_never_shown(self):
        secret = "abc123madeup456xyz"
        works, fails = (f"--backend=cmd:{program} API_TOKEN={secret}" for program in ("env", "/no"))
        for words in (["exec", works, "1"], ["sessions"], ["sessions", "--json"], ["doctor", works],
                      ["exec", fails, "1"], ["doctor", fails], ["exec", works + " '", "1"],
                      ["exec", f"--backend=cmd:/no --token {secret}", "1"]):
            with self.subTest(words):
                done = self.holdfast(*words)
                self.assertTrue(done.stdout + done.stderr)
                self.assertNotIn(secret, done.stdout + done.stderr)


class Usage(ProgramTest):
    def test_version_and_help_go_to_stdout(self):
        self.assertRegex(self.holdfast("--version").stdout, r"^holdfast \d+\.\d+\.\d+\n$")
        overview = self.holdfast("--help").stdout
        for command in ("exec", "wait", "interrupt", "sessions", "close", "serve"):
            self.assertIn(f"\n  {command} ", overview)
            done = self.holdfast(command, "--help")
            self.assertEqual(done.returncode, 0)
            self.assertIn(f"Examples:\n  holdfast {command}", done.stdout)
            self.assertLessEqual(max(map(len, done.stdout.splitlines())), 100)

    def test_flags_may_come_before_the_command(self):
        self.assert_prints(self.holdfast("--state-dir", "elsewhere", "--json", "sessions"),
                           '{"sessions":[]}\n')

    def test_a_mistake_is_named_and_runs_nothing(self):
        (self.work / "latin1.py").write_bytes(b"1\n'\xe9'\n")
        for words, phrase in [
            ([], "Usage"),
            (["exce", "1"], "did you mean 'exec'"),
            (["exec"], "no code"),
            (["exec", "1", "2"], "unexpected argument '2'"),
            (["exec", "-f", "x.py", "1"], "not both"),
            (["exec", "-f", "missing.py"], "missing.py: No such file"),
            (["exec", "-f", "."], "Is a directory"),
            (["exec", "-f", "latin1.py"], "line 2"),
            (["exec", "-f", "/dev/zero"], "limit"),
            (["exec", b"'\xff'"], "UTF-8"),
            (["exec", "--timout", "5", "1"], "did you mean '--timeout'"),
            (["exec", "1", "--timeout"], "--timeout"),
            (["exec", "--session", "", "1"], "'session' must not be empty"),
            (["exec", "--session=", "--json", "1"], "must not be empty"),
            (["exec", "--backend", "client", "1"], "holdfast serve"),
            (["close"], "--session"),
            (["close", "--all", "--session", "a"], "every session"),
        ]:
            with self.subTest(words):
                self.assert_refused(self.holdfast(*words), phrase)
        self.assertEqual(list(self.remote.iterdir()), [])
