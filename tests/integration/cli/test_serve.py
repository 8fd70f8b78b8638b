"""The JSON-RPC server: its methods, bad requests, limits and leaving."""

import json
import subprocess

from harness import PATIENCE, ProgramTest, until_exists, wait_until

ECHO = {"name": "echo", "parameters": {"type": "object", "properties": {"v": {}}}}
IMPORT = "from holdfast_tools import echo\n"


def request(method="version", **members):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, **members})


class ServeTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def assert_error(self, response, code, phrase, id=7):
        self.assertEqual((response["id"], response["error"]["code"]), (id, code), response)
        self.assertIn(phrase, response["error"]["message"])


class Methods(ServeTest):
    def test_a_cancel_that_crosses_an_answer_leaves_its_reset_for_the_next_result(self):
        server = self.serve()
        server.run("x = 1")
        server.call("cancel", request=server.last_id)
        self.assert_has(server.run("1", reset=True)["kernel"], state_reset=True)
        server.call("cancel", request=server.last_id)
        self.assertEqual([server.run("1")["kernel"]["state_reset"] for _ in "12"], [True, False])

    def test_a_cancel_that_crosses_an_answer_leaves_its_loss_for_the_next_server(self):
        server = self.serve()
        self.assert_has(server.run("import os; os._exit(3)")["kernel"], state_lost=True)
        self.assert_has(server.call("cancel", request=server.last_id), cancelled=False)
        server.process.stdin.close()
        server.process.wait()
        server = self.serve()
        self.assert_has(server.run("1")["kernel"], state_lost=True, cause="exit")
        self.assert_has(server.run("1")["kernel"], state_lost=False)

    def test_render_adds_the_text_for_a_model(self):
        self.assertRegex(self.server.run("x = 41", render=True)["text"],
                         r"^\[New kernel for session 's'")
        self.assertNotIn("text", self.server.run("print('hi'); x + 1"))
        self.assertEqual(self.server.call("wait", session="s", render=True)["text"], "hi\n42")
        refused = self.server.start("x = 0", render="yes")
        self.assert_error(self.server.response(refused), -32602, "'render'", id=refused)
        self.assertEqual(self.server.run("x")["value"], "41")

    def test_a_result_has_every_promised_key(self):
        self.server.run("x = 42")
        result = self.server.run("print('hi'); x", child=None, timeout=None)
        self.assertIsInstance(result.pop("cell_id"), str)
        self.assertGreaterEqual(result.pop("duration_seconds"), 0)
        self.assertEqual(result, {
            "status": "success", "ran": "yes", "output": "hi\n", "value": "42",
            "tool_calls_made": 0, "stdout_truncated": False, "stdout_bytes_total": 3,
            "stdout_bytes_captured": 3, "stdout_bytes_omitted": 0,
            "kernel": {"mode": "session", "remote": False, "reused": True, "execution_count": 2,
                       "state_reset": False, "state_lost": False, "ended": False}})

    def test_a_slow_cell_holds_up_no_other_session_and_can_be_interrupted(self):
        slow = self.server.start("import time; print('on'); time.sleep(600)", stream=True)
        self.assert_has(self.server.incoming("output")["params"], request=slow, stream="stdout")
        self.assert_has(self.server.run("2", session="other"), value="2")
        self.assertEqual(self.server.call("interrupt", session="s"), {"interrupted": True})
        self.assert_has(self.server.result(slow), status="interrupted")
        self.assertEqual(self.server.call("interrupt", session="s"), {"interrupted": False})

    def test_cancel_ends_the_named_request_and_no_other(self):
        slow = self.server.start("import time; x = 1; print('on'); time.sleep(600)", stream=True)
        queued = self.server.start("x = 2")
        self.server.incoming("output")
        for doomed in (queued, slow):
            self.assertEqual(self.server.call("cancel", request=doomed), {"cancelled": True})
            self.assertEqual(self.server.response(doomed)["error"]["code"], -32800)
            self.assertEqual(self.server.call("cancel", request=doomed), {"cancelled": False})
        self.assert_has(self.server.run("x"), value="1")

    def test_cancel_finds_every_open_request_of_an_id_that_was_used_again(self):
        for session in "ab":
            self.server.send_line(request("execute", params={
                "session": session, "code": "import time; time.sleep(600)"}))
        quick = request("execute", params={"session": "c", "code": "1"})
        self.assert_has(self.server.exchange(quick)["result"], value="1")
        self.assertEqual(self.server.call("cancel", request=7), {"cancelled": True})
        for _ in "ab":
            self.assert_error(self.server.response(7), -32800, "cancelled")

    def test_wait_continues_a_cell_that_was_still_running(self):
        self.assert_has(self.server.run(until_exists("go") + "'end'", wait=0.05), status="running")
        self.assert_has(self.server.call("wait", session="s", wait=0), status="running")
        (self.work / "go").touch()
        self.assert_has(self.server.call("wait", session="s"), status="success", value="'end'")
        self.assert_has(self.server.call("wait", session="nobody"), error_code="no_cell")

    def test_sessions_and_close_know_children(self):
        self.server.run("1")
        self.server.run("1", child="c")
        listing = self.server.call("sessions")["sessions"]
        self.assertCountEqual([(entry.get("child"), entry["state"]) for entry in listing],
                              [(None, "idle"), ("c", "idle")])
        self.assertEqual(self.server.call("close", session="s"), {"closed": 2})
        self.assertEqual(self.server.call("sessions"), {"sessions": []})

    def test_tool_data_passes_as_it_was_written(self):
        cell = self.server.start(IMPORT + "ascii(echo({'z': 2**80, 'a': 0.1}))", tools=[ECHO])
        call = self.server.incoming("tool.call")
        self.assert_has(call["params"], request=cell, session="s", child=None, tool="echo")
        self.assertEqual(repr(call["params"]["args"]), repr({"v": {"z": 2**80, "a": 0.1}}))
        reply = {"z": 10**40 + 1, "a": "\ud912\0\U0001f600"}
        self.server.answer(call, result=reply)
        self.assert_has(self.server.result(cell), value=repr(ascii(reply)), tool_calls_made=1)

    def test_a_null_result_is_none_and_an_error_is_a_tool_error(self):
        cell = self.server.start(IMPORT + "print(echo()); echo()", tools=[ECHO])
        self.server.answer(self.server.incoming("tool.call"), result=None)
        self.server.answer(self.server.incoming("tool.call"), error={"code": 1, "message": "nope"})
        self.assertRegex(self.server.result(cell)["output"], "(?s)^None\n.*ToolError.*nope")

    def test_tools_are_taken_as_model_apis_and_mcp_write_them(self):
        schema = {"properties": {"q": {}}}
        tools = [{"name": "a", "input_schema": schema}, {"name": "b", "inputSchema": schema},
                 {"type": "function", "function": {"name": "c", "parameters": schema}}]
        code = ("import inspect, holdfast_tools as t\n"
                "[list(inspect.signature(f).parameters) for f in (t.a, t.b, t.c)]")
        self.assert_has(self.server.run(code, tools=tools), value=repr([["q"]] * 3))

    def answer_commands(self, request):
        while "method" in (message := self.server.read()):
            self.assert_has(message["params"], backend="client:box", session="s")
            done = subprocess.run(["sh", "-c", message["params"]["command"]], text=True,
                                  input=message["params"]["stdin"], stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, env=self.env, cwd=self.work)
            self.server.answer(message,
                               result={"output": "hi" + done.stdout, "returncode": done.returncode})
        self.assertEqual(message["id"], request)
        return message["result"]

    def test_a_client_backend_runs_through_the_caller(self):
        self.answer_commands(self.server.start("x = 5", backend="client:box"))
        result = self.answer_commands(self.server.start("x", backend="client:box"))
        closed = self.answer_commands(self.server.send("close", session="s"))
        self.assert_has(result, value="5")
        self.assertEqual(closed, {"closed": 1})


