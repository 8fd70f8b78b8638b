import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

from fixture import HOLD, PATIENCE, PROGRAM, HostTest, holdfast, wait_until

STUBBORN = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); x = 1\n" + HOLD


class Stop(Exception):
    pass


class Sessions(HostTest):
    def test_variables_last_until_a_reset_and_a_failed_cell_raises_nothing(self):
        session = self.session()
        self.assertEqual(session.execute("x = 41; print('é😀')").output, "é😀\n")
        failed = session.execute("1 / 0")
        self.assertEqual((failed.ok, failed.error_code), (False, "exception"))
        self.assert_kept(session.execute("x + 1"), "42")
        fresh = session.execute("'x' in globals()", reset=True)
        self.assertEqual((fresh.value, fresh.raw["kernel"]["state_reset"]), ("False", True))

    def test_a_new_session_runs_where_the_program_stands_and_not_where_its_server_started(self):
        self.config.write_text(self.config.read_text().replace("\ncwd =", "\n# cwd ="))
        self.host = self.new_host()
        self.addCleanup(os.chdir, os.getcwd())
        for name in ("a", "b"):
            (self.root / name).mkdir()
            os.chdir(self.root / name)
            for session in (self.session(), self.session("named", cwd=".")):
                self.assertEqual(session.execute("import os; os.getcwd()").value, repr(os.getcwd()))

    def test_leaving_the_block_closes_the_session_and_its_children_only(self):
        self.session("other").execute("1")
        with holdfast.Session(host=self.host) as parent:
            parent.execute("x = 1")
            self.assertEqual(parent.child("a").execute("x").error_code, "exception")
            with parent.child() as child:
                child.execute("x = 2")
            self.assert_kept(parent.execute("x"), "1")
            self.assertEqual(len(self.host.sessions()), 3)
        self.assertEqual([entry["session"] for entry in self.host.sessions()], ["other"])

    def test_output_reaches_the_calling_thread_while_the_cell_runs(self):
        seen = {"stdout": "", "stderr": ""}

        def on_output(stream, text):
            self.assertIs(threading.current_thread(), threading.main_thread())
            seen[stream] += text
            self.release()

        self.session().execute(HOLD + "os.write(2, b'late')", on_output=on_output)
        self.assertEqual(seen, {"stdout": "held\n", "stderr": "late"})

    def test_the_text_introduces_the_kernel_and_a_wait_adds_only_what_is_new(self):
        session = self.session("s")
        results = [session.execute(HOLD + "print('late'); 42", wait=0)]
        while not results[-1].output:
            results.append(session.wait(0.05))
        self.release()
        results.append(session.wait())
        self.assertEqual((results[-1].output, results[-1].text), ("held\nlate\n", "late\n42"))
        earlier = "".join(result.text for result in results[:-1])
        self.assertEqual((earlier.count("held"), earlier.count("New kernel for session 's'")),
                         (1, 1))

    def test_a_running_cell_can_be_waited_for_and_interrupted(self):
        session = self.session()
        self.assertEqual(session.execute("x = 1\n" + HOLD, wait=0).status, "running")
        wait_until(lambda: session.wait(0.05).output)
        self.assertTrue(session.interrupt())
        self.assertEqual(session.wait().status, "interrupted")
        self.assert_kept(session.execute("x"), "1")

    def test_a_cell_that_ignores_an_interrupt_goes_on_until_force(self):
        session = self.session()
        session.execute(STUBBORN, wait=0)
        wait_until(lambda: session.wait("50ms").output)
        self.assertTrue(session.interrupt())
        self.assertEqual(session.wait(timedelta(milliseconds=50)).status, "running")
        self.assertTrue(session.interrupt(force=True))
        kernel = session.wait().kernel
        self.assertEqual((kernel.state_lost, kernel.cause), (True, "interrupt"))

    def test_an_abandoned_cell_can_still_save_its_work_with_a_tool(self):
        saved = []

        def save(work: int) -> None:
            saved.append(work)

        def stop(*_):
            raise Stop

        session = self.session(tools=[save])
        with self.assertRaises(Stop):
            session.execute(f"from holdfast_tools import save\ntry: exec({HOLD!r})\n"
                            "except KeyboardInterrupt: save(7)", on_output=stop)
        session.wait()
        self.assertEqual(saved, [7])

    def test_a_host_takes_variables_times_and_a_mask(self):
        token = "ghp_" + "a1B2c3" * 6
        self.assertEqual([self.session().execute(code).masked for code in (repr(token), "1")],
                         [1, 0])
        host = self.new_host(env={"A": token, "B": 4, "C": self.root}, mask="none", timeout="5m",
                             interrupt_grace=timedelta(0))
        session = self.session(host=host)
        self.assertEqual(session.execute("import os; [os.environ[name] for name in 'ABC']").value,
                         repr([token, "4", str(self.root)]))
        result = session.execute(STUBBORN, on_output=lambda *_: session.interrupt())
        self.assertEqual(result.kernel.cause, "interrupt")
        for env in ({"A=B": "c"}, {"A": None}):
            with self.assertRaisesRegex(ValueError, r"env\['A"):
                self.new_host(env=env)

    def test_many_threads_share_sessions_and_each_gets_its_own_result(self):
        sessions = [self.session() for _ in range(3)]
        with ThreadPoolExecutor(12) as pool:
            values = pool.map(lambda n: sessions[n % 3].execute(str(n)).value, range(200))
            self.assertEqual(list(values), [str(n) for n in range(200)])

    def test_a_bad_request_is_named_and_the_next_is_served(self):
        session = self.session()
        for code, options, words in [("1", {"timeout": -1}, "timeout"), ("'\ud912'", {}, "code"),
                                     ("#" * (33 << 20), {}, "limit"), (b"1", {}, "'code'.*bytes"),
                                     ("1", {"timeout": float("inf")}, "send 'timeout':")]:
            with self.assertRaisesRegex(holdfast.RequestError, words):
                session.execute(code, **options)
        self.assertTrue(session.execute("1").ok)

    def test_ctrl_c_at_the_terminal_stops_the_cell_also_when_the_program_then_exits(self):
        for wire in ("stream", "files"):
            code = (f"import holdfast\nhost = holdfast.Host(wire={wire!r})\n"
                    f"holdfast.Session({wire!r}, host=host).execute({'x = 1;' + HOLD!r},"
                    "on_output=lambda _, text: print(text, flush=True))")
            with subprocess.Popen([sys.executable, "-c", code], env=self.env, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                  start_new_session=True) as program:
                program.stdout.readline()
                os.killpg(program.pid, signal.SIGINT)
                self.assertIn("KeyboardInterrupt", program.communicate(timeout=PATIENCE)[1])
            self.assert_kept(self.session(wire).execute("x"), "1")

    def test_a_loss_that_an_abandoned_call_was_told_comes_with_the_next_result(self):
        session = self.session()

        def stop_once_it_is_over(*_):
            wait_until(lambda: self.host.sessions()[0]["state"] != "running")
            raise Stop

        with self.assertRaises(Stop):
            session.execute("import os; print(1, flush=True); os._exit(3)",
                            on_output=stop_once_it_is_over)
        kernel = session.execute("1").kernel
        self.assertEqual((kernel.state_lost, kernel.cause), (True, "exit"))
        self.assert_kept(session.execute("2"), "2")

    def test_a_loss_that_an_abandoned_call_was_told_outlasts_the_host(self):
        def stop_once_it_is_over(*_):
            wait_until(lambda: self.host.sessions()[0]["state"] == "ended")
            raise Stop

        with self.assertRaises(Stop):
            holdfast.Session("s", host=self.host).execute(
                "import os; print(1, flush=True); os._exit(3)", on_output=stop_once_it_is_over)
        self.host.close()
        kernel = self.session("s", host=self.new_host()).execute("1").kernel
        self.assertEqual((kernel.state_lost, kernel.cause), (True, "exit"))

    def test_a_forked_child_gets_a_server_of_its_own(self):
        self.assertEqual(self.script("""if 1:
            import holdfast, os, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            with holdfast.Session() as session:
                session.execute("x = 1")
                if os.fork() == 0:
                    session.execute("x += 1")
                    os._exit(0)
                os.wait()
                print(session.execute("x").value)"""), "2\n")


