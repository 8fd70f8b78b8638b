"""Traces of the real program become scenarios with the same outcomes."""

import json
import os
import signal
import subprocess

from harness import is_running, until_exists, wait_until
from sim_harness import SCENARIOS, SimTest, cell

PID = "import os; os.getpid()"
# Runs the command unless the link is down, and says which process to kill to cut it.
LINK = """#!/bin/sh
cd "$(dirname "$0")"
if [ -e down ]; then echo 'Connection refused' >&2; exit 255; fi
echo $$ >link.pid
exec "$@"
"""


def outcome(result):
    kernel = result["kernel"]
    return (result["status"], result["ran"], result.get("error_code"), kernel["reused"],
            kernel["state_reset"], kernel["state_lost"], kernel.get("cause"))


class RealTraces(SimTest):
    def setUp(self):
        super().setUp()
        self.results = []

    def execute(self, code, *flags):
        self.results.append(self.exec_json(code, *flags))
        return self.results[-1]

    def keep(self, result):
        self.results.append(result)
        return result

    def stop(self, server):
        server.process.stdin.close()
        server.process.wait()

    def await_end(self, pid):
        wait_until(lambda: not is_running(pid), "the kernel has ended")

    def await_traced(self, event, times=1):
        trace = self.state / "traces/trace.jsonl"
        wait_until(lambda: trace.exists() and trace.read_text().count(event) == times,
                   f"the trace has {event} {times} times")

    def imported(self, *faults, trace=None):
        """Checks the scenario against the results that the callers got."""
        done = self.sim("import", trace or self.state)
        self.assertIn(f"reproduces {len(self.results)} of {len(self.results)} ", done.stderr,
                      done.stdout)
        steps = json.loads(done.stdout)["steps"]
        self.assertEqual([outcome(step["observed"]) for step in steps if "observed" in step],
                         [outcome(result) for result in self.results])
        self.assertNotIn("expect", done.stdout)
        self.assertNotIn("differs", self.sim("replay", self.write(done.stdout)).stdout)
        entries = [entry for step in steps for entry in (step, *step.get("during", []))]
        self.assertEqual([entry["fault"] for entry in entries if entry.get("inferred")], [*faults])
        return done.stdout

    def link(self):
        (self.work / "link").write_text(LINK)
        (self.work / "link").chmod(0o700)
        return f"cmd:{self.work}/link"

    def cut_link_in_a_cell(self, server):
        request = server.start("print('begun', flush=True)\n" + until_exists("go"), stream=True)
        server.incoming("output")
        (self.work / "down").touch()
        os.kill(int((self.work / "link.pid").read_text()), signal.SIGKILL)
        # The supervisor holds the pipes, so they carry on until it sees that the command is gone.
        self.await_traced("link_broken")
        return request

    def test_several_hosts_with_an_exception_a_reset_and_a_close_need_no_fault(self):
        self.execute("x = 1")
        self.execute("1 / 0")
        self.execute("x", "--reset")
        self.execute("x = 2", "--child", "one")
        self.holdfast("close", "--session", "default")
        self.execute("1", "--child", "one")
        self.imported()

    def test_kills_between_cells_and_within_one_are_inferred(self):
        pid = int(self.execute(PID)["value"])
        os.kill(pid, signal.SIGKILL)
        self.await_end(pid)
        self.execute("1")
        self.execute("import os; os.kill(os.getpid(), 9)")
        self.execute("import os; os._exit(3)")
        self.execute("1")
        self.imported("kill", "kill")

    def test_timeouts_come_back_with_and_without_the_loss(self):
        self.execute("import time; time.sleep(99)", "--timeout", "0.5")
        self.execute("import time; time.sleep(99)", "--timeout", "1", "--on-timeout", "interrupt")
        self.execute("1")
        self.imported()

    def test_an_idle_exit_is_inferred_where_hosts_had_different_limits(self):
        words = ["0.2" if word == "600" else word for word in self.argv(["exec", "--json", PID])]
        brief = subprocess.run(words, env=self.env, cwd=self.work, capture_output=True, check=True)
        pid = int(self.keep(json.loads(brief.stdout))["value"])
        self.await_end(pid)
        self.assertEqual(self.execute("1")["kernel"]["cause"], "idle")
        self.imported("idle_exit")

    def test_an_eviction_follows_from_the_settings(self):
        server = self.serve("--max-kernels", "2")
        for session in "abca":
            self.keep(server.run("1", session=session))
        self.assertEqual(self.results[-1]["kernel"]["cause"], "evicted")
        self.stop(server)
        self.imported()

    def test_an_interrupt_and_a_crashed_host_come_back(self):
        server = self.serve()
        code = "print('begun', flush=True)\n" + until_exists("go")
        request = server.start(code, stream=True)
        server.incoming("output")
        server.call("interrupt", session="s")
        self.keep(server.result(request))
        server.start(code)
        self.await_traced("cell_started", times=2)
        server.process.kill()
        server.process.wait()
        (self.work / "go").touch()
        self.execute("1", "--session", "s")
        self.imported("host_crash")

    def test_an_interrupt_by_force_comes_back_as_one(self):
        server = self.serve()
        request = server.start("print(flush=True)\n" + until_exists("never"), stream=True)
        server.incoming("output")
        server.call("interrupt", session="s", force=True)
        self.assertEqual(self.keep(server.result(request))["kernel"]["cause"], "interrupt")
        self.stop(server)
        self.imported()
        self.assertIn('"force": true', self.sim("import", self.state).stdout)

    def test_a_link_that_came_back_is_a_short_drop(self):
        server = self.serve("--backend", self.link())
        request = self.cut_link_in_a_cell(server)
        (self.work / "down").unlink()
        (self.work / "go").touch()
        self.keep(server.result(request))
        self.stop(server)
        self.imported("ssh_drop")

    def test_a_link_that_stayed_down_is_a_long_drop(self):
        server = self.serve("--backend", self.link(), "--reconnect-grace", "0.5",
                            "--on-unreachable", "abandon")
        result = self.keep(server.result(self.cut_link_in_a_cell(server)))
        self.assertEqual(result["kernel"]["cause"], "unreachable")
        (self.work / "down").unlink()
        self.keep(server.run("1"))
        self.stop(server)
        self.imported("ssh_drop")

    def test_nothing_of_the_user_is_left(self):
        backend = "cmd:env private=1"
        self.execute("print('private'); raise KeyError('private')", "--session", "private",
                     "--child", "private", "--backend", backend)
        text = self.imported()
        for secret in ("private", self.results[0]["cell_id"], str(self.root)):
            self.assertNotIn(secret, text)

    def test_a_trace_with_its_start_rotated_away_and_its_end_cut_off_imports(self):
        for _ in range(4):
            self.execute("1")
        trace = self.state / "traces/trace.jsonl"
        text = trace.read_text()
        text = text[text.index("host_leaving"):text.rindex("cell_settled")]
        self.write(text[:len(text) // 2].rpartition("\n")[0], trace.with_suffix(".1.jsonl"))
        self.write(text[text.rindex("\n", 0, len(text) // 2) + 1:], trace)
        self.results = self.results[1:3]
        self.imported()
        self.assertIn("2 damaged", self.sim("import", self.state).stderr)

    def test_an_outcome_that_the_simulator_lacks_is_said_not_to_be_reproduced(self):
        server = self.serve()
        server.run("1", python="/no/such/python")
        self.stop(server)
        done = self.sim("import", self.state)
        self.assertIn('step 1 is not reproduced; error_code: observed "no_python"', done.stderr)


class OtherTraces(SimTest):
    def test_the_trace_of_every_shipped_story_is_reproduced_but_for_the_documented_gaps(self):
        missed = []
        for scenario in (path for path in SCENARIOS if not path.name.startswith("race_")):
            self.sim("replay", scenario, "--trace", "trace.jsonl")
            if "not reproduced" in self.sim("import", "trace.jsonl").stderr:
                missed.append(scenario.stem)
        self.assertEqual(sorted(missed), [
            "checkpoint_hangs_its_loader", "checkpoint_kills_its_loader", "late_cancel",
            "restore_behind_unread_loss", "restore_behind_unread_reset",
            "save_restore_fork", "two_machines_one_home", "value_lost"])

    def test_of_a_long_trace_the_latest_calls_are_taken(self):
        self.sim("replay", self.scenario(*[cell()] * 6000), "--trace", "trace.jsonl")
        done = self.sim("import", "trace.jsonl")
        self.assertIn("left out the first 1000 calls", done.stderr)
        self.assertIn("reproduces 5000 of 5000", done.stderr)

    def test_what_is_no_trace_is_refused(self):
        for text, phrase in [
            ("", "no events"),
            (SCENARIOS[0].read_text(), "not a trace"),
            ("[" * 1_000_000, "not a trace"),
            ('{"t": 0, "actor": "host", "event": "trace", "format": 3}', "newer format"),
        ]:
            for command in ("import", "timeline"):
                self.assert_bad([command, self.write(text)], phrase)
        self.assert_bad(["timeline", "/dev/zero"], "larger than 64 MiB")
        self.assert_bad(["import", str(self.home)], "no trace.jsonl")

    def test_odd_values_never_give_a_bad_scenario(self):
        story = next(path for path in SCENARIOS if path.stem == "short_drop_then_restart")
        self.sim("replay", story, "--trace", "trace.jsonl")
        events = [json.loads(line) for line in (self.work / "trace.jsonl").read_text().splitlines()]
        for key in sorted({key for event in events for key in event} - {"t", "actor", "event"}):
            for value in (None, -1, 0, 1e300, "private\n"):
                lines = [json.dumps({**event, key: value} if key in event else event)
                         for event in events]
                done = self.sim("import", self.write("\n".join(lines), "odd.jsonl"), code=None)
                self.assertIn(done.returncode, (0, 2), (key, value))
                self.assertNotIn("private", done.stdout)
                if done.returncode == 0:
                    self.sim("replay", self.write(done.stdout))
