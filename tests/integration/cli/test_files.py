"""Transfers from a shell and through `serve`."""

import json
import os
import pty
import random
import shlex
import signal
import subprocess

from harness import PATIENCE, PYTHON, ProgramTest, until_exists, wait_until

# Runs a command, and hangs up once `limit` bytes have gone either way. `pause` slows each piece.
BAD_LINK = """import os, subprocess, sys, threading, time
limit, pause, log = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
command = subprocess.Popen(sys.argv[4:], stdin=-1, stdout=-1, bufsize=0)
def relay(source, sink):
    left = limit
    with open(sink, 'wb') as out:
        while piece := os.read(source, min(left, 16384)):
            out.write(piece); out.flush(); time.sleep(pause)
            if (left := left - len(piece)) == 0:
                print('cut', file=open(log, 'a'), flush=True); command.kill(); os._exit(255)
threading.Thread(target=relay, args=(0, command.stdin.fileno()), daemon=True).start()
relay(command.stdout.fileno(), 1)
os._exit(command.wait())
"""


def names_in(folder):
    return sorted(os.listdir(folder))


class FilesTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.there = self.root / "there"
        self.there.mkdir()
        self.write_config(f'python = "{PYTHON}"\nremote_dir = "{self.remote}"\n'
                          f'cwd = "{self.there}"\nidle_timeout = 600\n')

    def bad_link(self, limit=10**12, pause=0):
        (self.root / "link.py").write_text(BAD_LINK)
        return f"--backend=cmd:{PYTHON} -S {self.root}/link.py {limit} {pause} {self.root}/cuts"

    def wait_for_a_part(self, folder):
        find = ["find", folder, "-path", "*/.holdfast-*", "-size", "+20k"]
        wait_until(lambda: subprocess.run(find, capture_output=True).stdout, "a part has arrived")


class Commands(FilesTest):
    def test_a_file_is_uploaded_worked_on_and_downloaded(self):
        (self.work / "in.csv").write_text("1\n2\n")
        self.assert_prints(self.holdfast("upload", "in.csv"),
                           f"uploaded 1 file, 4 B, to {self.there}/in.csv\n")
        self.holdfast("exec", "open('sum', 'w').write(str(sum(map(int, open('in.csv')))))")
        done = self.holdfast("download", "sum", "out/")
        self.assert_prints(done, "downloaded 1 file, 1 B, to out/sum\n")
        self.assertEqual(((self.work / "out/sum").read_text(), done.stderr), ("3", ""))

    def test_an_existing_file_is_replaced_only_on_request(self):
        for command, source, target in (("upload", self.work, self.there),
                                        ("download", self.there, self.work)):
            (source / command).write_text("new")
            (target / command).write_text("old")
            done = self.holdfast(command, command)
            self.assert_prints(done, "", code=1)
            self.assertIn("overwrite", done.stderr)
            self.assertEqual(json.loads(self.holdfast(command, "--json", command).stdout)
                             ["error_code"], "exists")
            self.assertEqual((target / command).read_text(), "old")
            self.assert_prints(self.holdfast(command, "--json", "--overwrite", command),
                               '{"files":1,"bytes":3}\n')
            self.assertEqual((target / command).read_text(), "new")

    def test_odd_names_modes_and_times_make_the_round_trip(self):
        (self.work / "back").mkdir()
        for name in ("-rf", "[a,b]", "new\nline", "$(x) *", "\u4e16", os.fsdecode(b"\xff"), "~$a"):
            (self.work / name).write_text("x")
            (self.work / name).chmod(0o751)
            os.utime(self.work / name, ns=(0, 1_234_567_891))
            dashes = ["--"] * name.startswith("-")
            self.assertEqual(self.holdfast("upload", *dashes, name).stderr, "")
            self.assertEqual(self.holdfast("download", *dashes, name, "back").stderr, "")
            status = (self.work / "back" / name).stat()
            self.assertEqual((status.st_mode & 0o7777, status.st_mtime_ns), (0o751, 1_234_567_891))

    def test_a_leading_tilde_is_that_sides_home(self):
        (self.home / "a").write_text("x")
        self.holdfast("upload", "~/a", "~/b")
        self.holdfast("download", "~/b", "~/c")
        self.assertEqual(names_in(self.home), ["a", "b", "c"])

    def test_without_a_directory_a_new_local_kernel_starts_in_the_callers(self):
        self.config.write_text(self.config.read_text().replace("cwd", "# cwd"))
        (self.home / "a").write_text("x")
        self.holdfast("upload", self.home / "a")
        self.assertEqual(names_in(self.work), ["a"])

    def test_each_failure_names_its_cause_and_has_its_exit_code(self):
        os.mkfifo(self.work / "pipe")
        os.mkfifo(self.there / "pipe")
        for words, code, phrase in [
                (["upload"], 2, "FROM"), (["download", ""], 2, "empty"),
                (["upload", "a", "b", "c"], 2, "'c'"),
                (["upload", "gone"], 1, "'gone' on the host"),
                (["download", "gone"], 1, "gone"), (["upload", "pipe", "x"], 1, "pipe"),
                (["download", "pipe", "x"], 1, "FIFO"),
                (["download", "a", "--session=new", "--python=/no/python"], 3, "/no/python")]:
            done = self.holdfast(*words)
            self.assert_prints(done, "", code=code)
            self.assertIn(phrase, done.stderr)

    def test_a_copy_of_a_folder_into_itself_ends(self):
        (self.there / "z").mkdir()
        (self.there / "big").write_bytes(bytes(30_000_000))
        for command in ("upload", "download"):
            done = self.holdfast(command, self.there, self.there / "z/copy")
            self.assert_prints(done, "", code=1)
            self.assertIn("changed", done.stderr)
            wait_until(lambda: not names_in(self.there / "z"), "nothing is left")

    def test_a_terminal_gets_a_progress_bar(self):
        (self.work / "data").write_bytes(bytes(300_000))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.spawn("upload", self.bad_link(pause=0.05), "data", stderr=terminal)
        os.close(terminal)
        shown = b""
        while not shown.endswith(b"\n"):
            shown += os.read(screen, 4096)
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertRegex(shown,
                         rb"^(\r *\d+% \[[#-]{20}\] [^\r]+)+\r100% \[#{20}\] 300 kB of 300 kB")

    def test_a_signal_stops_a_transfer_and_leaves_nothing_behind(self):
        link = self.bad_link(pause=0.02)
        self.holdfast("exec", link, "x = 1")
        for command, source, target in (("upload", self.work, self.there),
                                        ("download", self.there, self.work)):
            with open(source / "big", "wb") as file:
                file.truncate(10**9)
            for number in (signal.SIGINT, signal.SIGTERM):
                process = self.spawn(command, link, "big", "new/copy")
                self.wait_for_a_part(target)
                os.killpg(process.pid, number)
                self.assertEqual(process.wait(PATIENCE), 128 + number)
                self.assertEqual(names_in(target), [])
            (source / "big").unlink()
        self.assert_prints(self.holdfast("exec", link, "x"), "1\n")

    def test_a_full_disk_gives_a_clear_error_and_leaves_nothing(self):
        full = self.root / "full"
        full.mkdir()
        (self.root / "big").write_bytes(bytes(3_000_000))
        mount = f"mount -t tmpfs -o size=1m small {full}"
        if subprocess.run(["sh", "-c", f"unshare -m {mount}"], capture_output=True).returncode:
            self.skipTest("a small file system can't be mounted here")
        program = shlex.join(self.argv([]))
        script = mount + "".join(
            f"; {program} {command} --json {self.root}/big {full}; ls -A {full}"
            for command in ("upload", "download"))
        done = subprocess.run(["unshare", "-m", "sh", "-c", script], env=self.env, text=True,
                              capture_output=True, timeout=PATIENCE)
        self.assertEqual([json.loads(line)["error_code"] for line in done.stdout.splitlines()],
                         ["disk_full"] * 2, done.stderr)

    def test_a_transfer_goes_on_over_a_link_that_is_cut_again_and_again(self):
        data = random.Random(1).randbytes(800_000)
        (self.work / "data").write_bytes(data)
        for wire in ("stream", "files"):
            flags = [self.bad_link(limit=200_000), "--wire", wire, "--session", wire]
            for words in (["upload", "data", wire], ["download", wire]):
                (self.root / "cuts").write_text("")
                done = self.holdfast(*words, *flags)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertIn("cut", (self.root / "cuts").read_text(), (wire, words))
            self.assertTrue((self.work / wire).read_bytes() == data)


