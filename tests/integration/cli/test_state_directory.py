"""A state directory that blocks, is deleted, or loses its latest writes."""

import json
import shutil

from harness import ProgramTest, SlowDisk, is_running, until_exists, wait_until


class Blocked(ProgramTest):
    def blocked_server(self, *flags):
        """A server with the sessions `stuck` and `free`, which can't reach the first's record."""
        self.disk = SlowDisk(self)
        server = self.serve(*flags)
        server.run("x = 1", session="stuck")
        (record,) = (self.state / "records").iterdir()
        server.run("x = 2", session="free")
        self.disk.block(record)
        return server

    def test_another_session_runs_and_times_out_while_one_waits_for_its_record(self):
        server = self.blocked_server("--connect-timeout", "1h")
        stuck = server.start("x", session="stuck")
        listing = server.send("sessions")
        self.disk.wait_until_met()
        self.assert_has(server.run("x", session="free"), value="2")
        self.assert_has(server.run(until_exists("never"), session="free", timeout=0.2),
                        status="timeout")
        self.assert_has(server.run("3", session="new"), value="3")
        self.assert_has(server.call("close", session="free"), closed=1)
        self.assertEqual(server.unclaimed, [])
        self.disk.release()
        self.assert_has(server.result(stuck), value="1")
        self.assertIn("stuck", [entry["session"] for entry in server.result(listing)["sessions"]])

    def test_a_close_that_waits_for_a_record_holds_up_no_other_close(self):
        self.blocked_server()
        server = self.serve("--connect-timeout", "1h")
        stuck = server.send("close", session="stuck")
        self.disk.wait_until_met()
        self.assert_has(server.call("close", session="free"), closed=1)
        self.disk.release()
        self.assert_has(server.result(stuck), closed=1)

    def test_calls_that_wait_for_it_end_and_the_kernel_is_kept(self):
        server = self.blocked_server("--connect-timeout", "4")
        stuck, listing = server.start("x = 0", session="stuck"), server.send("sessions")
        self.assert_has(server.result(stuck), error_code="start_failed", ran="no")
        self.assert_has(server.response(listing)["error"], code=-32603,
                        message="the state directory did not answer in time")
        self.disk.release()
        self.assert_has(server.run("x", session="stuck"), value="1")

    def test_a_listing_is_answered_although_stdin_has_ended(self):
        self.exec_json("1")
        done = self.holdfast("serve", stdin=b'{"jsonrpc":"2.0","id":1,"method":"sessions"}\n')
        self.assertEqual(len(json.loads(done.stdout)["result"]["sessions"]), 1)


class Damaged(ProgramTest):
    def test_deleted_under_a_live_host_it_is_written_again_with_the_same_kernel(self):
        server = self.serve()
        server.run("x = 1")
        self.state.rename(self.root / "deleted")
        shutil.rmtree(self.root / "deleted", ignore_errors=True)
        result = server.run("x")
        self.assert_has(result, value="1")
        self.assert_has(result["kernel"], reused=True, state_lost=False)
        self.assert_has(self.exec_json("x", "--session", "s"), value="1")

    def test_a_record_that_is_one_cell_behind_never_gives_that_cells_result(self):
        for wire in ("stream", "files"):
            with self.subTest(wire):
                flags = ("--wire", wire, "--session", wire)
                pid = int(self.exec_json("import os; os.getppid()", *flags)["value"])
                (record,) = (self.state / "records").iterdir()
                earlier = record.read_bytes()
                server = self.serve("--wire", wire, "--idle-timeout", "0.2")
                self.assert_has(server.run("print('old')", session=wire), output="old\n")
                server.process.stdin.close()
                server.process.wait()
                record.write_bytes(earlier)
                wait_until(lambda: not is_running(pid), "the kernel has idled out")
                result = self.exec_json("print('new')", *flags)
                self.assert_has(result, status="success", output="new\n")
                self.assert_has(result["kernel"], reused=False, state_lost=True, cause="idle")
                self.holdfast("close", "--session", wire)
