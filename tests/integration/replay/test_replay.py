"""`holdfast-sim replay` and `run` on real targets."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from replaying import PROGRAM, ReplayTest, cell, stories, wait_until

SET, GET = {"set": "x", "to": 1}, {"get": "x"}


class Command(ReplayTest):
    def with_fake_host(self, edit):
        """A copy of holdfast-sim whose `holdfast` passes its answers through a sed script."""
        host = self.folder / "holdfast"
        real = Path(PROGRAM).with_name("holdfast")
        host.write_text(f"#!/bin/sh\n'{real}' \"$@\" | sed -u '{edit}'\n")
        host.chmod(0o700)
        return shutil.copy(PROGRAM, self.folder)

    def test_a_broken_expectation_exits_1_and_shows_wanted_against_got(self):
        file = self.scenario(cell(SET, GET, expect={"output": "2\n"}))
        self.assertIn(r'wanted "2\n", got "1\n"', self.replay(file, code=1)[0])

    def test_a_bad_file_exits_2_before_any_is_played(self):
        bad = self.scenario({"fault": "ssh-drop"})
        output, errors = self.replay(*stories("persistence"), bad, code=2)
        self.assertEqual(output, "")
        self.assertRegex(errors, f"{bad.name}.*did you mean 'ssh_drop'")

    def test_ctrl_c_ends_a_simulated_campaign_with_its_report(self):
        process = self.start("run", "--seeds", 10**9, "--jobs", 1, "--json")
        self.assertIn("runs", process.stderr.readline())
        process.send_signal(signal.SIGINT)
        self.assertGreater(json.loads(self.finish(process, 130)[0])["runs"], 0)

    def test_a_report_that_cannot_be_written_is_no_pass(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([PROGRAM, "run", "--seeds=1"], stdout=full,
                                  stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("can't write the report", done.stderr)

    def test_flags_that_make_no_sense_together_exit_2(self):
        files = stories("persistence", "reset")
        self.assertIn("real target", self.finish(self.start("replay", *files, "--compare"), 2)[1])
        self.assertIn("one scenario", self.replay(*files, "--trace", "trace", code=2)[1])

    def test_a_skipped_fault_exits_3_and_breaks_no_later_expectation(self):
        file = self.scenario(cell(SET), {"fault": "host_disk_full"},
                             cell(GET, expect={"output": ""}))
        played = self.report(file, "--compare", code=3)["files"][0]
        self.assertEqual((played["verdict"], played["violations"]), ("skipped", []))
        self.assertEqual([(skip["step"], skip["fault"]) for skip in played["skipped"]],
                         [(2, "host_disk_full")])
        self.assertIn("skipped", self.replay(file, "--allow-skips")[0])

    def test_an_operation_is_skipped_aloud(self):
        file = self.scenario({"set": {"session": "a", "name": "x", "to": "1"}},
                             cell(GET, expect={"output": "1\n"}))
        played = self.report(file, "--compare", code=3)["files"][0]
        self.assertEqual((played["verdict"], played["violations"]), ("skipped", []))
        self.assertEqual([(skip["step"], skip["call"]) for skip in played["skipped"]], [(1, "set")])

    def test_a_cell_that_waits_for_a_skipped_fault_is_interrupted(self):
        waiting = cell({"sleep": 3000}, timeout=3600)
        for steps in ([{**waiting, "during": [{"at": "cell_started", "fault": "oom"}]}],
                      [{**waiting, "background": True}, {"wait": 0.5}, {"fault": "oom"}]):
            played = self.report(self.scenario(*steps), "--compare", code=3)["files"][0]
            self.assertEqual(played["steps"][0]["result"]["status"], "interrupted")

    def test_a_cancel_stops_its_cell_and_keeps_the_state(self):
        during = [{"at": "cell_started", "after": 0.1, "fault": "cancel"}]
        self.replay(self.scenario(cell(SET), cell({"sleep": 3000}, timeout=3600, during=during),
                                  cell(GET, expect={"output": "1\n"})), "--compare")

    def test_what_broke_before_a_skip_still_exits_1(self):
        file = self.scenario(cell(GET, expect={"status": "success"}), {"fault": "host_disk_full"})
        self.assertEqual(self.report(file, "--allow-skips", code=1)["broke"], 1)

    def test_a_target_that_is_missing_exits_3_even_with_skips_allowed(self):
        process = self.start("replay", *stories("reset"), "--on", "ssh", "--allow-skips", PATH="")
        self.assertIn("--on ssh can't run here", self.finish(process, 3)[1])

    def test_texts_and_names_in_a_file_never_become_code(self):
        text = "'\"\\n{x}\n\u2028\U0001f600\")\nopen('written', 'w')#"
        names = ["class", "print", "cell", "observer", "globals", "__builtins__"]
        self.replay(self.scenario(
            cell({"get": "print"}, expect={"error": "NameError: name 'print' is not defined"}),
            cell(*[{"set": name, "to": text} for name in names], {"print": text},
                 expect={"output": text + "\n"}),
            cell(*[{"get": name} for name in names], expect={"output": (text + "\n") * 6})))

    def test_a_file_chooses_no_program_machine_or_directory(self):
        trap = self.folder / "trap"
        trap.write_text(f"#!/bin/sh\ntouch {self.folder}/sprung\n")
        trap.chmod(0o700)
        self.replay(self.scenario(
            cell(SET, python=str(trap), cwd="/nowhere", expect={"status": "success"}),
            cell(GET, backend=f"cmd:{trap} again", expect={"error_code": "exception"}),
            cell(GET, expect={"output": "1\n"}), backend=f"cmd:{trap}"))
        self.assertFalse((self.folder / "sprung").exists())

    def test_a_host_that_hides_a_loss_is_caught_by_the_far_side_and_by_the_simulator(self):
        program = self.with_fake_host('s/"state_lost":true/"state_lost":false/')
        file = self.scenario(cell(SET), {"fault": "kill"}, cell(SET))
        output, _ = self.replay(file, "--compare", "--json", code=1, program=program)
        self.assertEqual({each["promise"] for each in json.loads(output)["files"][0]["violations"]},
                         {"no_silent_loss", "conformance"})

    def test_a_host_that_drops_last_output_is_caught_by_the_far_side(self):
        program = self.with_fake_host("s/score 0.93//")
        file = self.scenario(cell({"job": 0, "prints": "score 0.93"}), {"wait": 2}, cell(SET))
        output, _ = self.replay(file, "--json", code=1, program=program)
        self.assertEqual([each["promise"] for each in json.loads(output)["files"][0]["violations"]],
                         ["last_output"])

    def test_a_failing_drawn_scenario_is_saved_with_its_history(self):
        program = self.with_fake_host('s/"ran":"yes"/"ran":"no"/')
        process = self.start("run", "--on", "local", "--seeds", 1, "--json", program=program)
        [failure] = json.loads(self.finish(process, 1)[0])["failures"]
        self.assertIn("--on local", failure["replay"])
        self.assertIn("promise_broken", (self.folder / (failure["file"] + "l")).read_text())

    def test_the_trace_holds_both_sides_and_the_seed(self):
        self.replay(*stories("kill_mid_cell"), "--seed", 7, "--trace", "trace")
        events = [json.loads(line) for line in (self.folder / "trace").read_text().splitlines()]
        self.assertEqual(events[0]["seed"], "7")
        self.assertLessEqual({"cell_sent", "cell_delivered", "fault_struck", "kernel_ended"},
                             {event["event"] for event in events})


class OnEachTarget:
    def test_a_quick_set_holds_and_the_simulator_gives_the_same_outcomes(self):
        report = self.report(*stories(*self.quick_set), "--compare", "--jobs", 4)
        self.assertEqual(report["held"], len(self.quick_set))
        for played in report["files"]:
            self.assertGreater(played["comparison"]["matched"], 0)

    def test_ctrl_c_takes_everything_down_before_the_exit(self):
        process, rigs = self.start_long_cell()
        process.send_signal(signal.SIGINT)
        self.finish(process, 130)
        self.assertEqual([rig for rig in rigs if os.path.exists(rig)], [])
        wait_until(lambda: not self.remains(rigs), "the killed processes are gone")

    def test_even_kill_9_leaves_nothing_behind(self):
        process, rigs = self.start_long_cell()
        process.kill()
        wait_until(lambda: not self.remains(rigs), "all is gone")


class Local(OnEachTarget, ReplayTest):
    quick_set = ["child_isolation", "fallback_no_fork", "host_crash_mid_cell", "kill_mid_cell",
                 "reset", "timeout", "tools", "two_hosts", "cwd_moves_kernel",
                 "exit_handler_never_ends", "interrupt_by_force", "kill_while_stopping",
                 "last_output_after_crash", "race_fallback_secret_beside_tool_call"]

    def test_drawn_scenarios_hold(self):
        process = self.start("run", "--on", "local", "--seeds", 3, "--jobs", 3, "--json")
        report = json.loads(self.finish(process, 0)[0])
        self.assertEqual((report["runs"], report["matched"]), (3, report["outcomes"]))
        self.assertGreater(report["outcomes"], 0)


class Ssh(OnEachTarget, ReplayTest):
    target = "ssh"
    quick_set = ["kill_between_cells", "ssh_drop_between_cells", "ssh_drop_mid_cell",
                 "ssh_drop_mid_cell_files_wire", "ssh_drop_past_grace", "tools_files_wire",
                 "power_cut_rolls_back_record"]

    def test_each_backend_is_a_machine_of_its_own(self):
        self.replay(self.scenario(
            cell(SET), cell(SET, backend="ssh://other.invalid"),
            {"fault": "ssh_drop", "for": 600},
            cell(GET, expect={"output": "1\n"})))

    def test_a_restart_ends_the_server_and_all_that_it_started(self):
        report = self.report(*stories("short_drop_then_restart"), "--allow-skips")
        if report["skipped"]:
            self.skipTest(report["files"][0]["skipped"][0]["reason"])
        self.assertEqual(report["held"], 1)


class Docker(OnEachTarget, ReplayTest):
    target = "docker"
    quick_set = ["container_pause_mid_cell", "container_restart_mid_cell",
                 "docker_drop_before_first_answer", "kill_after_neighbours_oom",
                 "oom_mid_cell", "short_drop_then_restart", "tools_files_wire"]

    def test_an_engine_that_answers_is_used_and_keeps_what_it_had(self):
        process, rigs = self.start_long_cell()
        engines = [f"unix://{rig}/sock" for rig in rigs if os.path.exists(rig + "/sock")]
        changes = {"DOCKER_HOST": engines[0]} if engines else {}

        def ask(*arguments):
            return subprocess.check_output(["docker", *arguments], text=True,
                                           env={**self.environment, **changes})

        began = ask("info", "--format={{.SystemTime}}").strip()
        before = ask("ps", "-q"), ask("ps", "-aq"), ask("images", "-q")
        self.replay(*stories("container_restart_between_cells"), **changes)
        self.assertEqual((ask("ps", "-q"), ask("ps", "-aq"), ask("images", "-q")), before)
        self.assertIn("container destroy", ask("events", "--since", began, "--until", "0s"))
        process.send_signal(signal.SIGTERM)
        self.finish(process, 130)


class Slurm(ReplayTest):
    target = "slurm"

    def test_a_quick_set_holds_and_the_simulator_gives_the_same_outcomes(self):
        files = stories("machine_closed_in_queue", "machine_removed", "machine_time_limit",
                        "oom_mid_cell")
        self.assertEqual(self.report(*files, "--compare", "--jobs", 4)["held"], len(files))

    def test_a_report_that_would_go_with_the_cluster_is_refused(self):
        errors = self.replay(*stories("persistence"), "--html", f"/dev/shm/{self.folder.name}",
                             code=2)[1]
        self.assertIn("has its own /dev/shm/", errors)


class Kubernetes(ReplayTest):
    target = "k8s"

    def test_a_quick_set_holds_and_the_simulator_gives_the_same_outcomes(self):
        files = stories("container_restart_mid_cell", "docker_drop_before_first_answer",
                        "oom_mid_cell", "ssh_drop_mid_cell")
        self.assertEqual(self.report(*files, "--compare", "--jobs", 4)["held"], len(files))
