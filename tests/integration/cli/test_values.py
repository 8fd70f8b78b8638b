"""`set`, `get`, `variables` and `complete`. Every secret here is made up."""

import json
import os
import signal

from harness import ProgramTest, is_running, wait_until

TOKEN = "ghp_" + "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i"


class Values(ProgramTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def call(self, method, **params):
        return self.server.call(method, session="s", **params)

    def error(self, method, **params):
        return self.server.response(self.server.send(method, session="s", **params))["error"]

    def test_a_value_comes_back_exactly(self):
        for value in (None, {"z": 10**40, "a": [0.1, "\udc80\n"]}, TOKEN, "x" * 6_000_000):
            self.assertEqual(self.call("set", name="v", value=value), {})
            self.assertTrue(json.dumps(self.call("get", name="v")) == json.dumps({"value": value}))
        self.assert_has(self.server.run("len(v)"), value="6000000")

    def test_each_failure_has_its_code(self):
        self.server.run("f = open")
        for method, params, code in [("get", {"name": "x"}, "not_found"),
                                     ("get", {"name": "f"}, "not_json"),
                                     ("set", {"name": "a b", "value": 1}, "bad_name")]:
            self.assert_has(self.error(method, **params), code=-32010, data={"error_code": code})
        self.assert_has(self.error("set", name="x"), code=-32602, message="'value' is required")
        self.assert_has(self.error("complete", code="ab", cursor=3), code=-32602)

    def test_a_loss_is_told_by_get_and_variables_and_still_by_the_next_cell(self):
        self.call("set", name="x", value=1)
        pids = json.loads(self.server.run("import os; [os.getpid(), os.getppid()]")["value"])
        os.kill(pids[0], signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, pids)), "the kernel has gone")
        self.assert_has(self.error("get", name="x")["data"], error_code="state_lost",
                        state_lost=True, cause="signal")
        self.assert_has(self.call("variables"), variables=[], state_lost=True, cause="signal")
        self.assertIn("signal", self.holdfast("variables", "--session=s").stderr)
        self.assert_has(self.server.run("1")["kernel"], state_lost=True, cause="signal")
        self.assertEqual(self.call("variables"), {"variables": []})

    def test_variables_are_listed_masked_and_short(self):
        self.assert_prints(self.holdfast("variables"), "no variables\n")
        self.server.run(f"import os; n = 3; t = {TOKEN!r}; long = 'ab' * 900")
        listed = self.call("variables")
        long, number, token = listed["variables"]
        self.assertEqual(number, {"name": "n", "type": "int", "summary": "3"})
        self.assertLess(len(long["summary"]), 130)
        self.assertNotIn(TOKEN[8:], token["summary"])
        self.assertEqual(json.loads(self.holdfast("variables", "--session=s", "--json").stdout),
                         listed)
        lines = self.holdfast("variables", "--session=s").stdout.splitlines()
        self.assertEqual((lines[0], lines[2]), ("NAME  TYPE  SUMMARY", "n     int   3"))

    def test_completion_counts_characters(self):
        self.server.run("value_one = 'a'")
        self.assertEqual(self.call("complete", code="'\u4e16' + value_ + 1", cursor=12),
                         {"matches": ["value_one"], "start": 6})
        self.assertEqual(self.call("complete", code="value_one.upp")["matches"], ["upper"])
