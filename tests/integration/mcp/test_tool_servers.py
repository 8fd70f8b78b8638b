"""`[[mcp_server]]`: the tools of other MCP servers, as functions in cells."""

import json
import signal
from pathlib import Path

from harness import PYTHON, is_running, wait_until
from mcp_harness import CLIENTS, McpTest, node_is_recent, text_of

KEY = "open" + "-sesame-42"
ALL = "from holdfast_tools import *\n"


def entry(mode="handshake", name="a", tools=("*",), more="", command=None):
    command = command or [PYTHON, "-S", str(Path(__file__).with_name("scripted_server.py")), mode]
    return (f'[[mcp_server]]\nname = "{name}"\ncommand = {json.dumps(command)}\n'
            f'tools = {json.dumps(tools)}\nenv.KEY = "{KEY}"\n{more}\n')


class ToolServerTest(McpTest):
    def start(self, config, *flags):
        self.write_config(config)
        self.host = self.serve(*flags)

    def heard(self, method):
        path = self.work / "heard"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [message for message in map(json.loads, lines) if message["method"] == method]

    def wait_until_heard(self, method):
        wait_until(lambda: self.heard(method), f"the server has heard {method}")
        return self.heard(method)[0]

    def assert_value(self, code, value):
        self.assert_has(self.host.run(code), value=repr(value))

    def assert_fails(self, code, *phrases):
        result = self.host.run(code)
        self.assertEqual(result["status"], "error", result)
        for phrase in ("ToolError", *phrases):
            self.assertIn(phrase, json.dumps(result))

    def assert_ends(self, pids):
        wait_until(lambda: not any(map(is_running, pids)), "the server and its child have gone")


