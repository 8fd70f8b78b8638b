"""Scenario files: the ones that ship, bad ones, and ones that ask for too much."""

import re

from sim_harness import GET, REPOSITORY, SCENARIOS, SET, SimTest, cell

TEN_YEARS = 315_360_000


class GoodFiles(SimTest):
    def test_every_scenario_holds_for_many_seeds(self):
        self.assertGreaterEqual(len(SCENARIOS), 25)
        self.sim("replay", *SCENARIOS)
        for seed in range(2, 30):
            self.sim("replay", "--seed", str(seed), *SCENARIOS)

    def test_the_example_in_the_manual_holds(self):
        manual = (REPOSITORY / "docs/scenarios.md").read_text()
        self.sim("replay", self.write(re.search("```json\n(.*?)```", manual, re.S)[1]))

    def test_the_manual_names_every_step_action_fault_and_protocol_step(self):
        manual = (REPOSITORY / "docs/scenarios.md").read_text()
        for step in ({}, cell({}), {"fault": "?"}, cell(during=[{"at": "?", "fault": "oom"}])):
            message = self.sim("replay", self.scenario(step), code=2).stderr
            for name in re.search("(?:known are|of the keys) (.*)", message)[1].split(", "):
                self.assertIn(f"`{name}`", manual)

    def test_a_bom_crlf_and_comments_change_nothing(self):
        name = self.scenario(cell({"print": "// /* kept */"}))
        plain = self.sim("replay", name).stdout
        text = (self.work / name).read_text().replace(", ", ", // a remark\r\n")
        self.write("\ufeff/* first */\r\n" + text + " // last")
        self.assertEqual(self.sim("replay", name).stdout, plain)

    def test_output_that_the_host_cleans_or_cuts_breaks_no_promise(self):
        for action in ({"print": "\x1b[1mbold"}, {"print": "x" * 99, "times": 20_000}):
            step = cell(action, action, action)
            step["cell"]["stream"] = True
            self.sim("replay", self.scenario(step))

    def test_years_of_waiting_are_simulated(self):
        steps = cell(SET), {"wait": TEN_YEARS}, cell(GET, expect={"output": "1\n"})
        self.sim("replay", self.scenario(*steps, idle_timeout="never"))

    def test_thousands_of_steps_are_simulated(self):
        last = cell(expect={"kernel": {"execution_count": 5001}})
        self.sim("replay", self.scenario(*[cell(SET)] * 5000, last))


class BadFiles(SimTest):
    def test_a_mistake_is_named_with_its_place_and_the_likely_word(self):
        for step, phrase in [
            ({"fault": "ssh-drop"}, "unknown fault 'ssh-drop'; did you mean 'ssh_drop'?"),
            ({"cel": {}}, "did you mean 'cell'?"),
            (cell({"slep": 1}), "do[0]: unknown action 'slep'; did you mean 'sleep'?"),
            (cell({"sleep": -1}), "do[0].sleep"),
            (cell(expekt={}), "did you mean 'expect'?"),
            (cell(during=[{"at": "cell_startd", "fault": "oom"}]), "did you mean 'cell_started'?"),
            (cell(expect={"status": "sucess"}), "did you mean 'success'?"),
            (cell(expect={"ran": True}), "expect.ran"),
            (cell(expect={"status": None}), "expect.status"),
            (cell(expect={"output": 1}), "expect.output"),
            (cell(expect={"state_lost": True}), "'state_lost' belongs under 'kernel'"),
            (cell(expect={"kernel": {"reused": "true"}}), "expect.kernel.reused"),
            (cell(observed={"kernel": {"cause": "OOM"}}), "did you mean 'oom'?"),
            ({"close": "a", "expect": {"closed": True}}, "expect.closed"),
            (cell(host=0), "from 1 to 8, not 0"),
            (cell(host=9), "from 1 to 8, not 9"),
            (cell({"tool": "echo", "at_once": 0}), "from 1 to 64, not 0"),
            ({"fault": "oom", "for": 1}, "'for' means nothing to 'oom'"),
            (cell(during=[{"at": 1, "fault": "ssh_drop", "wipe": True}]), "'wipe' means nothing"),
        ]:
            with self.subTest(phrase):
                self.assert_bad(["replay", self.scenario(cell(), step)], "steps[1]", phrase)

    def test_a_fault_aimed_where_no_call_goes_is_refused(self):
        called = {"cell": {"session": "train", "child": "worker", "do": []}}
        for aim, phrase in [
            ({"session": "trian"}, "no call names the session 'trian'; did you mean 'train'?"),
            ({"session": "other"}, "one that is called is 'train'"),
            ({"session": "train", "child": "workr"}, "did you mean 'worker'?"),
            ({"session": "train", "backend": "ssh://bax"}, "did you mean 'ssh://box'?"),
        ]:
            with self.subTest(phrase):
                fault = {"fault": "oom", **aim}
                self.assert_bad(["replay", self.scenario(called, fault)], "steps[1]:", phrase)
                during = [{"at": 0, "fault": "kill"}, {"at": 0, **fault}]
                name = self.scenario({**called, "during": during})
                self.assert_bad(["replay", name], "steps[0].during[1]:", phrase)
        self.sim("replay", self.scenario({"fault": "no_fork", "session": "train"}, called))

    def test_a_file_that_is_no_scenario_is_refused(self):
        for text, phrase in [
            ("", "not valid JSON"),
            ('{"format": 1,\n "steps": [,]}', "line 2"),
            ('{"format": 1, "steps": [], "steps": []}', "twice"),
            ('{"format": 4, "other": 1}', "reads up to format 3"),
            ("[]", "one JSON object"),
            ("{}".encode("utf-16"), "UTF-8"),
            ("[" * 1_000_000, "deeper than 32"),
            (" " * 9_000_000, "larger than 8 MiB"),
        ]:
            with self.subTest(phrase):
                self.assert_bad(["replay", self.write(text)], phrase)
        self.assert_bad(["replay", "missing.json"], "No such file")
        self.assert_bad(["shrink", "/dev/zero"], "larger than 8 MiB")

    def test_totals_past_the_limits_are_refused(self):
        for steps, phrase in [
            ([{"wait": 0}] * 10_001, "more than 10000"),
            ([{"wait": TEN_YEARS}] * 40, "more than ten years"),
            ([cell({"print": "x", "times": 1_000_000})] * 40, "64 MB"),
            ([cell({"set": "x", "to": "x" * 1_000_000}, *[GET] * 100)], "64 MB"),
        ]:
            with self.subTest(phrase):
                self.assert_bad(["replay", self.scenario(*steps)], phrase)

    def test_a_cell_that_would_run_for_years_is_given_up(self):
        name = self.scenario(cell({"tool": "never"}), timeout=TEN_YEARS)
        self.assert_bad(["replay", name], "too long to simulate")
