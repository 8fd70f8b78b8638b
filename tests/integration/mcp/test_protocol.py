"""The two eras, the tool list, bad requests, and the server's start and end."""

import json
import re
import signal

from harness import PATIENCE, is_running, wait_until
from mcp_harness import LONG_CELL, McpTest, text_of


def meta(version="2026-07-28"):
    return {"io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {}}


class Eras(McpTest):
    def test_initialize_agrees_on_a_known_version_and_else_offers_its_newest(self):
        model = self.mcp()
        for asked, agreed in [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"),
                              ("2026-07-28", "2025-11-25"), ("1999", "2025-11-25")]:
            self.assert_has(model.call("initialize", protocolVersion=asked, capabilities={}),
                            protocolVersion=agreed, capabilities={"tools": {}})
        model.send_line('{"jsonrpc":"2.0","method":"notifications/initialized"}')
        self.assertEqual(model.call("ping"), {})
        self.assertEqual(list(model.call("tools/list")), ["tools"])
        self.assertEqual(model.unclaimed, [])

    def test_the_newer_era_needs_no_opening_and_marks_its_results(self):
        model = self.mcp()
        answer = model.call("tools/call", name="execute_code", arguments={"code": "6*7"},
                            _meta=meta())
        self.assertEqual((answer["resultType"], text_of(answer)), ("complete", "42"))
        for method in ("tools/list", "server/discover"):
            listing = model.call(method, _meta=meta())
            self.assert_has(listing, resultType="complete", ttlMs=0, cacheScope="private")
        self.assertIn("2026-07-28", listing["supportedVersions"])

    def test_a_request_of_the_newer_era_must_give_the_clients_capabilities(self):
        model = self.mcp()
        request = model.send("tools/list",
                             _meta={"io.modelcontextprotocol/protocolVersion": "2026-07-28"})
        error = model.response(request)["error"]
        self.assertEqual(error["code"], -32602)
        self.assertIn("clientCapabilities", error["message"])

    def test_an_unknown_version_is_refused_with_the_known_ones(self):
        model = self.mcp()
        error = model.response(model.send("tools/list", _meta=meta("2099-01-01")))["error"]
        self.assertEqual((error["code"], error["data"]["requested"]), (-32022, "2099-01-01"))
        self.assertIn("2026-07-28", error["data"]["supported"])


class Tools(McpTest):
    def test_cells_can_call_the_tools_that_the_description_names(self):
        self.write_config('[[tool]]\nname = "mirror"\ndescription = "Says it back"\n'
                          'command = ["cat"]\n[tool.parameters.properties.word]\ntype = "string"\n')
        model = self.mcp()
        description = model.call("tools/list")["tools"][0]["description"]
        for phrase in ("State persists", "holdfast_tools", "mirror: Says it back", "word", "45 s"):
            self.assertIn(phrase, description)
        self.assertEqual(model.value("from holdfast_tools import mirror; mirror(word='a')"),
                         "{'word': 'a'}")

    def test_the_description_says_where_code_runs_and_how_to_install(self):
        def description(*flags):
            return self.mcp(*flags).call("tools/list")["tools"][0]["description"]
        self.assertRegex(description(), "this machine.*%pip install")
        self.assertRegex(description("--backend", "cmd:env A=1", "--cwd", "/data"),
                         r"another machine \(cmd:env A=1\).* in /data")

    def test_tools_that_do_not_fit_the_description_can_be_found_from_a_cell(self):
        for count, named in [(4, "tool_3: Finds 3."), (60, "tool_59"), (300, " more")]:
            self.write_config("".join(
                f'[[tool]]\nname = "tool_{n}"\ncommand = ["cat"]\n'
                f'description = "Finds {n}.\\n{"é" * (1000 // count)}"\n' for n in range(count)))
            model = self.mcp("--backend", "cmd:env A=" + "é" * 1000)
            description = model.call("tools/list")["tools"][0]["description"]
            self.assertLess(len(description.encode()), 2000)
            self.assertIn(named, description)
            (advice,) = re.findall("`(import [^`]*)`", description)
            self.assertIn(f"Finds {count - 1}.", text_of(model.execute(advice)))

    def test_the_config_overrides_the_defaults_and_a_flag_overrides_both(self):
        def timeout(*flags):
            tool = self.mcp(*flags).call("tools/list")["tools"][0]
            return tool["inputSchema"]["properties"]["timeout"]["description"]
        self.assertIn("3600 s", timeout())
        self.write_config("timeout = 77")
        self.assertIn("77 s", timeout())
        self.assertIn("88 s", timeout("--timeout", "88"))

    def test_bad_arguments_give_a_result_that_names_the_field(self):
        model = self.mcp()
        for arguments, phrase in [({}, "'code' is required"), ({"code": 1}, "'code' must be"),
                                  ({"cod": "1"}, "did you mean 'code'"),
                                  ({"code": "1", "timeout": -1}, "'timeout' must be"),
                                  ({"code": "1", "reset": "yes"}, "'reset' must be"),
                                  ({"code": "1", "session": ""}, "session"),
                                  ({"code": "1", "session": "a", "new_session": True}, "not both"),
                                  ({"code": "\ud912"}, "'code'"),
                                  ({"code": "1", "backend": "local"}, "'backend'")]:
            answer = model.use("execute_code", **arguments)
            self.assertTrue(answer["isError"])
            self.assertIn(phrase, text_of(answer).splitlines()[0])
        self.assertEqual(self.session_names(), [])

    def test_protocol_errors_leave_the_server_working(self):
        model = self.mcp()
        self.assertEqual(model.exchange("{")["error"]["code"], -32700)
        self.assertEqual(model.response(model.send("prompts/list"))["error"]["code"], -32601)
        self.assertEqual(model.response(model.begin("execute"))["error"]["code"], -32602)
        model.cancel("nobody")
        self.assertEqual(model.value("1"), "1")

    def test_a_batch_is_answered_without_its_cancelled_request(self):
        batch = [{"id": 1, "method": "tools/call",
                  "params": {"name": "execute_code", "arguments": {"code": LONG_CELL}}},
                 {"method": "notifications/cancelled", "params": {"requestId": 1}},
                 {"id": 2, "method": "ping"}]
        answers = self.mcp().exchange(json.dumps([{"jsonrpc": "2.0", **part} for part in batch]))
        self.assertEqual([answer["id"] for answer in answers], [2])

    def test_bad_flags_are_refused(self):
        self.assert_refused(self.holdfast("mcp", "--wait", "soon"), "--wait")
        self.assert_refused(self.holdfast("mcp", "--backend", "client"), "holdfast serve")


class Lifetime(McpTest):
    def test_a_server_that_runs_no_cell_creates_nothing(self):
        before = sorted(self.root.rglob("*"))
        model = self.mcp()
        model.call("server/discover", _meta=meta())
        model.call("tools/list")
        self.assertEqual(model.leave(), 0)
        self.assertEqual(sorted(self.root.rglob("*")), before)

    def test_two_servers_do_not_share_their_default_session(self):
        self.mcp().execute("x = 1")
        self.assertEqual(self.mcp().value("'x' in globals()"), "False")

    def test_the_private_session_is_closed_at_every_kind_of_exit_even_in_mid_cell(self):
        for closes, signals in [(True, False), (False, True), (True, True)]:
            (self.work / "begun").unlink(missing_ok=True)
            model = self.mcp()
            pid = model.value("import os; os.getpid()")
            model.begin("execute_code", code=LONG_CELL)
            self.wait_until_begun()
            if closes:
                model.process.stdin.close()
            if signals:
                model.process.send_signal(signal.SIGTERM)
            model.process.wait(PATIENCE)
            wait_until(lambda: not is_running(pid), "the kernel has gone")
            self.assertEqual(self.session_names(), [])

    def test_named_sessions_and_their_running_cells_outlive_the_server(self):
        model = self.mcp("--session", "flagged")
        model.execute("y = 2", session="named")
        model.begin("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        self.assertEqual(model.leave(), 0)
        (self.work / "go").touch()
        model = self.mcp()
        self.assertEqual(text_of(model.use("wait_for_cell", session="flagged")), "begun\n'ended'")
        self.assertEqual(model.value("y", session="named"), "2")