class Servers(HostTest):
    def test_when_the_server_dies_the_call_fails_and_the_next_finds_the_cell(self):
        wrapper = self.root / "wrapper"
        wrapper.write_text(f'#!/bin/sh\necho $$ >{self.root}/pid\nexec "{PROGRAM}" "$@"\n')
        wrapper.chmod(0o755)
        session = self.session(host=self.new_host(program=wrapper))

        def kill_server(_, text):
            if text.endswith("\n"):
                os.kill(int((self.root / "pid").read_text()), signal.SIGKILL)

        with self.assertRaisesRegex(holdfast.ServerError, "killed by signal 9"):
            session.execute(HOLD + "x = 5; x", on_output=kill_server)
        self.release()
        self.assertEqual(session.wait().value, "5")
        self.assert_kept(session.execute("x"), "5")

    def test_a_wrong_setting_is_told_in_the_programs_words(self):
        with self.assertLogs("holdfast"), self.assertRaises(holdfast.ServerError) as raised:
            self.new_host(timout=3).sessions()
        self.assertRegex(str(raised.exception), "timout.*Nothing ran; correct")
        self.assertNotIn("wait()", str(raised.exception))

    def test_the_program_comes_from_the_argument_then_the_variable_then_the_path(self):
        missing = holdfast.ProgramNotFoundError
        with self.assertRaisesRegex(missing, "`program` argument names '/none'"):
            self.new_host(program="/none").sessions()
        with mock.patch.dict(os.environ, HOLDFAST_PROGRAM="/none", PATH=os.path.dirname(PROGRAM)):
            with self.assertRaisesRegex(missing, "HOLDFAST_PROGRAM names '/none'"):
                self.host.sessions()
            del os.environ["HOLDFAST_PROGRAM"]
            self.assertEqual(self.host.sessions(), [])
            os.environ["PATH"] = "/none"
            with self.assertRaisesRegex(missing, "not on PATH"):
                self.new_host().sessions()

    def test_a_closed_host_says_so_and_its_kernels_live_on(self):
        with self.new_host() as host:
            session = holdfast.Session("kept", host=host)
            session.execute("x = 1")
        with self.assertRaisesRegex(holdfast.HoldfastError, "closed"):
            session.execute("x")
        self.assert_kept(self.session("kept").execute("x"), "1")


