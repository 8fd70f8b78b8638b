"""Files and values, from both kinds of session and on a backend of the caller's."""

import asyncio
import contextlib
import dataclasses
import datetime
import itertools
import os
import pickle
import random
import shutil

from fixture import HOLD, PYTHON, HostTest, holdfast, wait_until
from test_client_backend import Machine


@contextlib.contextmanager
def standing_in(folder):
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


class Files(HostTest):
    def setUp(self):
        super().setUp()
        self.here = self.root / "here"
        self.here.mkdir()

    def test_a_path_on_the_host_starts_where_the_program_stands_at_the_call(self):
        session = self.session()
        session.execute("0")
        (self.here / os.fsdecode(b"caf\xe9")).write_text("abc")
        with standing_in(self.here):
            self.assertEqual(session.upload(b"caf\xe9", "a"), {"files": 1, "bytes": 3})
            self.assertEqual(session.download("a").bytes, 3)
            session.download(self.root / "a", "sub/")
        self.assertEqual([(self.here / name).read_text() for name in ("a", "sub/a")], ["abc"] * 2)

    def test_a_folder_goes_inside_the_programs_directory_and_those_above_it(self):
        session = self.session()
        session.upload(self.config, "results/a")
        below = self.here / "below"
        below.mkdir()
        with standing_in(below):
            for folder in below, self.here:
                session.download("results", folder)
                self.assertEqual(os.listdir(folder / "results"), ["a"])

    def test_a_first_transfer_starts_the_kernel_with_the_sessions_python_and_directory(self):
        python = self.root / "my-python"
        python.symlink_to(shutil.which(PYTHON))
        session = self.session(python=python, cwd=self.here)
        session.upload(self.config)
        result = session.execute("import os, sys; print(sys.executable, *os.listdir())")
        self.assertEqual((result.output, result.kernel.note), (f"{python} config.toml\n", None))

    def test_a_failure_raises_with_its_code(self):
        session = self.session()
        session.upload(self.config, "a")
        with self.assertRaises(holdfast.OperationError) as caught:
            session.upload(self.config, "a")
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).error_code, "exists")
        self.assertEqual(session.upload(self.config, "a", overwrite=True).files, 1)
        self.assertRaises(holdfast.RequestError, session.download, "a", "")

    def test_values_travel_as_json(self):
        session = self.session()
        point = dataclasses.make_dataclass("Point", ["x", "on"])(10**30, datetime.date(2024, 1, 2))
        for value, back in [(None, None), (point, {"x": 10**30, "on": "2024-01-02"})]:
            session.set("v", value)
            self.assertEqual(session.get("v"), back)
        session.execute("big = 10**5000")
        self.assertTrue(session.get("big") == 10**5000)
        session.set("v", {"a": [-10**5000, "1", True], "b": {10**5000 + 1}})
        self.assertEqual(session.execute("v == {'a': [-big, '1', True], 'b': [big + 1]}").value,
                         "True")
        self.assertRaises(holdfast.RequestError, session.set, "v", object())
        self.assertEqual([(each.name, each["type"]) for each in session.variables()],
                         [("big", "int"), ("v", "dict")])
        self.assertEqual(session.complete("1 + bi").matches, ["big", "bin"])

    def test_a_loss_is_told_and_left_for_the_next_cell(self):
        session = self.session()
        pid = int(session.execute("import os; x = 1; os.getppid()").value)
        os.kill(pid, 15)
        wait_until(lambda: self.has_lost_its_kernel(session))
        with self.assertRaises(holdfast.OperationError) as caught:
            session.get("x")
        self.assertEqual((caught.exception.error_code, caught.exception.state_lost),
                         ("state_lost", True))
        self.assertTrue(session.execute("1").kernel.state_lost)
        self.assertFalse(session.variables().state_lost)

    def has_lost_its_kernel(self, session):
        with contextlib.suppress(holdfast.OperationError):
            return session.variables().state_lost

    def test_an_async_session_has_the_same_calls_and_a_cancelled_one_is_dropped(self):
        async def main():
            async with holdfast.AsyncSession(host=self.host) as session:
                held = asyncio.Event()
                cell = asyncio.ensure_future(session.execute(HOLD, on_output=lambda *_: held.set()))
                await held.wait()
                dropped = asyncio.ensure_future(session.upload(self.config, "dropped"))
                await asyncio.sleep(0)
                dropped.cancel()
                await asyncio.wait([dropped])
                # The server has read the cancel once it has answered a later request.
                self.host.sessions()
                self.release()
                self.assertTrue((await cell).ok)
                await session.upload(self.config, "a")
                await session.download("a", self.here)
                await session.set("answer", 42)
                return (await session.get("answer"), (await session.variables())[0].summary,
                        (await session.complete("answ")).matches)

        self.assertEqual(asyncio.run(main()), (42, "42", ["answer"]))
        self.assertEqual(os.listdir(self.here), ["a"])
        self.assertFalse((self.root / "dropped").exists())

    def test_a_backend_that_loses_cuts_and_repeats_replies_still_moves_every_byte(self):
        def lost(output, again):
            raise ConnectionError("the link is down")

        faults = itertools.cycle([lost, None, None, lambda output, again: output[:len(output) // 2],
                                  None, None, lambda output, again: again(), None])
        machine = Machine(spoil=lambda output, again: (next(faults) or (lambda *_: output))(
            output, again))
        session, data = self.session(backend=machine), random.Random(1).getrandbits(3_200_000)
        (self.here / "in").write_bytes(data.to_bytes(400_000, "big"))
        session.upload(self.here / "in")
        session.download("in", self.here / "out")
        self.assertTrue((self.here / "out").read_bytes() == (self.here / "in").read_bytes())
        session.set("v", ["x" * 100_000])
        self.assertTrue(session.get("v") == ["x" * 100_000])
        self.assertLess(max(len(command + stdin) for command, stdin in machine.commands), 48 * 1024)
