"""Pulling the part of a cell's output that its log does not keep."""
import os

from operating import OperationTest, Puller, peak_memory
from wire import PATIENCE, frame, packs, wait_until

HEAD = 4_000_000
TAIL = 1_000_000
# Each block is 100,000 bytes and tells its number. The file `written` has a byte for each.
PRINT = """
import sys
with open('written', 'wb', 0) as written:
    for number in range({blocks}):
        for stream in {streams}:
            stream.write('%09d\\n' % number * 10_000)
        written.write(b'.')
        {also}
"""


def expected(blocks):
    return b"".join(b"%09d\n" % number * 10_000 for number in range(blocks))


class Pulling(OperationTest):
    def print(self, blocks, streams="[sys.stdout]", also="", then="", patience=PATIENCE):
        code = PRINT.format(blocks=blocks, streams=streams, also=also) + then
        log = self.kernel.begin(code, **({"patience": patience} if patience else {}))
        self.kernel.until(lambda: log.totals["stdout"] >= HEAD)
        return log

    def written(self):
        return os.path.getsize(self.cwd / "written")

    def pull(self, pullers, until):
        while not until():
            for puller in pullers:
                puller.pull()
            self.kernel.step()
            for puller in pullers:
                puller.collect()

    def whole(self, log, verb, puller):
        """The head, what was pulled, and the rest from the log's tail, which has to meet it."""
        tail = log.raw[verb][HEAD:]
        missing = log.totals[verb] - HEAD - len(puller.output)
        self.assertLessEqual(missing, len(tail))
        return log.raw[verb][:HEAD] + puller.output + tail[len(tail) - missing:]


class Stream(Pulling):
    blocks = 300

    def test_all_of_a_long_text_arrives_across_drops(self):
        log = self.print(self.blocks)
        puller = Puller(self.kernel, log.number, 1, HEAD)
        for mark in 100_000, 1_000_000:
            self.pull([puller], lambda: len(puller.output) > mark)
            puller.pull()
            self.kernel.ping()
            self.kernel.drop()
            self.kernel.flow_frames.clear()
        self.pull([puller], lambda: log.finished)
        self.assertTrue(self.whole(log, "stdout", puller) == expected(self.blocks))

    def test_stdout_and_stderr_are_pulled_side_by_side(self):
        log = self.print(135, "[sys.stdout, sys.stderr]", then="1 / 0")
        self.kernel.until(lambda: log.totals["stderr"] >= HEAD)
        pullers = [Puller(self.kernel, log.number, index, HEAD) for index in (1, 2)]
        self.pull(pullers, lambda: log.finished)
        self.assertTrue(self.whole(log, "stdout", pullers[0]) == expected(135))
        errors = self.whole(log, "stderr", pullers[1])
        self.assertTrue(errors.startswith(expected(135) + b"Traceback"))

    def test_what_nobody_pulled_is_in_the_log_at_the_end(self):
        log = self.print(70)
        self.assertTrue(self.kernel.finish().raw["stdout"] == expected(70), log.totals)

    def test_the_cell_waits_for_a_host_that_does_not_pull_until_it_is_an_orphan(self):
        log = self.print(2000, also="display(number)")
        wait_until(lambda: self.written() >= 120)
        for _ in range(5):
            self.kernel.ping()
        self.assertLess(self.written(), 145)
        self.kernel.send(frame("orphan", log.number))
        self.assertEqual(self.kernel.finish().status, "success")
        self.assertEqual((log.totals["stdout"], len(log.raw["stdout"])), (200_000_000, HEAD + TAIL))
        self.assertLess(peak_memory(self.kernel.supervisor()), 100 << 20)

    def test_the_cell_goes_on_when_no_host_is_heard(self):
        log = self.print(300, patience=0.5)
        wait_until(lambda: self.written() == 300)
        self.kernel.finish()
        self.assertTrue(log.raw["stdout"][HEAD:] == expected(300)[-TAIL:])

    def test_a_waiting_cell_can_be_interrupted_and_loses_nothing(self):
        log = self.print(2000)
        wait_until(lambda: self.written() >= 120)
        self.kernel.interrupt()
        self.assertEqual(self.kernel.finish().status, "interrupted")
        self.assertEqual(log.totals["stdout"], len(log.raw["stdout"]))
        self.assertTrue(expected(200).startswith(log.raw["stdout"]))
        self.assertEqual(self.kernel.run("print('next')").stdout, "next\n")

    def test_without_patience_the_middle_is_dropped(self):
        log = self.print(200, patience=None)
        puller = Puller(self.kernel, log.number, 1, HEAD)
        self.pull([puller], lambda: log.finished)
        self.assertEqual((len(log.raw["stdout"]), puller.output), (HEAD + TAIL, b""))

    def test_no_output_is_sent_ahead_of_the_log(self):
        log = self.print(2000)
        self.kernel.drop()
        log = self.kernel.log = type(log)(log.number)
        puller = Puller(self.kernel, log.number, 1, HEAD)
        self.pull([puller], lambda: puller.output)
        self.assertEqual(log.totals["stdout"], HEAD)


class Files(Stream):
    wire = "files"
    blocks = 140


class OneProcess(Pulling):
    def test_a_cell_without_a_kernel_is_pulled_in_the_same_way(self):
        kernel = self.kernel = self.prepare({"mode": "once"})
        kernel.link = kernel.open(kernel.request, packs())
        kernel.until(lambda: kernel.hello)
        log = self.print(200)
        puller = Puller(kernel, log.number, 1, HEAD)
        self.pull([puller], lambda: log.finished)
        self.assertTrue(self.whole(log, "stdout", puller) == expected(200))
