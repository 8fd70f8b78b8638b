"""What an orderly end saves, when a kernel is idle, and who gets its last output."""
import gzip
import os
import signal
import tarfile
import zipfile
from pathlib import Path

from wire import Log, RunnerTest, cell_terms, document, is_running, packs, wait_until

ROWS = "".join(f"{i},{i * i}\n" for i in range(1000))
UNFINISHED = """import atexit, ctypes, gzip, io, tarfile, tempfile, zipfile
rows = ''.join(f'{i},{i * i}\\n' for i in range(1000))
plain = open('plain', 'w'); plain.write(rows)
packed = gzip.open('packed', 'wt'); packed.write(rows)
nested = gzip.GzipFile(fileobj=open('nested', 'wb'), mode='wb'); nested.write(rows.encode())
zipped = zipfile.ZipFile('zipped', 'w'); zipped.writestr('rows', rows)
tarred = tarfile.open('tarred', 'w:gz'); tarred.addfile(tarfile.TarInfo('empty'))
temporary = tempfile.TemporaryDirectory(dir='.')
class Writer:
    def __init__(self): self.file = open('finalised', 'w')
    def __del__(self): self.file.write(str(len(rows)))
writer = Writer()
atexit.register(lambda: plain.write('end'))
"""
IN_C = """libc = ctypes.CDLL(None); libc.fopen.restype = ctypes.c_void_p
libc.fputs(b'from C', ctypes.c_void_p(libc.fopen(b'c', b'w')))
"""
PRINT_LATER = """import os, threading
def job():
    open('gate').read(); print('score', os.environ.get('T', 0.93)); {}
threading.Thread(target=job).start()
"""
SECRET = "made-" + "up-9f8e7d"


class Checks(RunnerTest):
    def assert_finished(self):
        self.assertEqual((self.cwd / "plain").read_text(), ROWS + "end")
        for name in ("packed", "nested"):
            self.assertEqual(gzip.decompress((self.cwd / name).read_bytes()).decode(), ROWS)
        with zipfile.ZipFile(self.cwd / "zipped") as zipped:
            self.assertEqual(zipped.read("rows").decode(), ROWS)
        with tarfile.open(self.cwd / "tarred") as tarred:
            self.assertEqual(tarred.getnames(), ["empty"])
        self.assertEqual((self.cwd / "finalised").read_text(), str(len(ROWS)))
        self.assertEqual(list(self.cwd.glob("tmp*")), [])


