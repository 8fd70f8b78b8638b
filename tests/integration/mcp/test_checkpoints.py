"""`copy_from`, and what a model reads after a restore."""

import re

from harness import STATE
from mcp_harness import LONG_CELL, McpTest, text_of, whole_text_of


class CopyFrom(McpTest):
    def test_a_new_session_gets_a_copy_and_is_told_what_was_left_out(self):
        model = self.mcp()
        parent = re.search(r"session '(.*?)'", whole_text_of(model.execute(STATE)))[1]
        answer = model.execute("x += 1; f()", new_session=True, copy_from=parent)
        self.assertRegex(text_of(answer),
                         r"^\[Copied \d+ names .* Left out.*`conn` \(.*loggers.*\]\n43$")
        self.assertNotIn("no variables", whole_text_of(answer))
        self.assertEqual(model.value("f()"), "42")

    def test_nothing_is_copied_from_an_unknown_session_or_over_one_in_use(self):
        model = self.mcp("--session", "main")
        model.execute("x = 1")
        model.execute("x = 2", session="other")
        for source, target, reason in (("mian", "new", "no such session.*'main'"),
                                       ("main", "other", "variables of its own"),
                                       ("main", "main", "give another")):
            answer = model.execute("open('ran', 'w')", session=target, copy_from=source)
            self.assertTrue(answer["isError"])
            self.assertRegex(text_of(answer), reason)
        self.assertFalse((self.work / "ran").exists())
        self.assertEqual(sorted(self.session_names()), ["main", "other"])
        self.assertEqual(model.value("x", session="other"), "2")
        self.assertEqual(model.value("x", session="other", copy_from="main", reset=True), "1")

    def test_a_slow_copy_goes_on_and_no_cell_runs_before_it(self):
        model = self.mcp("--session", "main", "--wait", "0.2")
        model.use("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        for arguments in {"copy_from": "main"}, {"copy_from": "main"}, {}:
            answer = model.use("execute_code", code="x", session="new", **arguments)
            self.assertIn("still under way", text_of(answer))
        (self.work / "go").touch()
        while "still under way" in text_of(answer):
            answer = model.use("execute_code", code="x", session="new", copy_from="main")
        self.assertIn("Copied", text_of(answer))
        self.assertEqual(model.value("x", session="new"), "41")


class Restores(McpTest):
    def test_a_restore_is_told_again_if_that_answer_was_cancelled(self):
        model = self.mcp()
        model.execute(STATE)
        self.wait_for_checkpoint()
        self.assertRegex(text_of(model.execute("import os; os._exit(1)")), "STATE LOST.*checkpoint")
        told = r"^\[The variables were restored as they were after cell 1.*`conn`.*\]\n"
        self.assertRegex(text_of(model.use("list_variables")), told)
        self.assertRegex(text_of(model.execute("f()")), told + "42$")
        model.cancel(model.last_id)
        self.assertRegex(text_of(model.execute("f()")), told + "42$")
        self.assertEqual(text_of(model.execute("f()")), "42")

    def test_so_is_a_restore_that_brought_nothing_back(self):
        model = self.mcp()
        model.execute("import os; os._exit(1)")
        self.assertRegex(text_of(model.execute("1")), r"^\[Nothing was restored")
        model.cancel(model.last_id)
        self.assertRegex(text_of(model.execute("1")), r"^\[Nothing was restored")
        self.assertEqual(text_of(model.execute("1")), "1")

    def test_no_call_that_was_sent_before_the_news_runs_on_stale_values(self):
        model = self.mcp()
        model.execute("x = 1")
        self.make_stale(model.execute)
        model.execute("import os; os._exit(1)")
        calls = [model.begin("execute_code", code="x += 10") for _ in range(2)]
        first, second = (text_of(model.result(call)) for call in calls)
        self.assertRegex(first, r"redo the cell that ran after it.*\n.*did not run")
        self.assertIn("did not run", second)
        self.assertEqual(model.value("x"), "1")
