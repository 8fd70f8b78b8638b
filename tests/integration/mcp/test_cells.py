"""What becomes of cells, as `--structured` shows it: losses, long cells and cancellation."""

import json
import os
import signal

from harness import SlowDisk, is_running, until_exists, wait_until
from mcp_harness import LONG_CELL, PICTURES, McpTest, text_of

STUBBORN_CELL = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n" + LONG_CELL


class Results(McpTest):
    flags = ("--structured",)

    def test_the_text_holds_output_value_and_traceback(self):
        model = self.mcp()
        self.assertEqual(text_of(model.execute("x = 41; print('hi'); x + 1")), "hi\n42")
        self.assertIn("no output", text_of(model.execute("pass")))
        answer = model.execute("1 / 0")
        self.assert_result(answer, failed=True, error_code="exception")
        self.assertEqual(text_of(answer).count("ZeroDivisionError"), 1)
        self.assertEqual(model.value("'x' in globals()", reset=True), "False")

    def test_a_timeout_keeps_the_state(self):
        model = self.mcp()
        model.execute("x = 41")
        self.assert_result(model.execute(until_exists("go"), timeout="300ms"), True,
                           status="timeout")
        self.assertEqual(model.value("x"), "41")

    def test_a_loss_opens_the_text_and_is_told_again_if_that_answer_was_cancelled(self):
        model = self.mcp()
        pid = int(model.value("import os; os.getpid()"))
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the kernel has gone")
        self.assertRegex(text_of(model.execute("1")), r"^\[STATE LOST.*variables")
        model.cancel(model.last_id)
        self.assertIn("STATE LOST", text_of(model.execute("1")))
        self.assertEqual(text_of(model.execute("1")), "1")

    def test_a_loss_whose_answer_was_cancelled_is_told_by_the_next_server(self):
        model = self.mcp("--session", "s")
        self.assertIn("STATE LOST", text_of(model.execute("import os; os._exit(3)")))
        model.cancel(model.last_id)
        self.assertEqual(model.leave(), 0)
        model = self.mcp("--session", "s")
        self.assertRegex(text_of(model.execute("1")), r"^\[STATE LOST.*variables")
        self.assertEqual(text_of(model.execute("1")), "1")

    def test_a_wait_that_tells_a_cancelled_loss_again_is_the_last_to_tell_it(self):
        model = self.mcp("--checkpoint", "off")
        model.execute("import os; os._exit(3)")
        model.cancel(model.last_id)
        self.assertEqual(text_of(model.use("wait_for_cell")).count("STATE LOST"), 1)
        self.assertEqual(text_of(model.execute("1")), "1")

    def test_a_state_directory_that_blocks_holds_up_no_other_session(self):
        disk = SlowDisk(self)
        self.exec_json("x = 1", "--session", "stuck")
        disk.block(next((self.state / "records").iterdir()))
        disk.block(self.state / "displays")
        model = self.mcp("--connect-timeout", "1h")
        stuck = model.begin("execute_code", code="x", session="stuck")
        disk.wait_until_met()
        self.assertEqual(model.value("2"), "2")
        plots = model.execute(PICTURES + "for _ in range(8): display(Picture(10**6))")
        self.assertIn("may not have been saved", text_of(plots))
        disk.release()
        self.assertEqual(text_of(model.settle(model.result(stuck), session="stuck")), "1")

    def test_an_unreachable_backend_is_named_and_the_code_did_not_run(self):
        answer = self.mcp("--backend", "cmd:/no/such/program").execute("1")
        self.assert_result(answer, failed=True, ran="no")
        self.assertRegex(text_of(answer), "/no/such/program.*did not run")

    def test_a_reply_with_a_raised_limit_stays_under_ten_mebibytes(self):
        model = self.mcp("--max-output-bytes", "5000000")
        model.begin("execute_code", code=PICTURES + "for _ in range(11): display(Picture(10**6))\n"
                    "print('\"\\n' * 2000000); '\\\\' * 3000000")
        line = model.reader.line()
        self.assertLess(len(line.encode()), 10 << 20)
        answer = json.loads(line)["result"]
        shown = [block for block in answer["content"] if block["type"] == "image"]
        saved = list((self.state / "displays").glob("*.png"))
        self.assertTrue(shown and saved)
        self.assertEqual(len(shown) + len(saved), 11)
        self.assertIn(str(saved[0]), text_of(answer))
        result = answer["structuredContent"]
        self.assertEqual(len(result.get("displays", [])) + result["displays_omitted"], 11)
        self.assertTrue(result["stdout_truncated"])


