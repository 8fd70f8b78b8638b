"""`slurm://` on a real cluster. Run it under `faults/rigs/with_cluster slurm`."""

import json
import os
import shutil
import subprocess
import unittest
from datetime import datetime
from pathlib import Path

from harness import PATIENCE, ProgramTest, is_running, until_exists, wait_until

if os.environ.get("HOLDFAST_TEST_CLUSTER") != "slurm":
    raise unittest.SkipTest("needs the cluster of `faults/rigs/with_cluster slurm`")

JOB = "import os; print(os.environ['SLURM_JOB_ID'])"
SAVING = ("--checkpoint", "auto")


def slurm(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True,
                          timeout=PATIENCE).stdout.strip()


def field(job, letter):
    return slurm("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--format=%{letter}")


def all_jobs():
    return set(slurm("squeue", "--noheader", "--states=all", "--format=%A").split())


def setUpModule():
    # Slurm would otherwise race the job to a limit that is only seconds away.
    slurm("scontrol", "update", "PartitionName=main", "OverTimeLimit=5")


class SlurmTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.env["SLURM_CONF"] = os.environ["SLURM_CONF"]
        self.stores = self.state / "slurm"
        self.earlier = all_jobs()

    def argv(self, words):
        """Checkpoints stay in their default place, which is the job's to choose."""
        argv = super().argv(words)
        if "--checkpoint-dir" in argv:
            at = argv.index("--checkpoint-dir")
            argv[at:at + 2] = [] if "--backend" in words else ["--backend", "slurm://"]
        return argv

    def new_jobs(self):
        return sorted(all_jobs() - self.earlier, key=int)

    def live_jobs(self):
        return [job for job in self.new_jobs() if field(job, "T") in ("PENDING", "RUNNING")]

    def output(self, code, *flags):
        result = self.exec_json(code, *flags)
        self.assert_has(result, status="success")
        return result["output"].strip()

    def close(self):
        done = self.holdfast("close", "--session", "default")
        self.assertEqual(done.returncode, 0, done.stderr)

    def wait_for_end(self, job):
        wait_until(lambda: field(job, "T") not in ("RUNNING", "COMPLETING"), "the job has ended")

    def bring_limit_near(self, job):
        """A limit is whole minutes, but the end can be set to the second."""
        slurm("scontrol", "update", f"JobId={job}", "EndTime=now+2seconds")
        slurm("scancel", "--batch", "--signal=USR1", job)

    def replace_tool(self, name, script):
        """`$real` is the tool that `script` stands in front of."""
        path = self.root / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nreal={shutil.which(name)}\n{script}\n")
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}:{os.environ['PATH']}"

    def queue(self):
        result = self.exec_json("1", "--backend", "slurm://closed", "--connect-timeout", "4")
        self.assert_has(result, error_code="pending", ran="no")
        return result


