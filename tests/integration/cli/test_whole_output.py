"""`exec` passes on all of a cell's output. Every secret here is made up."""

import hashlib
import os
import pty
import random
import signal

from harness import PATIENCE, ProgramTest, Server, until_exists, wait_until

TOKEN = "ghp_" + "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i"
ROWS = "for i in range({count}): print(i, 'row', 'x ' * 45, file={file})"


def rows(count):
    return "".join(f"{i} row {'x ' * 45}\n" for i in range(count))


def digest(text):
    return len(text), hashlib.sha256(text.encode() if isinstance(text, str) else text).hexdigest()


class WholeOutput(ProgramTest):
    def test_long_output_arrives_whole_on_both_streams_and_both_wires(self):
        for wire, count in (("stream", 300_000), ("files", 70_000)):
            code = "\n".join(["import sys", ROWS.format(count=count, file="sys.stdout"),
                              ROWS.format(count=60_000, file="sys.stderr")])
            done = self.holdfast("exec", "--wire", wire, "--session", wire, code)
            self.assertEqual((done.returncode, digest(done.stdout), digest(done.stderr)),
                             (0, digest(rows(count)), digest(rows(60_000))), done.stderr[-300:])

    def test_a_slow_reader_holds_the_cell_back_and_memory_stays_flat(self):
        process = self.spawn("exec", "--raw", "import sys\nfor _ in range(400): "
                             "sys.stdout.buffer.write(bytes(10**6))\nopen('done', 'w').close()")
        for _ in range(300):
            self.assertEqual(len(process.stdout.read(10**6)), 10**6)
        self.assertFalse((self.work / "done").exists())
        self.assert_peak_below(Server(process), 100)
        self.assertEqual((len(process.stdout.read()), process.wait(PATIENCE)), (10**8, 0))

    def test_raw_gives_stdout_the_cells_bytes_and_not_its_value(self):
        data = random.Random(1).randbytes(7_000_000) + f"\x1b[31m {TOKEN}".encode()
        (self.work / "data").write_bytes(data)
        process = self.spawn("exec", "--raw", f"import sys; print({TOKEN!r}, file=sys.stderr)\n"
                             "sys.stdout.buffer.write(open('data', 'rb').read())")
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, digest(out)), (0, digest(data)))
        self.assertNotIn(TOKEN[8:].encode(), err)
        self.assertEqual(err.splitlines()[1:], [b"%d" % len(data)])
        self.assert_refused(self.holdfast("exec", "--raw", "--json", "1"), "not both")

    def test_a_change_to_redirected_output_is_told(self):
        for written, phrase in [(TOKEN.encode(), "1 secret was masked"), (b"\xff", "repaired"),
                                (b"\x1b[1mbold", "escapes")]:
            done = self.holdfast("exec", f"import os; _ = os.write(1, {written!r})")
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stderr, f"^holdfast: .*{phrase}.*--raw.*\n$")
        self.assertEqual(self.holdfast("exec", "print('pl\u00e4in\\r\\t')").stderr, "")

    def test_a_change_to_a_redirected_value_is_told(self):
        for code, phrase in [("'x' * 100_000", "cut"), (repr(TOKEN), "masked")]:
            done = self.holdfast("exec", code)
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stderr, f"^holdfast: .*final value was {phrase}.*\n$")
        self.assertEqual(self.holdfast("exec", "'x' * 40_000").stderr, "")

    def test_a_change_on_a_terminal_is_not(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.assertEqual(self.holdfast("exec", f"print({TOKEN!r})", stdout=terminal).stderr, "")
        self.assertIn(b"REDACTED", os.read(screen, 1000))

    def test_output_that_was_omitted_is_told_and_fails_the_command(self):
        process = self.spawn("exec", "print('up', flush=True)\n" + until_exists("go")
                             + ROWS.format(count=80_000, file=None) + "\nopen('done', 'w').close()")
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.wait(PATIENCE)
        (self.work / "go").touch()
        wait_until((self.work / "done").exists, "the cell has printed all")
        done = self.holdfast("wait")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"stdout is not complete: \d+ bytes of it were omitted")