class Asyncio(HostTest):
    def with_held_cell(self, story, code="x = 1\n" + HOLD):
        async def main():
            held = asyncio.Event()

            async def on_output(*_):
                held.set()

            async with holdfast.AsyncSession(host=self.host) as session:
                cell = asyncio.create_task(session.execute(code, on_output=on_output))
                await held.wait()
                await story(session, cell)
            self.assertEqual(self.host.sessions(), [])

        asyncio.run(asyncio.wait_for(main(), PATIENCE))

    def test_cancelling_a_task_interrupts_its_cell_and_keeps_the_state(self):
        async def story(session, cell):
            cell.cancel()
            self.assert_kept(await session.execute("x"), "1")
            self.assertTrue(cell.cancelled())

        self.with_held_cell(story)

    def test_cancelling_a_queued_cell_or_a_wait_spares_the_running_cell(self):
        async def story(session, cell):
            for pending in (session.execute("x = 2"), session.wait()):
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(pending, 0.01)
            self.assertEqual((await session.child().execute("3")).value, "3")
            self.release()
            self.assertTrue((await cell).ok)
            self.assert_kept(await session.execute("x"), "1")

        self.with_held_cell(story)

    def test_a_cancelled_cell_that_goes_on_can_be_forced(self):
        async def story(session, cell):
            cell.cancel()
            await asyncio.wait([cell])
            self.assertEqual((await session.wait("50ms")).status, "running")
            self.assertTrue(await session.interrupt(force=True))
            self.assertEqual((await session.execute("1")).kernel.cause, "interrupt")

        self.with_held_cell(story, STUBBORN)

    def test_interrupt_gives_the_cell_its_result(self):
        async def story(session, cell):
            self.assertTrue(await session.interrupt())
            self.assertEqual((await cell).status, "interrupted")

        self.with_held_cell(story)
