"""What `replay` prints, and what `shrink` keeps."""

import json

from sim_harness import GET, SET, SimTest, cell


class Story(SimTest):
    def test_each_step_is_a_line_with_its_faults_and_its_outcome(self):
        during = [{"at": "cell_started", "fault": "ssh_drop", "for": 0.5},
                  {"at": "fell_back", "fault": "oom"}]
        name = self.scenario(cell(SET, {"sleep": 1}, during=during), {"fault": "kill"}, {"wait": 2},
                             cell(GET), {"close": "a"})
        lines = self.sim("replay", name).stdout.splitlines()[1:-1]
        patterns = [r"0\.000 s +1  cell a: set x = 1, sleep 1 s "
                    r"\[ssh_drop for 0.5 s at [\d.]+ s, oom never struck\] -> success$",
                    "2  fault kill$", "3  wait 2 s$",
                    r"4  cell a: get x -> error \(exception\), state lost \(signal\)$",
                    '5  close a -> {"closed":1}$']
        for line, pattern in zip(lines, patterns, strict=True):
            self.assertRegex(line, pattern)

    def test_json_lists_the_faults_that_never_struck(self):
        during = [{"at": "cell_started", "fault": "ssh_drop"}, {"at": "fell_back", "fault": "oom"},
                  {"at": 900, "fault": "kill"}]
        name = self.scenario({"fault": "kill"}, cell(SET, during=during))
        [played] = json.loads(self.sim("replay", name, "--json").stdout)["files"]
        self.assertEqual(played["never_struck"], [{"step": 2, "fault": "oom", "at": "fell_back"},
                                                  {"step": 2, "fault": "kill", "at": 900}])

    def test_an_output_that_cannot_be_written_is_refused_before_anything_is_played(self):
        name = self.scenario(cell())
        for flag in ("--html", "--trace"):
            for path, phrase in [("no/folder", "No such file"), (".", "Is a directory"),
                                 (name, "is the input")]:
                done = self.sim("replay", name, flag, path, code=2)
                self.assertEqual(done.stdout, "")
                self.assertIn(phrase, done.stderr)

    def test_a_refused_replay_leaves_its_outputs_as_they_were(self):
        self.sim("replay", "missing.json", "--html", self.write("kept", "old"), "--trace", "new",
                 code=2)
        self.assertEqual([(file.name, file.read_text()) for file in self.work.iterdir()],
                         [("old", "kept")])

    def test_an_unknown_command_is_named(self):
        self.assertIn("unknown command 'bogus'", self.sim("bogus", code=2).stderr)
        self.assertIn("did you mean 'replay'?", self.sim("repaly", "x.json", code=2).stderr)

    def test_a_broken_expectation_shows_wanted_against_got_under_its_step(self):
        name = self.scenario(cell(SET, GET, expect={"output": "2\n"}), cell())
        lines = self.sim("replay", name, code=1).stdout.splitlines()
        self.assertEqual(lines[2].strip(), r'BROKEN expect: output: wanted "2\n", got "1\n"')

    def test_a_difference_from_observed_is_shown_and_fails_nothing(self):
        told = self.sim("replay", self.scenario(cell(observed={"status": "timeout"}))).stdout
        self.assertIn('differs in status: observed "timeout", got "success"', told)

    def test_names_from_the_file_cannot_steer_the_terminal(self):
        odd = "\x1b[2J\r\n\x9b\x07é"
        step = cell({"print": odd}, {"set": "x", "to": odd}, session=odd, expect={"output": odd})
        told = self.sim("replay", self.scenario(step, name=odd), code=1).stdout
        self.assertEqual([line.isprintable() for line in told.split("\n")[:-1]], [True] * 4)


class Shrink(SimTest):
    NOISE = [cell(SET, session="b", expect={"status": "success"}), {"wait": 1},
             {"fault": "ssh_drop", "for": 0.2}, {"wait": 2}, {"close": "b"}] * 4

    def test_the_cause_of_a_broken_expectation_stays_and_the_rest_goes(self):
        last = cell({"print": "hi"}, GET, expect={"status": "success"})
        name = self.scenario(*self.NOISE, cell(SET), {"fault": "oom"}, *self.NOISE, last)
        small = self.sim("shrink", name).stdout
        self.assertEqual(json.loads(small)["steps"],
                         [cell(), {"fault": "oom"}, cell(GET, expect={"status": "success"})])
        self.assertIn("state lost (oom)", self.sim("replay", self.write(small), code=1).stdout)

    def test_a_broken_promise_stays_broken(self):
        # Nothing can connect in a microsecond, so Holdfast never recovers.
        name = self.scenario(*self.NOISE, connect_timeout=1e-6, max_kernels=3)
        self.sim("shrink", name, "--out", "small.json")
        small = json.loads((self.work / "small.json").read_text())
        self.assertEqual((small["settings"], len(small["steps"])), ({"connect_timeout": 1e-6}, 1))
        self.assertIn("BROKEN recovers", self.sim("replay", "small.json", code=1).stdout)

    def test_a_file_that_does_not_fail_is_said_not_to(self):
        self.assert_bad(["shrink", self.scenario(cell())], "does not fail")

    def test_the_input_is_not_overwritten(self):
        name = self.scenario(cell(), cell(expect={"status": "error"}))
        self.assert_bad(["shrink", name, "--out", "./" + name], "is the input")
