"""Settings from flags and the config file, and the tools that the file declares."""

import json
import re
from pathlib import Path

from harness import PYTHON, ProgramTest, is_running, until_exists, wait_until

LONG_OUTPUT = "print('ab ' * 100)"


class Settings(ProgramTest):
    def test_the_users_file_is_read_and_a_flag_wins(self):
        self.write_config("max_output_bytes = 100\n")
        self.assertTrue(self.exec_json(LONG_OUTPUT)["stdout_truncated"])
        self.assertFalse(self.exec_json(LONG_OUTPUT, "--max-output-bytes=999")["stdout_truncated"])

    def test_a_named_file_takes_the_place_of_the_users(self):
        self.write_config("broken")
        (self.work / "own.toml").write_bytes(b"\xef\xbb\xbf# note\r\nmax_output_bytes = 100\r\n")
        self.assertTrue(self.exec_json(LONG_OUTPUT, "--config", "own.toml")["stdout_truncated"])
        self.assert_refused(self.holdfast("sessions", "--config", "no.toml"), "no.toml: No such")

    def test_without_xdg_variables_the_home_directory_is_used(self):
        del self.env["XDG_CONFIG_HOME"]
        self.env["XDG_STATE_HOME"] = "relative"
        self.config = self.home / ".config/holdfast/config.toml"
        self.write_config("max_output_bytes = 100\n")
        self.addCleanup(self.close_sessions, self.home / ".local/state/holdfast")
        spill = Path(self.exec_json(LONG_OUTPUT)["stdout_spill_path"])
        self.assertIn(self.home / ".local/state/holdfast", spill.parents)

    def test_host_paths_start_at_the_file_or_at_home(self):
        self.write_config('state_dir = "records"\ntrace = "~/trace.jsonl"\nmax_output_bytes = 9\n')
        self.addCleanup(self.close_sessions, self.config.parent / "records")
        spill = Path(self.exec_json(LONG_OUTPUT)["stdout_spill_path"])
        self.assertIn(self.config.parent / "records", spill.parents)
        self.assertIn("default", (self.home / "trace.jsonl").read_text())

    def test_cwd_is_where_cells_run_and_import(self):
        (self.work / "it's a $dir!").mkdir()
        (self.work / "it's a $dir!/mine.py").write_text("x = 3")
        self.assert_prints(self.holdfast("exec", "--cwd", "it's a $dir!", "import mine; mine.x"),
                           "3\n")

    def test_only_passed_secrets_reach_a_cell(self):
        self.env.update(A_TOKEN="made-up-value-1", B_TOKEN="made-up-value-2", C_KEY="made-up-3")
        self.write_config('pass_env = ["A_TOKEN", "B_TOKEN"]')
        probe = "import os; [name in os.environ for name in ('A_TOKEN', 'B_TOKEN', 'C_KEY')]"
        self.assert_prints(self.holdfast("exec", probe), "[True, True, False]\n")
        self.assert_prints(self.holdfast("exec", "--reset", "--pass-env", "C_KEY", probe),
                           "[False, False, True]\n")

    def test_variables_come_from_the_file_and_from_flags_which_win(self):
        probe = "import os; [os.environ.get(name) for name in 'ABC']"
        for text in ('env = {A = 4, B = "file"}', 'env = ["A=4", "B=file"]',
                     '[env]\nA = "4"\nB = "file"'):
            with self.subTest(text):
                self.write_config(text)
                done = self.holdfast("exec", "--reset", "--env", "B=x=$y, é", "--env=C=", probe)
                self.assert_prints(done, "['4', 'x=$y, é', '']\n")

    def test_masking_is_counted_and_can_be_turned_off(self):
        token = "ghp_" + "a1B2c3" * 6
        masked = self.exec_json(f"print({token!r})")
        self.assertNotIn(token, masked["output"])
        self.assert_has(masked, masked=1)
        self.assert_has(self.exec_json(f"print({token!r})", "--mask", "none"),
                        output=token + "\n", masked=None)

    def test_a_time_may_have_units(self):
        request = b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n'
        for text, seconds in [("90s", 90), ("5m", 300), ("1.5h", 5400), ("8H", 28800),
                              ("2 days", 172800), ("1h 30min", 5400), ("250ms", 0.25),
                              ("1:02:03", 3723), ("1w", 604800), ("7", 7)]:
            with self.subTest(text):
                self.write_config(f'timeout = "{text}"')
                listing = self.holdfast("mcp", "--wait", text, stdin=request).stdout
                self.assertIn(f"The default is {seconds} s.", listing)
                self.assertIn(f"Waits up to {seconds} s ", listing)

    def test_a_bad_flag_value_is_refused_by_name(self):
        for flag, values in {
            "--timeout": ["0", "-1", "nan", "inf", "1e99", "1e999", "", "0s", "-5m", "5x", "m",
                          "1h30", "1:30", "5M", "1s1h", "1.2.3s", "1:60:00", "9999w"],
            "--interrupt-grace": ["-1", "nevr"],
            "--env": ["", "A", "=b", "A B=c", b"A=\xff"],
            "--mask": ["all"],
            "--idle-timeout": ["0", "nevr"],
            "--reconnect-grace": ["-0.5"],
            "--max-kernels": ["0", "1.5", "9" * 30],
            "--max-tool-calls": ["-1"],
            "--wire": ["pipe"],
            "--log-level": ["loud"],
            "--python": ["", b"\xff"],
            "--tools-module": ["my-tools", "1st", "class", "__main__", "a.b"],
            "--pass-env": ["", "A=b"],
        }.items():
            for value in values:
                with self.subTest(flag=flag, value=value):
                    self.assert_refused(self.holdfast("exec", flag, value, "1"), f"'{flag}'")
        self.assert_refused(self.holdfast("exec", "--backend", "shh://box", "1"), "shh://box")

    def test_a_bad_file_is_refused_with_its_line(self):
        tool = '[[tool]]\nname = "a"\ncommand = "true"\n'
        for text, line, phrase in [
            ("\ntimout = 5", 2, "did you mean 'timeout'"),
            ("idle-timeout = 5", 1, "did you mean 'idle_timeout'"),
            ('\r\n\r\ntimeout = "soon"', 3, "a time such as '90s'"),
            ("env = {A = true}", 1, "'A' is not a string"),
            ('env = {"A=B" = "c"}', 1, "'A=B' for a name"),
            ("env = 3", 1, "a table of strings"),
            ("timeout = nan", 1, "positive"),
            ("python = 3", 1, "a string"),
            ("pass_env = [1]", 1, "list of strings"),
            ('on_timeout = "interupt"', 1, "did you mean 'interrupt'"),
            ('cwd = "a\\u0000"', 1, "NUL"),
            ("timeout = 1\ntimeout = 2", 2, "redefine"),
            ("\n\nbackend = local", 3, ""),
            ("[=", 1, ""),
            ("[\n", 1, ""),
            ("x = [}", 1, ""),
            ("x = " + "[" * 5000, 1, "nested"),
            ("a." * 19999 + "a = 1", 1, "unknown key"),
            (b"\n# \xe9", 2, "UTF-8"),
            ('[tool]\nname = "a"', 1, "[[tool]]"),
            ('[[tools]]\nname = "a"', 1, "did you mean 'tool'"),
            ('\n[[tool]]\nname = "a"', 2, "'command'"),
            (tool + 'descripton = ""', 4, "did you mean 'description'"),
            (tool + 'backend = "local"', 4, "before the first"),
            (tool + 'parameters = "{}"', 4, "table"),
            (tool + "[tool.parameters]\nmaximum = inf", 5, "inf"),
            (tool + tool, 4, "already"),
        ]:
            with self.subTest(text[:60]):
                self.write_config(text)
                self.assert_refused(self.holdfast("sessions"), f"config.toml, line {line}:", phrase)

    def test_a_huge_or_endlessly_nested_file_is_refused(self):
        for text in ("#" * (2 << 20), "a." * 400000 + "a = 1"):
            self.write_config(text)
            self.assert_refused(self.holdfast("sessions"), "config.toml", "limit")

    def test_a_utf16_file_is_refused_with_the_cure(self):
        self.write_config("timeout = 5".encode("utf-16"))
        self.assert_refused(self.holdfast("sessions"), "UTF-16", "save it as UTF-8")

    def test_the_manual_covers_every_setting(self):
        manual = (Path(__file__).resolve().parents[3] / "docs/settings.md").read_text()
        settings = self.holdfast("serve", "--help").stdout.split("Settings")[1]
        self.assertEqual(re.findall(r"^\| `(--[a-z-]+)", manual, re.M),
                         re.findall(r"^  (--[a-z-]+)", settings, re.M))