class Functions(ToolServerTest):
    def test_the_official_file_server_answers_a_hundred_calls_of_one_cell(self):
        program = CLIENTS / "node_modules/.bin/mcp-server-filesystem"
        if not (node_is_recent() and program.exists()):
            self.skipTest("needs Node.js and the file server from npm; run tools/test --all")
        for number in range(100):
            (self.home / f"{number}.txt").write_text(str(number))
        (self.home / "dot.png").write_bytes(b"\0")
        self.start(entry(name="files", tools=["read_text_file", "read_media_file"],
                         command=[str(program), str(self.home)]), "--max-tool-calls", "100")
        result = self.host.run("from holdfast_tools import files_read_text_file as read\n"
                               f"[read(f'{self.home}/{{n}}.txt') for n in range(100)]")
        self.assert_has(result, value=repr([str(n) for n in range(100)]), tool_calls_made=100)
        self.assert_value("from holdfast_tools import files_read_media_file as media\n"
                          f"media('{self.home}/dot.png')['data']", "AA==")
        self.assert_fails(f"read('{self.config}')", "Access denied")
        self.assert_fails("from holdfast_tools import files_write_file as w; w()", "not among")

    def test_both_eras_give_every_page_with_signatures(self):
        self.start(entry() + entry("stateless", name="z"))
        for name in "az":
            self.assert_value(f"{ALL}import inspect; f = {name}_leak\n"
                              f"str(inspect.signature(f)), f.__doc__, {name}_echo(10**30)",
                              ("(first, from_=None)", "Does leak.",
                               {"tool": "echo", "first": 10**30}))
        self.assertEqual(len(self.heard("notifications/initialized")), 1)

    def test_holdfast_itself_can_be_the_server(self):
        command = [str(word) for word in self.argv(["mcp", "--config", "/dev/null"])]
        self.start(entry(command=command, tools=["execute_code"]))
        self.assert_value(ALL + "a_execute_code('6 * 7').splitlines()[-1]", "42")

    def test_results_become_plain_values(self):
        self.start(entry())
        text, image = {"type": "text", "text": "12"}, {"type": "image", "data": "AA=="}
        for result, value in [
            ({"content": []}, None), ({"content": [text]}, "12"), ({"content": [image]}, image),
            ({"content": [text, image]}, ["12", image]),
            ({"content": [text], "structuredContent": {"n": 12}}, {"n": 12}),
            ({"content": [text], "structuredContent": {"content": "12"}}, "12"),
            ({"content": [image], "structuredContent": {"content": [image]}}, image),
        ]:
            self.assert_value(f"{ALL}[a_give({result})]", [value])
        self.assert_fails(f"a_give({{'isError': True, 'content': [{text}]}})", "failed: 12")
        self.assert_fails("a_give({'resultType': 'input_required'})", "input_required")
        self.assert_fails("a_give(5)", "not an object")
        self.assert_value("[each.get('result', each.get('error', {}).get('code'))"
                          " for each in a_ask(0)['answers']]", [{}, -32601])

    def test_each_tool_gets_a_name_of_its_own_and_a_changed_list_is_fetched(self):
        self.start(entry() + entry(name="a_b", tools=["c"]))
        self.assert_value(ALL + "[f(0)['tool'] for f in (a_get_it, a_get_it_, a_b_c_, a_grow)]",
                          ["get_it", "get-it", "b_c", "grow"])
        self.assert_fails("a_b_c()", "'a_b' has no tool 'c'")
        self.assert_value(ALL + "a_new(0)['tool']", "new")

    def test_the_list_and_the_budget_hold(self):
        self.start(entry(tools=["echo"]))
        self.assert_fails("from holdfast_tools import a_die; a_die()", "not among")
        self.assert_fails(ALL + "for n in range(100): a_echo(n)", "limit of 50", "max_tool_calls")
        self.assertEqual(len(self.heard("tools/call")), 50)
        self.assert_has(self.host.run("a_echo(0)", tools=[]), status="error", tool_calls_made=0)

    def test_a_server_starts_only_for_a_cell_that_needs_it(self):
        self.write_config(entry(tools=["get-it"]) + entry(name="z"))
        model = self.mcp()
        description = model.call("tools/list")["tools"][0]["description"]
        self.assertRegex(description, r"(?s)max_tool_calls.*a_get_it.*z_\*")
        self.assertEqual(model.value("from holdfast_tools import ToolError; 1 + 1"), "2")
        self.assertEqual(self.heard("started"), [])
        answer = model.execute("from holdfast_tools import a_get_it; a_get_it.__doc__")
        self.assertIn("Does get-it.", text_of(answer))
        self.assertEqual(len(self.heard("started")), 1)

    def test_a_function_outlives_the_host_that_it_was_imported_under(self):
        self.write_config(entry())
        self.assert_prints(self.holdfast("exec", "import holdfast_tools as t; f = t.a_echo"), "")
        self.assert_has(self.exec_json("f(1)['first'], t.a_echo(1, from_=2)"),
                        value=repr((1, {"tool": "echo", "first": 1, "from": 2})))
        done = self.holdfast("repl", stdin=b"from holdfast_tools import a_give; a_give.__doc__\n")
        self.assert_prints(done, "'Does give.'\n")

    def test_requests_stay_in_order_behind_a_cell_that_waits_for_a_list(self):
        self.start(entry())
        self.host.start(ALL + "x = a_echo(1)['first']")
        self.host.start("x += 1")
        self.assertEqual(self.host.call("get", session="s", name="x")["value"], 2)


