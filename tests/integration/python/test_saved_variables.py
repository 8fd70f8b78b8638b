"""`save`, `restore`, forks and restores, from both kinds of session."""

import asyncio

from fixture import HOLD, HostTest, holdfast, wait_until
from test_client_backend import Machine
from test_files import standing_in

STATE = "import socket; conn = socket.socket(); x = 41"


class SavedVariables(HostTest):
    def test_a_file_moves_variables_and_its_path_starts_where_the_program_stands(self):
        first, second = self.session(), self.session(backend=Machine("box"))
        first.execute(STATE)
        with standing_in(self.config.parent):
            saved = first.save("state")
        path = self.config.with_name("state")
        self.assertEqual((saved.bytes, saved.lost[0].name), (path.stat().st_size, "conn"))
        self.assertEqual(second.restore(path), {"names": saved.names, "lost": saved.lost})
        with self.assertRaises(holdfast.OperationError) as caught:
            second.restore(self.config)
        self.assertEqual((caught.exception.error_code, second.get("x")), ("bad_data", 41))

    def test_a_forked_child_has_a_copy_and_knows_what_was_left_out(self):
        parent = self.session()
        parent.execute(STATE)
        child = parent.child(fork=True)
        self.assertEqual([entry.name for entry in child.forked.lost], ["conn"])
        self.assertEqual((child.execute("x += 1; x").value, parent.get("x")), ("42", 41))
        self.assertIsNone(parent.child().forked)

    def test_an_async_fork_keeps_its_place_whether_or_not_it_is_awaited(self):
        async def main():
            async with holdfast.AsyncSession(host=self.host) as parent:
                await parent.execute(STATE)
                awaited = await parent.child(fork=True)
                self.assertEqual(awaited.forked.lost[0].name, "conn")
                unawaited = parent.child(fork=True)
                await parent.execute("x = 0")
                self.assertEqual(await unawaited.get("x"), 41)
                await parent.save(self.root / "saved")
                await awaited.restore(self.root / "saved")
                self.assertEqual(await awaited.get("x"), 0)

        asyncio.run(main())

    def test_a_child_whose_fork_was_cancelled_runs_nothing(self):
        async def main():
            async with holdfast.AsyncSession(host=self.host) as parent:
                await parent.execute(HOLD, wait=0)
                child = parent.child(fork=True)
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(child, 0.01)
                self.release()
                with self.assertRaisesRegex(holdfast.RequestError, "cancelled"):
                    await child.execute("1")

        asyncio.run(main())

    def test_a_result_says_what_a_checkpoint_brought_back(self):
        host = self.new_host(checkpoint="auto", checkpoint_dir=self.root / "own",
                             checkpoint_max_bytes="1MB")
        session = self.session(host=host)
        self.assertIsNone(session.execute("import os; x = os.urandom(3 ** 14)").kernel.restored)
        wait_until(lambda: any((self.root / "own").glob("*/manifest")))
        session.execute("os._exit(1)")
        self.assertEqual(session.variables().restored.cell, 1)
        restored = session.execute("1").kernel.restored
        self.assertEqual((restored.cell, restored.cells_missed, restored.values_missed,
                          [entry.name for entry in restored.lost]), (1, 0, 0, ["x"]))