class Served(FilesTest):
    def test_a_large_file_takes_little_memory_in_either_direction(self):
        with open(self.work / "big", "wb") as file:
            file.truncate(400_000_000)
        server = self.serve()
        for method, to in (("upload", None), ("download", "back")):
            self.assertEqual(server.call(method, session="s", to=to, **{"from": "big"}),
                             {"files": 1, "bytes": 400_000_000})
        self.assertEqual((self.work / "back").stat().st_size, 400_000_000)
        self.assert_peak_below(server, 100)

    def test_a_transfer_waits_its_turn_and_a_cancel_drops_it(self):
        server = self.serve()
        server.start(until_exists("go") + "open('late', 'w').write('x')")
        first, second = (server.send("download", session="s", to=to, **{"from": "late"})
                         for to in ("first", "second"))
        self.assertEqual(server.call("cancel", request=first), {"cancelled": True})
        self.assertEqual(server.response(first)["error"]["code"], -32800)
        (self.there / "go").touch()
        self.assertEqual(server.result(second), {"files": 1, "bytes": 1})
        self.assertEqual(names_in(self.work), ["second"])

    def test_a_download_that_is_ended_in_any_way_leaves_nothing(self):
        with open(self.there / "big", "wb") as file:
            file.truncate(10**9)
        server = self.serve(self.bad_link(pause=0.02))
        for end, code in [(lambda: server.call("cancel", request=request), -32800),
                          (lambda: server.call("interrupt", session="s"), -32010),
                          (lambda: server.call("close", session="s"), -32010),
                          (server.process.stdin.close, -32000)]:
            request = server.send("download", session="s", **{"from": "big"})
            self.wait_for_a_part(self.work)
            end()
            self.assertEqual(server.response(request)["error"]["code"], code)
            wait_until(lambda: not names_in(self.work), "nothing is left")

    def test_bad_params_are_named(self):
        server = self.serve()
        for params, phrase in [({}, "'from' is required"), ({"from": 7}, "'from' must be a string"),
                               ({"from": "a", "to": "\ud912"}, "'to' holds a lone surrogate"),
                               ({"from": "a\0"}, "NUL"), ({"from": "a", "overwrit": 1}, "mean")]:
            error = server.response(server.send("upload", session="s", **params))["error"]
            self.assertEqual(error["code"], -32602)
            self.assertIn(phrase, error["message"])