class Failures(ToolServerTest):
    def test_a_call_that_kills_the_server_is_not_repeated_and_no_message_holds_the_key(self):
        self.start(entry(), "--mask", "none", "--log-level", "trace")
        told = [self.host.run(ALL + call) for call in ("a_leak(0)", "a_die(0)")]
        self.assertRegex(str(told), "failed: bad .*not sent again.*code 1.*out of luck")
        self.assert_value("import os; os.environ.get('KEY'), a_echo(1)['first']", (None, 1))
        self.assertEqual([call["params"]["name"] for call in self.heard("tools/call")],
                         ["leak", "die", "echo"])
        self.host.process.stdin.close()
        self.host.process.wait()
        files = [self.root / "log", *self.state.rglob("*"), *self.remote.rglob("*")]
        written = [path.read_text(errors="replace") for path in files if path.is_file()]
        self.assertNotIn(KEY, str([told, written]))

    def test_a_server_that_cannot_start_gives_the_cause_to_the_call(self):
        self.start(entry("broken") + entry("endless", name="b")
                   + entry(name="c", command=["no-such"])
                   + entry("mute", name="d", more="start_timeout = 0.1"))
        for name, phrase in zip("abcd", ["no licence", "1000 pages", "can't run 'no-such'",
                                         "start_timeout"]):
            self.assert_fails(f"from holdfast_tools import {name}_echo as f; f(1)",
                              "did not run", phrase)

    def test_a_hanging_start_holds_up_neither_the_deadline_nor_other_requests(self):
        self.start(entry("mute"))
        code = "from holdfast_tools import a_echo; a_echo(1)"
        held = self.host.start(code, timeout=3600)
        self.assert_has(self.host.run("1", session="other"), value="1")
        self.assertTrue(self.host.call("cancel", request=held)["cancelled"])
        self.assert_has(self.host.run(code, timeout=1), status="timeout")
        pids = self.wait_until_heard("stuck")["pids"]
        self.host.process.stdin.close()
        self.assert_ends(pids)

    def test_a_call_is_cancelled_with_its_cell_or_at_its_timeout(self):
        self.start(entry() + entry(name="z", more="timeout = 0.1"))
        cell = self.host.start(ALL + "a_ignore(0)")
        call = self.wait_until_heard("tools/call")
        self.host.call("interrupt", session="s")
        self.assert_has(self.host.result(cell), status="interrupted")
        self.assertEqual(self.wait_until_heard("notifications/cancelled")["params"],
                         {"requestId": call["id"]})
        self.assert_fails("z_ignore(0)", "timed out after 0.1 s")
        self.assert_value("a_echo(1)['first']", 1)
        self.assertEqual(len(self.heard("started")), 2)

    def test_a_stuck_server_is_replaced_and_none_outlives_a_killed_host(self):
        self.start(entry())
        self.host.start(ALL + "a_stick(0)")
        first = self.wait_until_heard("stuck")["pids"]
        self.host.call("interrupt", session="s")
        self.assert_value("a_echo(1)['first']", 1)
        self.assert_ends(first)
        self.host.start("a_stick(0)")
        wait_until(lambda: len(self.heard("stuck")) == 2, "the new server is stuck too")
        self.host.process.send_signal(signal.SIGKILL)
        self.assert_ends(self.heard("stuck")[1]["pids"])

    def test_a_bad_entry_is_refused_with_its_line(self):
        start = '[[mcp_server]]\nname = "a"\ncommand = ["x"]\n'
        for config, phrase in [
            (start, "line 1: this [[mcp_server]] needs 'tools'"),
            (start + "tools = []", "line 4: 'tools' must name a tool"),
            (start + 'tools = ["read_*"]', "no patterns"),
            (start + 'tool = ["x"]', "did you mean 'tools'"),
            (start + "max_tool_calls = 9", "before the first [[mcp_server]]"),
            (start + f'env = "KEY={KEY}"', "'env' must be a table"),
            (entry(name="my files"), "ASCII letter"),
            (entry() * 2, "already an MCP server named 'a'"),
            (entry(tools=["b_c"]) + entry(name="a_b", tools=["c"]), "already a tool named 'a_b_c'"),
            ("[mcp_server]", "double brackets"),
        ]:
            with self.subTest(phrase):
                self.write_config(config)
                done = self.holdfast("exec", "1")
                self.assert_refused(done, phrase)
                self.assertNotIn(KEY, done.stderr)
