"""An operation's frames: flow control, drops, late commands, and its place among cells."""
import json
import os
import signal

from operating import Operation, OperationTest, archive, entries_of, file, noise, peak_memory
from sandbox import Sandboxed
from wire import LATER_PACK, PACKS, frame, is_running, packs, pieces, raw_frame, wait_until

WAIT_FOR_FILE = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.005)"


class Stream(OperationTest):
    def greeting(self):
        self.kernel.drop()
        self.kernel.ping()
        return self.kernel.hello

    def test_hello_lists_the_capability_and_the_highest_serial(self):
        hello = self.kernel.hello
        self.assertIn("operate", hello["capabilities"])
        self.assertNotIn(LATER_PACK, hello["capabilities"])
        self.assertEqual(hello["operations"], 0)
        self.set("x", b"1", terms={"serial": 7})
        hello = self.greeting()
        self.assertEqual((hello["operations"], hello["fence"], hello["started"]), (7, 0, 0))
        self.assertIn(LATER_PACK, hello["capabilities"])

    def test_it_leaves_the_count_the_log_and_the_background_output_alone(self):
        kernel = self.kernel
        first = kernel.run("import subprocess; print('one')\np = subprocess.Popen("
                           "'until test -e go; do sleep 0.01; done; echo late; rm go', shell=True)")
        (self.cwd / "go").touch()
        wait_until(lambda: not (self.cwd / "go").exists())
        self.set("x", b"5")
        kernel.drop()
        kernel.log = type(first)(first.number)
        self.assertEqual(kernel.finish().stdout, "one\n")
        log = kernel.run("x")
        self.assertEqual((log.count, log.value, log.background), (2, "5", "late\n"))

    def test_a_pull_may_come_before_the_packs_and_the_request(self):
        # The compiled program brings `flow` along, and this one does not.
        kernel = self.prepare()
        kernel.wire = "files"
        kernel.spawn().wire = self.wire
        operation = Operation(kernel, "variables")
        operation.pull()
        operation.begin()
        while not operation.outcome:
            if self.wire == "files":
                operation.pull()
            kernel.step()
            operation.collect()
        self.assertEqual(json.loads(operation.output), {"variables": [], "omitted": 0})
        self.assertEqual(kernel.unsupported, [])

    def test_the_pieces_of_a_request_add_up_across_commands(self):
        self.value("x = 3")
        self.kernel.send(packs(LATER_PACK))
        operation = Operation(self.kernel, "get", {"name": "x"})
        for piece in pieces("operate", operation.terms, 0, operation.index, 60):
            self.kernel.send(piece * 2)
            self.kernel.ping()
            self.kernel.drop()
        self.assertEqual(self.output_of(operation), b"3")

    def test_a_repeated_request_is_ignored_also_after_a_cell(self):
        operation = self.operate("set", {"name": "x"}, b"1")
        self.value("x += 1")
        self.kernel.send(operation.request() + operation.piece(0, b"1") + operation.piece(1, b""))
        self.assertEqual(self.value("x"), "2")
        self.assertEqual(self.kernel.flow_frames, [])

    def test_a_late_request_is_declined(self):
        self.set("x", b"1", terms={"serial": 5})
        self.value("pass")
        for terms in {"serial": 5}, {"serial": 6, "after": 0}:
            late = self.operate("set", {"name": "x"}, b"2", terms=terms)
            self.assertEqual([late.outcome[key] for key in ("error_code", "operations", "fence")],
                             ["declined", 5, 1])
        self.assertEqual(self.get("x", terms={"serial": 6}), 1)

    def test_abandoning_an_unknown_id_fences_it_off_even_without_packs(self):
        for _ in "before the packs", "after them":
            operation = Operation(self.kernel, "set", {"name": "x"}, b"1").abandon()
            self.kernel.until(lambda: self.kernel.flow_frames, wait=3600)
            operation.collect()
            self.assertEqual(operation.code, "interrupted")
            operation.outcome = None
            self.assert_fails(operation.begin(), "declined")
        self.assert_fails(self.begin("get", {"name": "x"}), "not_found")

    def test_a_request_that_makes_no_sense_gets_an_error(self):
        self.assert_fails(self.begin("juggle"), "bad_data", "juggle")
        self.assert_fails(self.begin("get", terms={"serial": "next"}), "bad_data")
        self.assert_fails(self.begin("get", terms={"patience": []}), "bad_data")
        self.assert_fails(self.begin("download"), "bad_name")
        self.assertEqual(self.value("1"), "1")

    def test_a_request_without_its_pack_gets_an_error(self):
        self.kernel.send(packs(*PACKS))
        operation = Operation(self.kernel, "variables")
        self.kernel.send(operation.request())
        self.assert_fails(operation, "bad_data", "has not reached")

    def test_holes_and_repeats_in_the_input_are_ignored(self):
        operation = self.begin("set", {"name": "x"})
        for offset, data in ((0, b"[1,"), (5, b"9]"), (9, b""), (0, b"[7"), (1, b""), (2, b",2,"),
                             (5, b"3]"), (7, b""), (7, b"junk")):
            self.kernel.send(operation.piece(offset, data))
        self.output_of(operation)
        self.assertEqual((operation.taken, self.get("x")), (7, [1, 2, 3]))

    def test_both_directions_resume_after_drops(self):
        content = noise(1_500_000)
        for raw in False, True:
            for kind, arguments, data in (("upload", {"overwrite": True}, archive(file(content))),
                                          ("download", {"from": "source"}, None)):
                operation = self.begin(kind, arguments, data, window=200_000, raw=raw)
                for mark in range(100_000, 1_300_000, 300_000):
                    operation.until(lambda: max(operation.taken or 0, len(operation.output)) > mark)
                    self.cut(operation)
                self.output_of(operation)
            self.assertEqual(entries_of(operation.output)[1].content, content)

    def cut(self, operation):
        """Drops the link in the middle of a frame, and loses what was on its way back."""
        operation.pull()
        operation.give()
        self.kernel.send(operation.piece(operation.sent, bytes(1000))[:500])
        if self.wire == "files":
            self.kernel.attach()
            self.kernel.link.rest()
        self.kernel.drop()

    def test_the_end_is_kept_for_a_later_link_until_a_cell_starts(self):
        self.value("x = 'kept'")
        operation = self.operate("get", {"name": "x"})
        self.kernel.drop()
        operation.outcome = operation.taken = None
        self.assertEqual((self.output_of(operation), operation.taken), (b'"kept"', 0))
        self.value("pass")
        self.kernel.drop()
        operation.pull()
        self.kernel.ping()
        self.assertEqual(self.kernel.flow_frames, [])

    def test_output_stays_within_the_window_and_comes_in_quarters(self):
        self.value("x = 'a' * 300_000")
        for window, largest in (1000, 1000), (8000, 3072), (40_000, 10_000):
            operation = self.begin("get", {"name": "x"}, window=window)
            operation.until(lambda: len(operation.output) >= 2 * window)
            self.assertEqual(max(operation.sizes),
                             min(largest, 3072) if self.wire == "files" else largest)
            self.assert_fails(operation.abandon(), "interrupted")

    def test_a_host_that_takes_nothing_makes_the_worker_wait(self):
        with open(self.cwd / "large", "wb") as large:
            large.truncate(1 << 30)
        self.set("x", b"1")
        pids = self.kernel.hello["pid"], self.kernel.supervisor()
        before = list(map(peak_memory, pids))
        operation = self.begin("download", {"from": "large"}, window=0)
        operation.until(lambda: operation.taken == 0)
        wait_until(lambda: peak_memory(pids[1]) > before[1] + (6 << 20))
        for _ in range(3):
            self.kernel.ping()
        for pid, peak in zip(pids, before):
            self.assertLess(peak_memory(pid), peak + (20 << 20))
        self.assert_fails(operation.abandon(), "interrupted")
        self.assertEqual(self.value("x"), "1")

    def test_it_waits_while_a_cell_runs(self):
        self.kernel.begin(WAIT_FOR_FILE + "\nx = 'after'")
        operation = self.begin("get", {"name": "x"})
        operation.pull()
        self.kernel.ping()
        self.assertEqual(self.kernel.flow_frames, [])
        (self.cwd / "go").touch()
        self.assertEqual(self.output_of(operation), b'"after"')

    def test_abandoning_one_that_waits_does_not_disturb_the_cell(self):
        self.kernel.begin(WAIT_FOR_FILE)
        self.assert_fails(self.begin("set", {"name": "x"}, b"1").abandon(), "interrupted")
        (self.cwd / "go").touch()
        self.assertEqual(self.kernel.finish().status, "success")
        self.assertEqual(self.value("'x' in dir()"), "False")

    def test_a_later_cell_or_operation_abandons_it(self):
        for later in lambda: self.value("pass"), lambda: self.set("x", b"1"):
            operation = self.begin_upload(file(bytes(100_000))).pause_at(50_000)
            later()
            self.assertEqual(self.tree(), {})
            if self.wire == "stream":
                self.assert_fails(operation, "interrupted")

    def test_an_abandon_at_any_moment_never_reaches_the_next_cell(self):
        self.value("import time; x = list(range(20_000))")
        for _ in range(40 if self.wire == "stream" else 5):
            operation = self.begin("get", {"name": "x"})
            operation.until(lambda: operation.taken == 0).abandon()
            self.value("time.sleep(0.002)")
            self.kernel.flow_frames.clear()

    def test_a_change_that_was_made_is_reported_although_it_is_abandoned(self):
        operation = self.begin_upload(file(b"whole"))
        operation.give()
        self.kernel.ping()
        wait_until(lambda: os.listdir(self.cwd) == ["source"])
        self.assertEqual(json.loads(self.output_of(operation.abandon())),
                         {"path": str(self.cwd / "source")})

    def test_the_kernel_abandons_it_when_no_host_is_heard(self):
        operation = self.begin_upload(file(bytes(100_000)), terms={"patience": 2}).pause_at(50_000)
        wait_until(lambda: os.listdir(self.cwd))
        wait_until(lambda: not os.listdir(self.cwd))
        self.assert_fails(operation, "interrupted")

    def test_the_pings_of_a_resting_host_do_not_keep_it(self):
        operation = self.begin_upload(file(bytes(100_000)), terms={"patience": 1}).pause_at(50_000)
        wait_until(lambda: os.listdir(self.cwd))

        def is_abandoned():
            self.kernel.send(frame("ping", 0, 0, 1))
            return not os.listdir(self.cwd)

        wait_until(is_abandoned)
        self.assert_fails(operation, "interrupted")

    def test_the_kernel_is_not_idle_meanwhile_and_is_afterwards(self):
        operation = self.begin("set", {"name": "x"}, b"[1]", terms={"idle_timeout": 0.01})
        operation.pause_at(1)
        for _ in range(3):
            self.kernel.ping()
        self.output_of(operation.resume())
        wait_until(lambda: not is_running(self.kernel.hello["pid"]))
        self.kernel.drop()
        self.assertEqual([self.kernel.death()[key] for key in ("cause", "started")], ["idle", 0])

    def test_a_death_gives_gone_and_leaves_no_staging(self):
        for number, used in (signal.SIGKILL, False), (signal.SIGTERM, True):
            kernel = self.spawn()
            if used:
                self.value("pass", kernel)
            operation = self.begin_upload(file(bytes(100_000)), kernel=kernel).pause_at(50_000)
            wait_until(lambda: os.listdir(self.cwd))
            os.kill(kernel.hello["pid"], number)
            self.assertEqual(kernel.death()["cause"], "signal")
            wait_until(lambda: not os.listdir(self.cwd))
            operation.collect()
            self.assertIsNone(operation.outcome)

    def test_dispose_ends_it_and_leaves_no_staging(self):
        self.value("pass")
        self.begin_upload(file(bytes(100_000))).pause_at(50_000)
        wait_until(lambda: os.listdir(self.cwd))
        self.kernel.dispose()
        wait_until(lambda: not os.listdir(self.cwd))

    def test_it_takes_a_directory_and_variables_as_a_cell_does(self):
        (self.cwd / "inner").mkdir()
        self.output_of(self.begin_upload(file(b"1"), terms={"cwd": "inner", "env": {"A": "b"}}))
        self.assertEqual(self.tree(), {"inner": None, "inner/source": b"1"})
        self.assertEqual(self.value("import os; os.environ['A']"), "'b'")
        self.assert_fails(self.begin("variables", terms={"cwd": "absent"}), "io_error", "absent")

    def test_it_works_after_a_cell_has_broken_what_it_can(self):
        self.value("import os, signal, _socket, sys; x = [[[1]]]; _socket.setdefaulttimeout(0)\n"
                   "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
                   "sys.setrecursionlimit(50); os.closerange(3, 1000)")
        (self.cwd / "re.py").write_text("raise RuntimeError")
        (self.cwd / "keyword.py").write_text("raise RuntimeError")
        self.assertEqual(self.get("x"), [[[1]]])
        self.assertEqual(self.answer("complete", {"code": "x.app"})["matches"], ["append"])
        self.assert_fails(self.begin("set", {"name": "y"}, b"12").pause_at(1).abandon(),
                          "interrupted")
        self.assertEqual(self.value("sys.getrecursionlimit(), 'y' in dir()"), "(100, False)")

    def test_it_leaves_no_descriptor_behind(self):
        def counts():
            self.value("pass")
            self.kernel.ping()
            return len(os.listdir(f"/proc/{self.kernel.hello['pid']}/fd"))

        self.value("class A:\n def __repr__(self): return 'a'\na = A()")
        before = counts()
        self.output_of(self.begin_upload(file(b"1")))
        self.assert_fails(self.begin_upload(file(bytes(9000)), to="b").pause_at(5000).abandon(),
                          "interrupted")
        self.answer("variables")
        self.assertEqual(counts(), before)

    def test_it_works_while_the_event_loop_runs_between_cells(self):
        self.value("import asyncio; ticks = 0\nasync def tick():\n global ticks\n while True:\n"
                   "  ticks += 1; await asyncio.sleep(0.001)\ntask = asyncio.create_task(tick())")
        first = self.get("ticks")
        self.assert_fails(self.begin_upload(file(bytes(9000))).pause_at(5000).abandon(),
                          "interrupted")
        self.answer("variables")
        wait_until(lambda: self.get("ticks") > first)
        self.assertEqual(self.value("task.done()"), "False")

    def test_one_that_a_stuck_task_holds_up_can_be_abandoned(self):
        self.value("import asyncio, os, time\nasync def stuck():\n open('stuck', 'w').close()\n"
                   " while not os.path.exists('go'): time.sleep(0.005)\n return 'done'\n"
                   "task = asyncio.create_task(stuck())")
        wait_until((self.cwd / "stuck").exists)
        operation = self.begin("set", {"name": "x"}, b"1")
        operation.give()
        self.kernel.ping()
        self.assert_fails(operation.abandon(), "interrupted")
        (self.cwd / "go").touch()
        self.assertEqual(self.value("task.result(), 'x' in dir()"), "('done', False)")