class OneJob(SlurmTest):
    def test_a_kernel_lives_in_the_batch_step_from_call_to_call_until_close(self):
        # As if the host ran in another job, and its user had set defaults for the tools.
        self.env.update(SLURM_JOB_ID="9999", SLURM_NTASKS="4", SLURM_LABELIO="1",
                        CUDA_VISIBLE_DEVICES="3", SBATCH_ARRAY_INX="1-3", SBATCH_JOB_NAME="other",
                        SQUEUE_PARTITION="closed", SCANCEL_PARTITION="closed")
        text = "$(not) a `command`; \\n"
        job = self.output(JOB + "; x = 41", "--machine-arg=-c", "--machine-arg=2",
                          f"--machine-arg=--export=ALL,TEXT={text}")
        self.assertEqual(self.new_jobs(), [job])
        x, pid, groups, *variables = json.loads(self.output(
            "import json; print(json.dumps([x, os.getpid(), open('/proc/self/cgroup').read(),"
            "*map(os.getenv, ['SLURM_CPUS_PER_TASK', 'CUDA_VISIBLE_DEVICES', 'TEXT'])]))"))
        self.assertEqual((x, variables), (41, ["2", None, text]))
        self.assertIn(f"/job_{job}/step_batch", groups)
        self.assertEqual(self.output(JOB, "--child", "a"), job)

        self.holdfast("close", "--session", "default", "--child", "a")
        self.assertEqual(self.live_jobs(), [job])
        self.close()
        self.assertEqual(self.live_jobs(), [])
        self.assertFalse(is_running(pid))
        for folder in (self.stores, self.work, self.remote):
            self.assertEqual(list(folder.iterdir()), [])

    def test_every_byte_passes_and_a_killed_host_leaves_no_step(self):
        data = bytes(range(256)) * 4096 + b"\r\n\x04 and no newline"
        (self.root / "sent").write_bytes(data)
        for words in (("upload", self.root / "sent", self.root / "there"),
                      ("download", self.root / "there", self.root / "back")):
            done = self.holdfast(*words, "--backend", "slurm://", "--remote-dir", self.remote)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual((self.root / "back").read_bytes(), data)

        def steps():
            return slurm("squeue", "--noheader", "--steps", "--format=%j").split()

        server = self.serve()
        server.run("x = 41")
        self.assertIn("holdfast", steps())
        server.process.kill()
        wait_until(lambda: "holdfast" not in steps(), "the step has ended")
        self.assertEqual(self.output("print(x)", "--session", "s"), "41")

    def test_hosts_that_start_at_once_submit_one_job(self):
        hosts = [self.spawn("exec", "--child", child, JOB) for child in "abcd"]
        outputs = {host.communicate(timeout=PATIENCE)[0].decode().strip() for host in hosts}
        self.assertEqual(list(outputs), self.new_jobs())

    def test_a_submission_whose_answer_is_lost_is_not_repeated(self):
        self.replace_tool("sbatch", '$real "$@" >/dev/null; kill -9 $PPID')
        self.assertEqual([self.output(JOB)], self.new_jobs())

    def test_of_two_submissions_only_the_first_ever_runs(self):
        self.replace_tool("sbatch", 'text=$(cat); for _ in 1 2; do printf "%s\\n" "$text" | '
                                    '$real "$@"; done | tail -n 1')
        job = self.output(JOB)
        first, second = self.new_jobs()
        self.assertEqual((job, field(second, "T"), field(second, "N")), (first, "CANCELLED", ""))

    def test_a_queued_job_is_pending_and_the_next_call_waits_for_the_same_one(self):
        error = self.queue()["error"]
        [job] = self.new_jobs()
        self.assertIn(f"job {job} is queued (PartitionDown)", error)
        slurm("scontrol", "update", f"JobId={job}", "Partition=main")
        self.assertEqual(self.output(JOB, "--backend", "slurm://closed"), job)

    def test_close_cancels_a_queued_job_and_spares_another_of_the_same_name(self):
        self.queue()
        [job] = self.new_jobs()
        other = slurm("sbatch", "--parsable", "--hold", f"--job-name={field(job, 'j')}",
                      "--wrap=true")
        self.addCleanup(slurm, "scancel", other)
        self.close()
        self.assertEqual(self.live_jobs(), [other])

    def test_a_request_that_cannot_work_is_refused_with_the_reason(self):
        for flag, words in [("--backend=slurm://none", "invalid partition"),
                            ("--machine-arg=--no-such", "unrecognized option"),
                            ("--machine-arg=--array=1-9", "can't pass '--array=1-9'"),
                            ("--machine-arg=train.sh", "'train.sh' is no option")]:
            with self.subTest(flag):
                result = self.exec_json("1", *flag.split("=", 1))
                self.assert_has(result, error_code="unreachable", ran="no")
                self.assertIn(words, result["error"])
        self.assertEqual(self.new_jobs(), [])
        self.assertEqual(list(self.stores.glob("*")), [])

    def test_a_job_that_finds_no_python_is_not_submitted_again_and_again(self):
        self.assert_has(self.exec_json("1", "--python", "/no/python"), error_code="no_python")
        self.assertEqual(len(self.new_jobs()), 1)

    def test_a_broken_python_is_quoted_whether_or_not_the_job_runs_already(self):
        broken = self.root / "python"
        broken.write_text("#!/bin/sh\necho 'no libfoo' >&2; exit 3\n")
        broken.chmod(0o755)
        first = self.exec_json("1", "--python", broken)
        self.assertEqual(len(self.new_jobs()), 1)
        self.output("1")
        for result in (first, self.exec_json("1", "--child", "a", "--python", broken)):
            self.assert_has(result, error_code="start_failed", ran="no")
            self.assertIn("(exit code 3): no libfoo", result["error"])
        self.assert_has(self.exec_json("1", "--child", "a", "--python", "/no/python"),
                        error_code="no_python")
        self.assertEqual(list(self.stores.glob("*/errors-*")), [])

    def test_stores_that_nothing_has_used_for_a_week_are_pruned(self):
        for name in ("holdfast-old", "holdfast-used", "other"):
            (self.stores / name).mkdir(parents=True)
            (self.stores / name / "jobs").touch()
            os.utime(self.stores / name / "jobs", None if name == "holdfast-used" else (0, 0))
            os.utime(self.stores / name, (0, 0))
        self.output("1")
        self.close()
        self.assertEqual(sorted(os.listdir(self.stores)), ["holdfast-used", "other"])


