"""Deadlines, interrupts, every cause of death, and what is left afterwards."""
import functools
import os
import signal
import subprocess
import time
from pathlib import Path

import memory_groups
from wire import Log, RunnerTest, is_running, wait_until

STUBBORN = "import time\nwhile True:\n try: print(1); time.sleep(60)\n except BaseException: pass"
# Prints the pids of a child, and of an orphaned grandchild in its own session.
FAMILY = """import os, signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(subprocess.Popen(['sleep', '60']).pid)
subprocess.run('sleep 60 & echo $!', shell=True, start_new_session=True)
"""
NO_CTYPES = "import sys;sys.modules['_ctypes']=None;"


class Stream(RunnerTest):
    def assert_gone(self, log):
        pids = log.stdout.split()
        self.assertEqual(len(pids), 2)
        wait_until(lambda: not any(map(is_running, pids)))

    def interrupted(self, code, grace=""):
        log = self.kernel.begin(code)
        self.kernel.until(lambda: log.stdout)
        self.kernel.interrupt(grace)
        return self.kernel.finish()

    def test_a_death_in_mid_cell_keeps_the_output_and_names_the_cause(self):
        for code, cause, detail in (("os.kill(os.getpid(), 9)", "signal", "signal 9 (SIGKILL)"),
                                    ("ctypes.string_at(0)", "signal", "signal 11 (SIGSEGV)"),
                                    ("os.killpg(0, 15)", "signal", "signal 15 (SIGTERM)"),
                                    ("os.execv('/bin/true', ['true'])", "exit", "exit code 0"),
                                    ("os._exit(7)", "exit", "exit code 7")):
            kernel = self.spawn()
            log = kernel.run(f"import os, ctypes; print('pre', end=''); {code}", timeout=600)
            death = {"cause": cause, "detail": detail}
            self.assertEqual((log.status, log.stdout, log.death), ("died", "pre", death))
            self.assertEqual(kernel.death(), dict(death, started=1))

    def test_a_cell_sent_to_a_dying_worker_has_not_started(self):
        self.value("1")
        os.kill(self.kernel.hello["pid"], signal.SIGSTOP)
        log = self.kernel.begin("2")
        self.kernel.ping()
        os.kill(self.kernel.hello["pid"], signal.SIGKILL)
        if self.wire == "files":
            # A `hello` would tell of the start, which can't be taken back then.
            wait_until(lambda: not os.path.exists(self.kernel.hello["dir"] + "/wake"))
        self.assertEqual((self.kernel.death()["started"], log.verbs), (1, []))

    def test_a_dead_kernel_leaves_only_its_last_log_and_cause_until_disposed_of(self):
        kernel = self.kernel
        self.value("from holdfast_tools import echo; echo()", tools=["echo"])
        supervisor = kernel.supervisor()
        kernel.run("import os; print('a' * 600_000); os._exit(1)")
        kernel.death()
        wait_until(lambda: not is_running(supervisor))
        left = [path.name for path in self.base.rglob("*") if not path.is_dir()]
        self.assertEqual(sorted(left), ["cell_res_000002.json", "state"])
        kernel.drop()
        kernel.gone, kernel.log = None, Log(2)
        self.assertEqual(kernel.death()["cause"], "exit")
        self.assertEqual((len(kernel.log.stdout), kernel.log.status), (600_001, "died"))
        self.assertEqual(kernel.dispose().verb, "disposed")
        self.assertEqual(os.listdir(self.base), [])

    def test_an_idle_kernel_exits_but_a_busy_one_does_not(self):
        self.value("import time; time.sleep(0.3)", idle_timeout=0.1)
        self.assertEqual(self.kernel.death()["cause"], "idle")
        self.assertFalse(is_running(self.kernel.hello["pid"]))

    def test_an_unclaimed_kernel_leaves_nothing(self):
        kernel = self.prepare({"claim": 0.2})
        self.assertEqual(kernel.open(kernel.request, wait=30).rest()[-1].verb, "gone")
        self.assertEqual(os.listdir(self.base), [])

    def test_a_timeout_kills_all_descendants(self):
        for before in ("", NO_CTYPES):
            kernel = self.spawn(before=before)
            family = kernel.run(FAMILY)
            log = kernel.run("9 ** 9 ** 9", timeout=0.2)
            self.assertEqual((log.status, log.death["cause"]), ("timeout", "timeout"))
            self.assert_gone(family)

    def test_the_deadline_holds_with_the_host_gone(self):
        log = self.kernel.begin("sum(range(10 ** 15))", timeout=0.3)
        self.kernel.until(lambda: log.count)
        self.kernel.drop()
        wait_until(lambda: not is_running(self.kernel.hello["pid"]))
        self.assertEqual(self.kernel.finish().status, "timeout")

    def test_a_timeout_can_interrupt_and_keep_the_state(self):
        self.value("import time; k = 1")
        log = self.kernel.run("time.sleep(60)", timeout=0.1, on_timeout="interrupt")
        self.assertEqual((log.status, "death" in log.finished), ("timeout", False))
        self.assertEqual(self.value("k"), "1")

    def test_an_interrupt_keeps_the_state(self):
        self.value("import asyncio, os, signal, time; k = 1; signal.signal(2, signal.SIG_IGN)")
        for code in ("print(1); time.sleep(60)", "print(1)\nwhile True: pass",
                     "print(1); await asyncio.sleep(60)", "os.system('echo; exec sleep 60')"):
            log = self.interrupted(code)
            self.assertEqual((log.status, "death" in log.finished), ("interrupted", False), code)
        self.assertEqual(self.value("await asyncio.sleep(0, k)"), "1")

    def test_an_interrupt_that_comes_with_the_cell_stops_it(self):
        self.kernel.begin("import time; time.sleep(60)")
        self.kernel.interrupt()
        log = self.kernel.finish()
        self.assertEqual((log.status, "death" in log.finished), ("interrupted", False))

    def test_an_interrupt_spares_the_processes_of_earlier_cells(self):
        # Start times are counted in hundredths of a second.
        self.value("import subprocess, time; server = subprocess.Popen(['sleep', '60'])\n"
                   "time.sleep(0.03)")
        self.interrupted("print(1); time.sleep(60)")
        self.assertEqual(self.value("server.poll()"), "")

    def test_a_cell_that_swallows_the_interrupt_is_killed_after_the_grace(self):
        log = self.interrupted(STUBBORN, 0.1)
        self.assertEqual((log.status, log.death["cause"]), ("interrupted", "interrupt"))

    def test_without_a_grace_each_request_signals_once_and_only_force_kills(self):
        log = self.kernel.begin(STUBBORN)
        self.kernel.until(lambda: log.stdout == "1\n")
        for request, lines in ((1, 2), (1, 2), (2, 3)):
            self.kernel.interrupt(request=request)
            self.kernel.ping()
            self.kernel.until(lambda: log.stdout == "1\n" * lines)
        self.kernel.interrupt(0, request=3)
        self.kernel.finish()
        self.assertEqual((log.death["cause"], log.stdout), ("interrupt", "1\n" * 3))

    def test_an_interrupted_cell_that_goes_on_meets_its_timeout(self):
        log = self.kernel.begin(STUBBORN, timeout=0.5)
        self.kernel.until(lambda: log.stdout)
        self.kernel.interrupt()
        self.assertEqual((self.kernel.finish().status, log.death["cause"]), ("timeout", "timeout"))

    def test_dispose_ends_a_running_cell_as_closed(self):
        family = self.kernel.run(FAMILY)
        self.kernel.drop()
        self.kernel.wire = "stream"
        log = self.kernel.begin(STUBBORN)
        self.kernel.until(lambda: log.stdout)
        self.kernel.dispose(wire=self.wire)
        self.assertEqual(os.listdir(self.base), [])
        self.assertEqual((self.kernel.death()["cause"], log.status), ("closed", "interrupted"))
        self.assert_gone(family)

    def test_the_worker_dies_with_its_supervisor(self):
        for before in ("", NO_CTYPES):
            kernel = self.spawn(before=before)
            log = kernel.begin("print(1); sum(range(10 ** 15))")
            kernel.until(lambda: log.stdout)
            os.kill(kernel.supervisor(), signal.SIGKILL)
            self.assertEqual(kernel.death()["started"], 1)
            wait_until(lambda: not is_running(kernel.hello["pid"]))

    def test_a_terminated_supervisor_cleans_up(self):
        family = self.kernel.run(FAMILY)
        os.kill(self.kernel.supervisor(), signal.SIGTERM)
        self.assertEqual(self.kernel.death()["detail"], "signal 15 (SIGTERM)")
        self.assert_gone(family)

    def test_a_restart_is_told_from_the_machine_and_a_reboot_proves_nothing(self):
        for part, started in ((1, 1), (0, None)):
            kernel = self.spawn()
            self.value("1", kernel)
            kernel.drop()
            os.kill(kernel.supervisor(), signal.SIGKILL)
            wait_until(lambda: not is_running(kernel.hello["pid"]))
            then = kernel.hello["machine"].split("/")
            then[part] += "0"
            state = Path(kernel.hello["dir"], "state")
            state.write_text(state.read_text().replace(kernel.hello["machine"], "/".join(then)))
            self.assertEqual((kernel.death()["cause"], kernel.gone["started"]),
                             ("restart", started))

    def test_a_damaged_record_proves_nothing(self):
        self.kernel.run("import os; os._exit(1)")
        self.kernel.death()
        self.kernel.drop()
        self.kernel.gone = None
        Path(self.kernel.hello["dir"], "state").write_text("1\n[")
        self.assertEqual((self.kernel.death()["cause"], self.kernel.gone["started"]),
                         ("unknown", None))