class OrderlyEnd(Checks):
    def test_dispose_lets_the_worker_finish(self):
        self.value(UNFINISHED + IN_C)
        self.kernel.dispose()
        self.assert_finished()
        self.assertEqual((self.cwd / "c").read_text(), "from C")

    def test_an_idle_exit_lets_the_worker_finish(self):
        self.value(UNFINISHED, idle_timeout=0.05)
        self.assertEqual(self.kernel.death()["cause"], "idle")
        self.assert_finished()

    def test_sigterm_to_either_process_lets_the_worker_finish_even_in_mid_cell(self):
        for target in ("worker", "supervisor"):
            for code in ("", "print(1); import os; os.read(os.pipe()[0], 1)"):
                kernel = self.spawn()
                log = kernel.begin(UNFINISHED + code)
                kernel.until(lambda: log.stdout or log.finished)
                os.kill(kernel.hello["pid"] if target == "worker" else kernel.supervisor(), 15)
                self.assertEqual(kernel.death()["detail"], "signal 15 (SIGTERM)")
                self.assertEqual(log.status, "died" if code else "success")
                self.assert_finished()

    def test_a_running_cell_unwinds_before_its_kernel_is_closed(self):
        log = self.kernel.begin("import time\ntry: print(1); time.sleep(60)\n"
                                "except KeyboardInterrupt: open('saved', 'w').write('yes')")
        self.kernel.until(lambda: log.stdout)
        self.kernel.dispose()
        self.assertEqual((self.cwd / "saved").read_text(), "yes")

    def test_a_thread_or_a_handler_that_never_ends_costs_no_file(self):
        self.value(UNFINISHED + "import threading, time\natexit.register(time.sleep, 600)\n"
                   "threading.Thread(target=time.sleep, args=[600]).start()")
        self.kernel.dispose(wire="files")
        self.assertEqual((self.cwd / "plain").read_text()[:len(ROWS)], ROWS)
        self.assertFalse(is_running(self.kernel.hello["pid"]))

    def test_a_thread_is_waited_for(self):
        self.value("import threading\ndef job():\n threading.main_thread().join()\n"
                   " open('late', 'w').write('yes')\nthreading.Thread(target=job).start()")
        self.kernel.dispose()
        self.assertEqual((self.cwd / "late").read_text(), "yes")

    def test_a_child_finishes_its_input_and_one_at_rest_gets_sigterm(self):
        self.value("import subprocess as s\n"
                   "sorter = s.Popen('sort > out', shell=True, stdin=s.PIPE)\n"
                   "sorter.stdin.write(b'1\\n' * 100_000)\n"
                   "server = s.Popen('trap \"echo bye > left; exit\" TERM; echo; sleep 600 & wait',"
                   " shell=True, stdout=s.PIPE); server.stdout.readline()")
        self.kernel.dispose()
        self.assertEqual(len((self.cwd / "out").read_text()), 200_000)
        self.assertEqual((self.cwd / "left").read_text(), "bye\n")

    def test_a_worker_that_is_stuck_in_c_is_killed_after_sigterm(self):
        log = self.kernel.begin("print(1); sum(range(10 ** 15))", timeout=600)
        self.kernel.until(lambda: log.stdout)
        os.kill(self.kernel.hello["pid"], signal.SIGTERM)
        self.assertEqual(self.kernel.death()["detail"], "signal 15 (SIGTERM)")

    def test_a_cells_own_handler_and_its_childrens_sigterm_leave_the_kernel_alone(self):
        self.assertEqual(self.value(
            "import multiprocessing, time\ncodes = set()\nfor _ in range(20):\n"
            " child = multiprocessing.get_context('fork').Process(target=time.sleep, args=[60])\n"
            " child.start(); child.terminate(); child.join(); codes.add(child.exitcode)\ncodes"),
            "{-15}")
        self.assertEqual(self.value(
            "import os, signal; seen = []\nbefore = signal.signal(15, lambda *_: seen.append(1))\n"
            "os.kill(os.getpid(), 15); before == signal.SIG_DFL, seen"), "(True, [1])")
        self.assertEqual(self.value("seen"), "[1]")

    def test_a_cell_that_comes_while_the_kernel_is_ending_does_not_start(self):
        os.mkfifo(self.cwd / "gate")
        self.value("import atexit; atexit.register(lambda: open('gate').read())", idle_timeout=0.05)
        with open(self.cwd / "gate", "w"):
            log = self.kernel.begin("open('ran', 'w')")
            self.kernel.ping()
        self.assertEqual((self.kernel.death()["started"], log.verbs), (1, []))


class PerCall(Checks):
    def test_the_process_finishes_before_its_result_leaves(self):
        self.root.chmod(0o755)
        for before in ("import os;del os.fork;", ""):
            kernel = self.prepare({"mode": "once", "remote_dir": None}, before=before)
            kernel.log = Log(1)
            terms = cell_terms(1, UNFINISHED + "_ = atexit.register(print, 'bye')")
            kernel.link = kernel.open(kernel.request, packs() + document("cell", terms, 1))
            self.assertEqual((kernel.finish().status, kernel.log.stdout), ("success", "bye\n"))
            self.assert_finished()


class Idleness(RunnerTest):
    def outlasts_its_limit(self, job):
        """The job works for four times the limit, and then leaves a file."""
        self.value("import subprocess, sys, threading, time\n"
                   f"code = {job!r} + '\\nopen(\"done\", \"w\")'\n" + self.starter,
                   idle_timeout=0.5)
        self.assertEqual(self.kernel.death()["cause"], "idle")
        self.assertTrue((self.cwd / "done").exists())

    starter = "threading.Thread(target=exec, args=[code, {}], daemon=True).start()"
    for_a_while = "import time\nend = time.monotonic() + 2\nwhile time.monotonic() < end: "

    def test_a_thread_that_computes_keeps_the_kernel(self):
        self.outlasts_its_limit(self.for_a_while + "pass")

    def test_a_thread_that_prints_keeps_the_kernel(self):
        self.outlasts_its_limit(self.for_a_while + "print(1); time.sleep(0.1)")

    def test_a_process_that_computes_keeps_the_kernel(self):
        self.starter = "_ = subprocess.Popen([sys.executable, '-c', code], start_new_session=True)"
        self.outlasts_its_limit(self.for_a_while + "pass")

    def test_jobs_that_only_wait_do_not_and_the_exit_names_them(self):
        self.value("import subprocess, threading, time; subprocess.Popen(['sleep', '600'])\n"
                   "threading.Thread(target=time.sleep, args=[600], name='poller', daemon=True)"
                   ".start()", idle_timeout=0.2)
        self.assertEqual(self.kernel.death()["ended"], "1 thread (poller) and 1 process (sleep)")