class Files(Stream):
    wire = "files"

    def test_a_command_returns_for_more_input_without_waiting(self):
        operation = self.begin("set", {"name": "x"}, b"[1]")
        operation.hold_at = 2
        for _ in range(3):
            operation.pull()
            operation.give()
            self.kernel.step(wait=3600)
            operation.collect()
        self.assertEqual(operation.taken, 2)

    def test_a_reply_holds_no_more_than_it_may_however_wide_the_window(self):
        self.value("x = 'a' * 1_000_000")
        self.assertEqual(len(self.get("x", window=8 << 20)), 1_000_000)


class WithoutSockets(Sandboxed, Files):
    # The cells use asyncio, which needs `socketpair`.
    refused = ("socket",)


class Raw(OperationTest):
    def test_output_is_raw_only_if_the_pull_says_so(self):
        self.value("x = 'a' * 2_000_000")
        plain = self.operate("get", {"name": "x"}, raw=False, window=8 << 20)
        self.assertEqual((self.kernel.link.raw_frames, max(plain.sizes)), (0, 48 * 1024))
        raw = self.operate("get", {"name": "x"}, window=8 << 20)
        self.assertEqual((self.kernel.link.raw_frames, raw.output), (len(raw.sizes), plain.output))

    def test_a_raw_frame_may_arrive_a_byte_at_a_time_and_after_noise(self):
        operation = self.begin("set", {"name": "x"})
        self.kernel.ping()
        data = b"banner *1\nnoise" + operation.piece(0, b'"a"\n') + operation.piece(4, b"")
        for at in range(len(data)):
            self.kernel.send(data[at:at + 1])
            os.sched_yield()
        self.output_of(operation)
        self.assertEqual(self.get("x"), "a")

    def test_a_damaged_raw_frame_drops_the_link_and_gives_no_input(self):
        operation = self.begin("set", {"name": "x"}, b"12")
        operation.pause_at(0)
        good = operation.piece(0, b"99")
        for damaged in (good[:-1] + b"8", good.replace(b"*2", b"*x"), good.replace(b"*2", b"*-2"),
                        raw_frame("input", 0, operation.index, 0, bytes(256 * 1024 + 1)),
                        raw_frame("ping", 0, 1, 0, b"")):
            self.kernel.ping()
            self.kernel.send(damaged + frame("ping", 0, 77))
            self.assertEqual(self.kernel.link.rest(), [])
            self.kernel.drop()
        self.output_of(operation.resume())
        self.assertEqual(self.get("x"), 12)

    def test_memory_stays_flat_in_both_directions(self):
        self.set("x", b"1")
        pids = self.kernel.hello["pid"], self.kernel.supervisor()
        before = list(map(peak_memory, pids))
        content = noise(1 << 20) * 96
        self.output_of(self.begin_upload(file(content), window=8 << 20))
        output = self.output_of(self.begin("download", {"from": "source"}, window=8 << 20))
        self.assertTrue(entries_of(output)[1].content == content)
        for pid, peak in zip(pids, before):
            self.assertLess(peak_memory(pid), peak + (32 << 20))