class CommandTools(ProgramTest):
    def declare(self, command, more=""):
        self.write_config(f'[[tool]]\nname = "t"\ncommand = {json.dumps(command)}\n{more}')

    def call(self, expression="t()"):
        return self.exec_json(f"from holdfast_tools import t\n{expression}")

    def test_the_schema_gives_the_signature_in_the_order_written(self):
        self.declare(["cat"], '''description = 'Says """it""" back'
            [tool.parameters]
            type = "object"
            required = ["zebra"]
            properties.mango = {type = "number", default = 1.5}
            properties.zebra = {type = "integer"}
            properties.apple = {enum = [true, "x"]}''')
        result = self.call("import inspect; list(inspect.signature(t).parameters), t(10**30)")
        self.assert_has(result, tool_calls_made=1,
                        value=repr((["zebra", "mango", "apple"], {"zebra": 10**30})))
        self.assertIn('Says """it""" back', self.call("print(t.__doc__)")["output"])

    def test_stdout_is_json_if_it_parses_and_else_text(self):
        for command, value in [("printf '[1,\\n 2]\\n'", [1, 2]), ("echo hi", "hi\n"), ("true", ""),
                               ("printf 'a\\377'", "a\ufffd")]:
            with self.subTest(command):
                self.declare(command)
                self.assert_has(self.call(), value=repr(value))

    def test_arguments_are_data_and_never_shell_text(self):
        self.declare("cat", "parameters.properties.text = {}")
        text = "$(touch hacked); '\"\n"
        self.assert_has(self.call(f"big = {text!r} * 20000; t(big)['text'] == big"), value="True")
        self.assertFalse((self.work / "hacked").exists())

    def test_a_relative_program_is_found_beside_the_file(self):
        self.declare(["./answer", ""])
        (self.config.parent / "answer").write_text(f"#!{PYTHON}\nimport sys; print(len(sys.argv))")
        (self.config.parent / "answer").chmod(0o700)
        self.assert_has(self.call(), value="2")

    def test_a_failed_command_raises_tool_error(self):
        for command, more, phrase in [
            ("echo 'no quota' >&2; exit 4", "", "exited with code 4: no quota"),
            (["no-such-program"], "", "no-such-program"),
            ("sleep 600", 'timeout = "100ms"', "timed out after 0.1 s"),
            (["yes"], "", "more than the limit"),
        ]:
            with self.subTest(command):
                self.declare(command, more)
                self.assertRegex(self.call()["error"], "ToolError.*" + re.escape(phrase))

    def test_calls_run_side_by_side_up_to_the_limit(self):
        self.declare("touch run.$$; while [ ! -e go ]; do sleep 0.05; done; echo 1")
        server = self.serve()
        cell = server.start("from holdfast_tools import t\nimport concurrent.futures as c\n"
                            "sum(c.ThreadPoolExecutor(24).map(lambda _: t(), range(24)))")
        wait_until(lambda: len(list(self.work.glob("run.*"))) >= 16, "16 commands run")
        server.run("1", session="other")
        self.assertEqual(len(list(self.work.glob("run.*"))), 16)
        (self.work / "go").touch()
        self.assert_has(server.result(cell), value="24", tool_calls_made=24)

    def test_a_command_ends_with_its_cell_even_if_nobody_waits_for_that(self):
        self.declare("sleep 600 & echo $! > pid.new; mv pid.new pid; wait")
        server = self.serve()
        code = ("import holdfast_tools, threading\n"
                "threading.Thread(target=holdfast_tools.t).start()\n" + until_exists("pid"))
        for params in ({}, {"wait": 0}):
            with self.subTest(params):
                server.run(code, **params)
                wait_until((self.work / "pid").exists, "the command runs")
                pid = int((self.work / "pid").read_text())
                wait_until(lambda: not is_running(pid), "the command's child has ended")
                (self.work / "pid").unlink()

    def test_serve_offers_them_only_to_a_request_without_a_list(self):
        self.declare("echo 7")
        server = self.serve("--tools-module", "mine")
        self.assert_has(server.run("from mine import t; t()"), value="7")
        refused = server.run("t()", tools=[])
        self.assert_has(refused, tool_calls_made=0)
        self.assertIn("ToolError", refused["error"])