class Endings(SlurmTest):
    def start_long_cell(self, server, **params):
        call = server.start("import time; print('begun'); open('begun', 'w'); time.sleep(600)",
                            **params)
        wait_until((self.work / "begun").exists, "the cell has begun")
        return call

    def test_at_the_time_limit_every_owner_goes_on_in_a_new_job_with_its_variables(self):
        server = self.serve(*SAVING)
        later = until_exists("go") + "x = 'parent'; open('done', 'w').close()"
        job = server.run(JOB + "; import threading; x = 'early'; threading.Thread("
                         f"target=exec, args=[{later!r}, globals()]).start()")["output"].strip()
        # Only a checkpoint that is saved as the kernel ends can hold what the thread does now.
        wait_until(lambda: any(self.stores.glob("*/*/manifest")), "there is a checkpoint")
        self.let_it_print()
        server.run("x = 'busy'", child="busy")
        self.output("x = 'absent'", "--session", "s", "--child", "absent", *SAVING)
        call = self.start_long_cell(server, child="busy")
        self.bring_limit_near(job)

        result = server.result(call)
        self.assert_has(result, error_code="kernel_died", ran="yes")
        self.assertIn("begun", result["output"])
        self.assert_has(result["kernel"], cause="time_limit")
        # The job is still leaving, and must not take this kernel.
        result = server.run(JOB + "; x")
        self.assert_has(result, value="'parent'")
        self.assert_has(result["kernel"], cause="time_limit")
        self.assertEqual(self.new_jobs(), [job, result["output"].strip()])
        self.assertEqual(field(job, "T"), "COMPLETED")
        self.assert_has(server.run("x", child="busy"), value="'busy'")
        result = self.exec_json("x", "--session", "s", "--child", "absent", *SAVING)
        self.assert_has(result, value="'absent'")
        self.assert_has(result["kernel"], cause="time_limit")

    def test_without_checkpoints_the_time_limit_is_told_even_once_slurm_forgot_the_job(self):
        job = self.output(JOB + "; x = 1")
        self.bring_limit_near(job)
        self.wait_for_end(job)
        self.replace_tool("squeue", f'$real "$@" | sed "/^{job}|/d"')
        result = self.exec_json("x")
        self.assert_has(result, error_code="exception")
        self.assert_has(result["kernel"], cause="time_limit", state_lost=True, restored=None)

    def test_a_job_whose_limit_was_raised_stays(self):
        looks = self.root / "looks"
        # The job is told of a near end at its first look, and of the true one at the next.
        self.replace_tool("squeue", f"""[ "$HOLDFAST_JOB" ] || exec $real "$@"
            echo >>{looks}; [ "$(wc -l <{looks})" = 1 ] || exec $real "$@"
            rows=$($real "$@"); now=$(date +%s)
            echo "$rows" | awk -F'|' -v OFS='|' -v now=$now '{{$4 = now; $5 = now + 4; print}}'""")
        job = self.output(JOB + "; x = 41")
        wait_until(lambda: looks.read_text() == "\n\n", "the job has looked again")
        self.assertEqual(self.output(JOB + "; print(x)").split(), [job, "41"])

    def test_a_call_to_a_job_whose_limit_was_lowered_into_the_past_gets_the_next_job(self):
        job = self.output(JOB + "; x = 41", *SAVING)
        slurm("scontrol", "update", f"JobId={job}", "EndTime=now+1seconds")
        end = datetime.fromisoformat(field(job, "e"))
        wait_until(lambda: datetime.now() > end, "the limit has passed")
        result = self.exec_json("x", *SAVING)
        self.assert_has(result, value="41")
        self.assert_has(result["kernel"], cause="time_limit")

    def test_scancel_ends_the_kernel_as_removed(self):
        server = self.serve()
        job, pid = server.run(JOB + "; print(os.getpid())")["output"].split()
        call = self.start_long_cell(server)
        slurm("scancel", job)
        result = server.result(call)
        self.assert_has(result, error_code="kernel_died", ran="yes")
        self.assert_has(result["kernel"], cause="removed")
        wait_until(lambda: not is_running(pid), "the kernel has gone")

    def test_an_idle_exit_ends_the_job_and_its_checkpoint_lasts_until_close(self):
        brief = ("--idle-timeout", "0.3", *SAVING)
        self.wait_for_end(self.output(JOB + "; x = 41", *brief))
        self.assertEqual(list(self.remote.iterdir()), [])
        result = self.exec_json(JOB + "; x", *brief)
        self.assert_has(result, value="41")
        self.assert_has(result["kernel"], cause="idle")
        self.assertIn("output or result that no call had collected", result["kernel"]["note"])
        self.wait_for_end(result["output"].strip())
        self.assertTrue(list(self.stores.glob("*/*/manifest")))
        self.close()
        self.assertEqual(list(self.stores.iterdir()), [])

    def test_a_kernel_that_is_killed_alone_is_replaced_in_the_same_job(self):
        job = self.output(JOB)
        result = self.exec_json("import time; os.kill(os.getpid(), 15); time.sleep(600)")
        self.assert_has(result["kernel"], cause="signal")
        self.assertEqual(self.output(JOB), job)

    def test_a_controller_that_is_down_is_no_proof_of_loss(self):
        self.output("x = 41")
        conf = self.root / "slurm.conf"
        # Nothing listens at this port in the cluster's namespace.
        conf.write_text(Path(os.environ["SLURM_CONF"]).read_text()
                        + "SlurmctldPort=6899\nMessageTimeout=1\n")
        self.env["SLURM_CONF"] = str(conf)
        result = self.exec_json("x", "--connect-timeout", "4")
        self.env["SLURM_CONF"] = os.environ["SLURM_CONF"]
        self.assert_has(result, error_code="unreachable", ran="no")
        self.assertIn("Unable to contact slurm controller", result["error"])
        self.assert_has(result["kernel"], state_lost=False)
        self.assertEqual(self.output("print(x)"), "41")