class Standard(ServeTest):
    def test_an_id_comes_back_exactly_as_it_was_written(self):
        for id in ['"a\\u00e9\\ud912"', "123456789012345678901234567890", "1.50", "-0", "null"]:
            self.server.send_line(f'{{"jsonrpc":"2.0","method":"version","id":{id}}}')
            self.assertIn(f'"id":{id},"result":{{"version"', self.server.reader.line())

    def test_notifications_stray_answers_and_blank_lines_get_no_answer(self):
        for line in ['{"jsonrpc":"2.0","method":"execute","params":{"session":"s","code":"x=3"}}',
                     '{"jsonrpc":"2.0","method":"nothing"}', "", " \r",
                     '[{"jsonrpc":"2.0","method":"version"}]',
                     '{"jsonrpc":"2.0","id":"hf-99","result":1}']:
            self.server.send_line(line)
        self.assert_has(self.server.run("x"), value="3")
        self.assertEqual(self.server.unclaimed, [])

    def test_a_bom_and_crlf_are_accepted(self):
        self.assertEqual(self.server.exchange("\ufeff" + request() + "\r")["result"]["protocol"], 1)

    def test_a_batch_gets_one_array(self):
        cell = request("execute", id="c", params={"session": "s", "code": "6*7"})
        notification = '{"jsonrpc": "2.0", "method": "version"}'
        answers = self.server.exchange(f"[{cell}, 1, {notification}, {request()}]")
        by_id = {answer["id"]: answer for answer in answers}
        self.assertEqual((len(answers), by_id["c"]["result"]["value"]), (3, "42"))
        self.assert_error(by_id[None], -32600, "object", id=None)

    def test_a_malformed_line_gets_the_standard_error(self):
        for line, code, phrase, id in [
            ("hello", -32700, "byte 1", None),
            (request()[:-1], -32700, "end of the text", None),
            (request() + "x", -32700, "after the value", None),
            ('{"id": NaN}', -32700, "byte 8", None),
            (b'"\xff"', -32700, "UTF-8", None),
            (b"\0", -32700, "byte 1", None),
            ("[]", -32600, "batch", None),
            ("null", -32600, "object", None),
            ('{"id": 7, "method": "version"}', -32600, "'jsonrpc'", 7),
            (request(5), -32600, "'method'", 7),
            (request(id={}), -32600, "'id'", None),
            (request(params="x"), -32600, "'params'", 7),
            (request("execute", params=["s", "1"]), -32602, "'params'", 7),
            (request("exec"), -32601, "did you mean 'execute'", 7),
            (request("\ud912"), -32601, "unknown method", 7),
        ]:
            with self.subTest(line):
                self.assert_error(self.server.exchange(line), code, phrase, id)
        self.assert_has(self.server.run("1"), value="1")

    def test_a_bad_parameter_is_named(self):
        for key, value, phrase in [
            ("session", None, "'session' is required"), ("session", "x" * 2000, "'session'"),
            ("child", "", "'child'"), ("code", 5, "'code' must be a string"),
            ("code", "'\ud912'", "'code' is not valid UTF-8"), ("backend", "ftp://x", "'backend'"),
            ("reset", "yes", "'reset'"), ("stream", 1, "'stream'"), ("timeout", 0, "'timeout'"),
            ("timeout", 10**400, "'timeout'"), ("timeout", True, "'timeout'"),
            ("wait", -1, "'wait'"), ("on_timeout", "stop", "'kill' or 'interrupt'"),
            ("cwd", "a\0", "'cwd'"), ("max_tool_calls", 1.5, "'max_tool_calls'"),
            ("timout", 1, "did you mean 'timeout'"), ("tools", {}, "'tools' must be an array"),
            ("tools", ["echo"], "'tools[0]'"), ("tools", [ECHO, {}], "'tools[1].name'"),
            ("tools", [{"name": "a", "parameters": []}], "'tools[0].parameters'"),
            ("tools", [ECHO, ECHO], "two tools named 'echo'"),
        ]:
            with self.subTest(key=key, phrase=phrase):
                line = request("execute", params={"session": "s", "code": "1", key: value})
                self.assert_error(self.server.exchange(line), -32602, phrase)
        self.assertEqual(self.server.call("sessions"), {"sessions": []})