class Files(Stream):
    wire = "files"


class Machine(RunnerTest):
    def test_a_stopped_supervisor_is_disposed_of_all_the_same(self):
        pids = self.kernel.run(FAMILY).stdout.split() + [self.kernel.supervisor()]
        os.kill(pids[-1], signal.SIGSTOP)
        self.assertEqual(self.kernel.dispose().verb, "disposed")
        wait_until(lambda: not any(map(is_running, pids)))
        self.assertEqual(os.listdir(self.base), [])

    def test_only_old_directories_of_dead_kernels_are_pruned(self):
        old, recent, alive = self.spawn(), self.spawn(), self.spawn()
        for kernel in (old, recent):
            kernel.run("import os; os._exit(0)")
            kernel.death()
        (self.base / "holdfast-notes").mkdir()
        past = (time.time() - 8 * 86400,) * 2
        for path in (old.hello["dir"], alive.hello["dir"]):
            os.utime(path + "/state", past)
            os.utime(path, past)
        os.utime(self.base / "holdfast-notes", past)
        kept = [os.path.basename(each.hello["dir"]) for each in (recent, alive, self.spawn())]
        self.assertEqual(sorted(os.listdir(self.base)), sorted(kept + ["holdfast-notes"]))

    def test_a_process_that_is_not_the_kernels_is_left_alone(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
            self.kernel.run(FAMILY + "while True: pass", timeout=0.3)
            self.kernel.dispose()
            self.assertIsNone(bystander.poll())

    def test_an_oom_kill_is_told_from_other_kills(self):
        enter = functools.partial(memory_groups.enter, memory_groups.limited_group(self, 64 << 20))
        hog = "x = []\nwhile True: x.append(b'x' * 1_000_000)"
        self.assertEqual(self.spawn(preexec_fn=enter).run(hog).death["cause"], "oom")
        kernel = self.spawn(preexec_fn=enter)
        child = f"import os, subprocess, sys; subprocess.call([sys.executable, '-c', {hog!r}])"
        self.assertEqual(self.value(child, kernel), "-9")
        self.assertEqual(kernel.run("os.kill(os.getpid(), 9)").death["cause"], "signal")
