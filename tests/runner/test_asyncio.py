"""Tasks and servers run between cells, and a cell that does not await is like a script."""
import socket

from wire import PATIENCE, RunnerTest, wait_until

PRELUDE = """import asyncio, os, sys, threading, time
async def mark(name, delay=0.01):
    await asyncio.sleep(delay)
    open(name, 'w').close()
async def hog():
    open('hogging', 'w').close()
    while True: time.sleep(60)
"""


class Tasks(RunnerTest):
    def setUp(self):
        super().setUp()
        self.value(PRELUDE)

    def wait_for(self, name):
        wait_until((self.cwd / name).exists)

    def test_a_task_runs_between_cells_however_it_was_made(self):
        for number, start in enumerate((
                "asyncio.create_task", "asyncio.ensure_future", "asyncio.gather",
                "asyncio.get_event_loop().create_task", "asyncio.get_running_loop().create_task")):
            self.value("asyncio.run(asyncio.sleep(0))")
            self.value(f"task = {start}(mark('{number}'))")
            self.wait_for(str(number))
            self.value("await task")

    def test_a_task_starts_in_the_cell_that_imports_asyncio(self):
        self.value(PRELUDE + "task = asyncio.ensure_future(mark('first'))", self.spawn())
        self.wait_for("first")

    def test_a_server_answers_between_cells(self):
        port = self.value("async def shout(reader, writer):\n"
                          "    writer.write((await reader.readline()).upper()); writer.close()\n"
                          "server = await asyncio.start_server(shout, '127.0.0.1', 0)\n"
                          "server.sockets[0].getsockname()[1]")
        for _ in range(2):
            with socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as client:
                client.sendall(b"hey\n")
                self.assertEqual(client.recv(9), b"HEY\n")
            self.assertEqual(self.value("asyncio.run(asyncio.sleep(0, 5))"), "5")

    def test_a_thread_can_wake_a_loop_that_has_nothing_to_do(self):
        self.value("loop = asyncio.get_event_loop()\n"
                   "def submit():\n    while not os.path.exists('go'): time.sleep(0.005)\n"
                   "    asyncio.run_coroutine_threadsafe(mark('woken'), loop)\n"
                   "threading.Thread(target=submit).start()")
        (self.cwd / "go").touch()
        self.wait_for("woken")

    def test_tasks_can_be_listed_and_cancelled_without_await(self):
        self.value("task = asyncio.create_task(asyncio.sleep(600))")
        self.assertEqual(self.value("[each.cancel() for each in asyncio.all_tasks()]"), "[True]")
        self.assertEqual(self.value("task.cancelled()"), "True")

    def test_no_loop_is_running_for_code_that_asks(self):
        self.value("def ask(): return asyncio.get_running_loop()")
        self.assertRegex(self.kernel.run("ask()").error, "^RuntimeError")
        self.assertEqual(self.value("try: asyncio.get_running_loop(); x = 1\n"
                                    "except RuntimeError: x = 2\nx"), "2")

    def test_a_scripts_ways_with_its_loop_work(self):
        for _ in range(2):
            self.assertEqual(self.value("loop = asyncio.get_event_loop()\n"
                                        "x = loop.run_until_complete(asyncio.sleep(0, 3))\n"
                                        "loop.close(); x"), "3")
        self.value("own = asyncio.new_event_loop(); asyncio.set_event_loop(own)")
        self.assertEqual(self.value("asyncio.get_event_loop() is own"), "True")

    def test_a_thread_can_take_the_loop_over_between_cells(self):
        self.value("loop = asyncio.get_event_loop(); task = loop.create_task(mark('mine'))\n"
                   "def take():\n    while not os.path.exists('mine'): time.sleep(0.005)\n"
                   "    loop.run_until_complete(mark('theirs')); loop.run_forever()\n"
                   "keep = loop.call_later(600, print)\n"
                   "threading.Thread(target=take, daemon=True).start()")
        self.wait_for("theirs")
        self.assertEqual(self.value(
            "asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 4), loop).result()"), "4")
        self.assertEqual(self.value("await asyncio.sleep(0, 5)"), "5")

    def test_a_forked_child_does_not_share_the_loop(self):
        self.value("loop = asyncio.get_event_loop()\nif not os.fork():\n"
                   "    try: shared = asyncio.get_event_loop() is loop\n"
                   "    except RuntimeError: shared = False\n    sys.exit(shared)")
        self.assertEqual(self.value("os.wait()[1]"), "0")

    def test_what_a_task_does_to_the_loop_or_the_process_ends_neither(self):
        for number, deed in enumerate(("sys.exit(3)", "raise KeyboardInterrupt", "1 / 0",
                                       "asyncio.get_running_loop().stop()")):
            self.value(f"async def bad(): {deed}\n"
                       f"tasks = asyncio.create_task(bad()), asyncio.create_task(mark('{number}'))")
            self.wait_for(str(number))

    def test_a_new_loop_replaces_one_whose_descriptors_were_closed(self):
        self.value("task = asyncio.create_task(asyncio.sleep(600)); os.closerange(3, 4096)")
        self.value("task = asyncio.create_task(mark('again'))")
        self.wait_for("again")

    def test_an_interrupt_stops_the_cell_and_spares_waiting_tasks(self):
        log = self.kernel.begin("task = asyncio.create_task(asyncio.sleep(600))\n"
                                "print(1); await asyncio.sleep(600)")
        self.kernel.until(lambda: log.stdout)
        self.kernel.interrupt()
        self.assertEqual(self.kernel.finish().status, "interrupted")
        self.assertEqual(self.value("task.done()"), "False")

    def test_an_interrupt_stops_a_task_that_keeps_the_next_cell_from_starting(self):
        self.value("task = asyncio.create_task(hog())")
        self.wait_for("hogging")
        self.kernel.begin("time.sleep(600)")
        self.kernel.interrupt()
        self.assertEqual(self.kernel.finish().status, "interrupted")
        self.assertEqual(self.value("task.exception()"), "KeyboardInterrupt()")

    def test_the_timeout_holds_behind_such_a_task(self):
        self.value("task = asyncio.create_task(hog())")
        self.wait_for("hogging")
        self.assertEqual(self.kernel.run("1", timeout=0.1).death["cause"], "timeout")

    def test_the_end_cancels_tasks_and_is_orderly_behind_such_a_task(self):
        self.value("import atexit; atexit.register(os.mkdir, 'exited')\n"
                   "async def tidy():\n    try: await asyncio.sleep(600)\n"
                   "    finally: await mark('tidied')\n"
                   "tasks = asyncio.create_task(tidy()), asyncio.create_task(hog())")
        self.wait_for("hogging")
        self.kernel.dispose()
        self.assertEqual({path.name for path in self.cwd.iterdir()},
                         {"hogging", "tidied", "exited"})

    def test_the_end_says_nothing_of_tasks_or_the_loop(self):
        self.value("import warnings; warnings.simplefilter('always')\n"
                   "task = asyncio.create_task(asyncio.sleep(600))")
        self.assertEqual(self.spawn({"dispose": [self.kernel.address()]}).run("1").background, "")
