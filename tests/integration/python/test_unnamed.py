"""An unnamed session ends with its program, however that ends. A named one stays."""

import gc
import signal
import subprocess
import sys
from pathlib import Path

from fixture import PATIENCE, HostTest, holdfast, wait_until

PROGRAM = """import asyncio, holdfast, os, subprocess, sys, warnings
warnings.simplefilter("ignore", DeprecationWarning)
PID = "import os; os.getpid()"
class Box:
    def execute(self, command, timeout, stdin_data):
        return subprocess.run(command, shell=True, input=stdin_data, text=True, capture_output=True)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Unnamed(HostTest):
    def run_program(self, code, exit_code):
        done = subprocess.run([sys.executable, "-c", PROGRAM + code], env=self.env, text=True,
                              cwd=self.root, capture_output=True, timeout=PATIENCE)
        self.assertEqual(done.returncode, exit_code, done.stderr)
        return [int(pid) for pid in done.stdout.split()]

    def names(self):
        return [entry["session"] for entry in self.host.sessions()]

    def test_an_exit_or_an_exception_closes_it_on_any_backend_and_spares_a_named_one(self):
        named = self.session("named")
        for ending, exit_code in [("", 0), ("1 / 0", 1)]:
            pids = self.run_program(f"""if 1:
                holdfast.Session("named").execute("x = 1")
                kept = [holdfast.Session(), holdfast.Session(backend=Box())]
                kept += [kept[0].child(), holdfast.AsyncSession()]
                print(*(each.execute(PID).value for each in kept[:3]))
                print(asyncio.run(kept[3].execute(PID)).value)
                kept[0].execute("import time; time.sleep(999)", wait=0)
                {ending}""", exit_code)
            self.assertEqual((len(pids), self.names()), (4, ["named"]))
            wait_until(lambda: not any(map(is_running, pids)))
            self.assert_kept(named.execute("x"), "1")

    def test_a_signal_closes_it_too(self):
        self.session("named")
        for number in (signal.SIGTERM, signal.SIGKILL):
            [pid] = self.run_program(f"""if 1:
                holdfast.Session("named").execute("1")
                closed, session = holdfast.Session(), holdfast.Session()
                closed.execute("1")
                print(session.execute(PID).value, flush=True)
                closed.close()
                session.execute("import time; print(1, flush=True); time.sleep(999)",
                                on_output=lambda *_: os.kill(os.getpid(), {int(number)}))
                """, -number)
            wait_until(lambda: self.names() == ["named"] and not is_running(pid))

    def test_a_forked_child_ends_its_own_and_leaves_its_parents(self):
        self.assertEqual(self.run_program("""if 1:
            session = holdfast.Session()
            session.execute("x = 1")
            if os.fork() == 0:
                session.execute("x += 1")
                own = holdfast.Session()
                own.execute("1")
                del session
                sys.exit()
            os.wait()
            print(session.execute("x").value, len(holdfast.Host().sessions()))""", 0), [2, 1])

    def test_it_is_closed_when_it_and_its_children_have_been_collected(self):
        child = holdfast.Session(host=self.host).child()
        child.execute("x = 1")
        other = holdfast.Session(host=self.host)
        other.close()
        other.execute("1")
        name = other.name
        del other
        gc.collect()
        wait_until(lambda: name not in self.names())
        self.assert_kept(child.execute("x"), "1")
        del child
        gc.collect()
        wait_until(lambda: not self.names())