class Limits(ServeTest):
    def test_a_long_line_is_refused_before_it_ends_and_costs_no_more_memory(self):
        self.server.process.stdin.write(request()[:-1].encode() + b', "pad": "' + b"a" * (33 << 20))
        self.assert_error(self.server.read(), -32600, "33554432 bytes")
        self.server.send_line(b"a" * (200 << 20) + b'"}')
        self.assertEqual(self.server.call("version")["protocol"], 1)
        self.assert_peak_below(self.server, 200)

    def test_deep_nesting_long_code_and_a_huge_batch_are_refused(self):
        deep = request()[:-1] + ', "params": ' + "[" * 10**6 + "]" * 10**6 + "}"
        self.assert_error(self.server.exchange(deep), -32600, "200 levels")
        long = request("execute", params={"session": "s", "code": "#" * (17 << 20)})
        self.assert_error(self.server.exchange(long), -32602, "'code' is longer")
        self.assert_error(self.server.exchange(json.dumps([1] * 10**6)), -32600, "1000", id=None)

    def test_a_refused_tool_reply_fails_its_call(self):
        too_long = [json.dumps("a" * (megabytes << 20)) for megabytes in (17, 33)]
        for reply in ["NaN", "[" * 999 + "]" * 999, *too_long]:
            with self.subTest(reply[:9]):
                cell = self.server.start(IMPORT + "echo()", tools=[ECHO])
                id = self.server.incoming("tool.call")["id"]
                self.server.send_line(f'{{"jsonrpc":"2.0","id":"{id}","result":{reply}}}')
                self.assertRegex(self.server.result(cell)["error"], "ToolError.*(limit|JSON)")

    def test_a_caller_that_stops_reading_loses_chunks_but_no_result_and_stalls_no_cell(self):
        cells = [self.server.start("print('ab ' * 10**6)", stream=True) for _ in range(40)]
        self.server.start("open('done', 'w').close()")
        wait_until((self.work / "done").exists, "all cells have run")
        self.assert_peak_below(self.server, 80)
        for cell in cells:
            self.assert_has(self.server.result(cell), stdout_bytes_total=3000001)
        chunks = self.server.chunks()
        self.assertIn("not streamed", chunks[-1]["text"])
        self.assertEqual(sum(chunk.get("dropped", len(chunk["text"])) for chunk in chunks),
                         40 * 3000001)

    def test_requests_wait_while_their_answers_are_unread(self):
        flood = subprocess.Popen(["sh", "-c", 'yes "$0" | head -n 3000', request(id="i" * 50000)],
                                 stdout=self.server.process.stdin)
        with self.assertRaises(subprocess.TimeoutExpired):
            flood.wait(2)
        for _ in range(3000):
            self.assertIn("result", self.server.read())
        self.assertEqual(flood.wait(PATIENCE), 0)
        self.assert_peak_below(self.server, 80)