class LastOutput(RunnerTest):
    def print_later(self, then, kernel=None, **terms):
        kernel = kernel or self.kernel
        os.mkfifo(self.cwd / "gate")
        self.value(PRINT_LATER.format(then), kernel, **terms)
        (self.cwd / "gate").write_text("")
        return kernel

    def successor(self, kernel):
        return self.spawn({"dispose": [kernel.address()]})

    def test_it_goes_to_the_first_cell_of_the_next_kernel_once(self):
        self.print_later("os._exit(1)").death()
        self.assertEqual(self.kernel.dispose(keep=True).index, 1)
        successor = self.successor(self.kernel)
        self.assertEqual(os.listdir(self.base), [os.path.basename(successor.hello["dir"])])
        self.assertEqual([successor.run("1").background for _ in "12"], ["score 0.93\n", ""])
        self.assertEqual((successor.dispose(keep=True).index, os.listdir(self.base)), (0, []))

    def test_it_holds_what_the_exit_itself_prints(self):
        self.value("import atexit; atexit.register(print, 'bye')")
        self.assertEqual(self.successor(self.kernel).run("1").background, "bye\n")

    def test_it_outlasts_a_killed_supervisor(self):
        self.print_later("pass")
        wait_until(Path(self.kernel.hello["dir"], "output").exists)
        os.kill(self.kernel.supervisor(), signal.SIGKILL)
        self.kernel.death()
        self.assertEqual(self.successor(self.kernel).run("1").background, "score 0.93\n")

    def test_it_outlasts_a_cell_that_the_dying_worker_never_took(self):
        self.print_later("pass")
        wait_until(Path(self.kernel.hello["dir"], "output").exists)
        os.kill(self.kernel.hello["pid"], signal.SIGSTOP)
        self.kernel.begin("2")
        self.kernel.ping()
        os.kill(self.kernel.hello["pid"], signal.SIGKILL)
        self.assertEqual(self.kernel.death()["started"], 1)
        self.assertEqual(self.successor(self.kernel).run("1").background, "score 0.93\n")

    def test_a_close_discards_it(self):
        self.print_later("os._exit(1)").death()
        self.assertEqual((self.kernel.dispose().index, os.listdir(self.base)), (0, []))

    def with_secrets(self):
        return self.spawn({"pass_env": {"T": None, "UNSEEN": None}},
                          {"T": SECRET, "UNSEEN": "never-printed"})

    def test_a_variable_that_is_passed_only_later_is_a_secret_from_then_on(self):
        kernel = self.spawn(env={"T": SECRET})
        kernel.drop()
        kernel.link = kernel.open({"mode": "attach", "pass_env": ["T", "U"], **kernel.address()})
        kernel.ping()
        self.assertEqual(kernel.hello["secrets"], [SECRET])

    def test_the_next_kernel_names_the_secrets_that_it_shows_and_no_others(self):
        kernel = self.print_later("os._exit(1)", self.with_secrets())
        kernel.death()
        self.assertEqual(self.successor(kernel).hello["secrets"], [SECRET])

    def test_a_dead_kernels_log_comes_with_the_secrets_that_it_shows_and_no_others(self):
        kernel = self.with_secrets()
        supervisor = kernel.supervisor()
        kernel.run("import os; print(os.environ['T']); os._exit(1)")
        kernel.drop()
        wait_until(lambda: not is_running(supervisor))
        kernel.gone, kernel.log = None, Log(1)
        kernel.death()
        self.assertEqual((kernel.secrets["secrets"], kernel.log.stdout), ([SECRET], SECRET + "\n"))