class LongCells(McpTest):
    flags = ("--structured",)

    def running_model(self, code=LONG_CELL, flags=()):
        model = self.mcp("--wait", "0.2", *flags)
        answer = model.use("execute_code", code=code)
        while "begun" not in text_of(answer):
            answer = model.use("wait_for_cell")
        self.assert_result(answer, status="running", output="begun\n")
        self.assertRegex(text_of(answer), "still running.*wait_for_cell.*interrupt_cell")
        return model

    def test_waiting_continues_a_running_cell(self):
        model = self.running_model()
        (self.work / "go").touch()
        self.assertEqual(text_of(model.settle(model.use("wait_for_cell"))), "begun\n'ended'")
        self.assertEqual(text_of(model.execute("x")), "41")

    def test_interrupting_gives_the_result_and_keeps_the_state(self):
        model = self.running_model()
        self.assert_result(model.use("interrupt_cell"), status="interrupted")
        self.assertEqual(model.value("x"), "41")

    def test_a_cell_that_goes_on_is_reported_and_keeps_its_state(self):
        model = self.running_model(STUBBORN_CELL)
        answer = model.use("interrupt_cell")
        self.assert_result(answer, status="running")
        self.assertRegex(text_of(answer), "asked to stop and is still running.*force.*kills")
        (self.work / "go").touch()
        model.settle(model.use("wait_for_cell"))
        self.assertEqual(model.value("x"), "41")

    def test_a_cell_that_another_process_runs_can_be_interrupted(self):
        self.spawn("exec", "--session", "s", LONG_CELL)
        self.wait_until_begun()
        model = self.mcp("--session", "s")
        answer = model.use("interrupt_cell")
        self.assertNotIn("nothing was interrupted", text_of(answer))
        self.assert_has(model.settle(answer)["structuredContent"], status="interrupted")
        self.assertEqual(model.value("x"), "41")

    def test_force_kills_a_cell_that_goes_on(self):
        model = self.running_model(STUBBORN_CELL)
        answer = model.settle(model.use("interrupt_cell", force=True))
        self.assert_result(answer, status="interrupted")
        self.assert_has(answer["structuredContent"]["kernel"], state_lost=True, cause="interrupt")
        self.assertEqual(model.value("'x' in globals()"), "False")

    def test_a_reset_gives_a_new_kernel_while_a_cell_is_stuck(self):
        model = self.running_model(STUBBORN_CELL)
        self.assertEqual(model.value("'x' in globals()", reset=True), "False")

    def test_a_reset_lets_a_cell_that_stops_when_asked_flush_its_files(self):
        model = self.running_model("log = open('log', 'w'); log.write('kept')\n" + LONG_CELL)
        self.assertEqual(model.value("'x' in globals()", reset=True), "False")
        wait_until(lambda: (self.work / "log").read_text() == "kept", "the file is flushed")

    def test_a_reset_passes_a_stuck_cell_whose_call_is_open_or_was_cancelled(self):
        for cancelled in (False, True):
            with self.subTest(cancelled=cancelled):
                (self.work / "begun").unlink(missing_ok=True)
                model = self.mcp("--wait", "1h")
                stuck = model.begin("execute_code", code=STUBBORN_CELL)
                self.wait_until_begun()
                if cancelled:
                    model.cancel(stuck)
                else:
                    self.assert_result(model.use("interrupt_cell"), status="running")
                self.assertEqual(model.value("'x' in globals()", reset=True), "False")

    def test_code_sent_behind_a_cancelled_cell_that_goes_on_is_turned_away(self):
        model = self.mcp("--wait", "2")
        stuck = model.begin("execute_code", code=STUBBORN_CELL)
        self.wait_until_begun()
        model.cancel(stuck)
        answer = model.use("execute_code", code="x = 0")
        self.assert_result(answer, failed=True, error_code="busy", ran="no")
        self.assertIn("force", text_of(answer))

    def test_leaving_closes_a_private_session_whose_cell_is_stuck(self):
        model = self.running_model(STUBBORN_CELL)
        self.assertEqual((model.leave(), self.session_names()), (0, []))

    def test_with_no_cell_waiting_and_interrupting_say_so(self):
        model = self.mcp()
        self.assert_result(model.use("wait_for_cell"), failed=True, error_code="no_cell")
        self.assertIn("nothing was interrupted", text_of(model.use("interrupt_cell")))

    def test_code_sent_behind_an_earlier_servers_cell_is_turned_away_too(self):
        self.running_model(flags=("--session", "s")).leave()
        model = self.mcp("--wait", "0.2", "--session", "s")
        answer = model.use("execute_code", code="x = 0")
        self.assert_result(answer, failed=True, error_code="busy", ran="no")
        (self.work / "go").touch()
        self.assert_result(model.settle(model.use("wait_for_cell")), value="'ended'")
        self.assertEqual(model.value("x"), "41")

    def test_code_sent_behind_a_running_cell_is_turned_away_and_never_runs(self):
        model = self.running_model()
        answer = model.use("execute_code", code="x = 0")
        self.assert_result(answer, failed=True, error_code="busy", ran="no")
        self.assertRegex(text_of(answer), "did not run.*wait_for_cell")
        (self.work / "go").touch()
        self.assert_result(model.settle(model.use("wait_for_cell")), value="'ended'")
        self.assertEqual(model.value("x"), "41")

    def test_a_result_and_a_loss_that_nobody_waited_for_come_with_the_next_cell(self):
        model = self.running_model(LONG_CELL + "\nos._exit(7)")
        (self.work / "go").touch()
        while "did not run" in text_of(answer := model.use("execute_code", code="1")):
            pass
        self.assertRegex(text_of(answer), r"(?s)previous cell.*begun.*exit code 7.*this call")
        # The loss comes with the first answer in which the new cell is known to have started.
        while answer["structuredContent"]["ran"] != "yes":
            answer = model.use("wait_for_cell")
        self.assertRegex(text_of(answer), r"^\[STATE LOST")
        self.assertTrue(answer["structuredContent"]["kernel"]["state_lost"])

    def test_calls_sent_together_run_in_order(self):
        model = self.mcp()
        calls = [model.begin("execute_code", code=code) for code in ("x = 1; x", "x += 1; x", "-x")]
        self.assertEqual([text_of(model.result(call)) for call in calls], ["1", "2", "-2"])

    def test_cancelling_interrupts_the_cell_drops_a_queued_one_and_answers_neither(self):
        model = self.mcp()
        running = model.begin("execute_code", code=LONG_CELL)
        queued = model.begin("execute_code", code="x = 0")
        self.wait_until_begun()
        model.cancel(queued)
        model.cancel(running)
        self.assertEqual(model.value("x"), "41")
        self.assertEqual(model.unclaimed, [])

    def test_a_loss_that_cancelling_caused_rides_on_the_next_result(self):
        model = self.mcp("--interrupt-grace", "0.2")
        running = model.begin("execute_code", code=STUBBORN_CELL)
        self.wait_until_begun()
        model.cancel(running)
        self.assertRegex(text_of(model.execute("1")), r"^\[STATE LOST.*interrupted cell")

    def test_cancelling_a_wait_ends_only_the_wait(self):
        model = self.mcp()
        running = model.begin("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        model.cancel(model.begin("wait_for_cell"))
        model.call("ping")
        (self.work / "go").touch()
        self.assert_result(model.result(running), value="'ended'")
        model.call("ping")
        self.assertEqual(model.unclaimed, [])