class Leaving(ServeTest):
    def test_a_last_line_without_a_newline_is_answered(self):
        done = self.holdfast("serve", stdin=request().encode())
        self.assertEqual((done.returncode, json.loads(done.stdout)["id"]), (0, 7))

    def check_that_only_the_running_cell_goes_on(self, make_it_leave, reason):
        cells = [self.server.start("print('on')\n" + until_exists("go") + "'end'", stream=True),
                 self.server.start("queued = 1")]
        self.server.incoming("output")
        self.server.call("version")
        make_it_leave()
        for cell in cells:
            self.assert_error(self.server.response(cell), -32000, reason, id=cell)
        self.assertEqual(self.server.process.wait(PATIENCE), 0)
        (self.work / "go").touch()
        successor = self.serve()
        self.assert_has(successor.call("wait", session="s"), value="'end'")
        self.assert_has(successor.run("'queued' in globals()"), value="False")

    def test_at_the_end_of_stdin_only_the_running_cell_goes_on(self):
        self.check_that_only_the_running_cell_goes_on(self.server.process.stdin.close,
                                                      "keep stdin open")

    def test_at_sigterm_only_the_running_cell_goes_on(self):
        self.check_that_only_the_running_cell_goes_on(self.server.process.terminate, "signal")

    def test_it_leaves_when_stdout_is_closed(self):
        self.server.process.stdout.close()
        self.server.send("version")
        self.assertEqual(self.server.process.wait(PATIENCE), 0)

    def test_it_leaves_although_its_answers_are_never_read(self):
        self.server.send_line(request(id="i" * 10**6))
        self.server.process.stdin.close()
        self.assertEqual(self.server.process.wait(PATIENCE), 0)

    def test_it_leaves_although_a_client_command_is_unanswered(self):
        self.server.start("1", backend="client")
        self.server.incoming("backend.execute")
        self.server.process.stdin.close()
        self.assertEqual(self.server.process.wait(PATIENCE), 0)
