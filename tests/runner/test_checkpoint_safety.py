"""Saving does the kernel no harm, and shows its data to nobody else."""
import os
import time

from checkpointing import ACTS, AWAIT_GO, KILL, SLEEP, CheckpointTest
from memory_groups import enter, limited_group
from wire import wait_until


class Harmlessness(CheckpointTest):
    def test_cells_see_no_child_hook_signal_or_output(self):
        self.value(f"""{ACTS}
import os, signal
loud = Acts("print('saving'); import os; os.write(2, b'saving')")
seen = []
signal.signal(signal.SIGCHLD, lambda *_: seen.append("signal"))
os.register_at_fork(before=lambda: seen.append("hook"),
                    after_in_child=lambda: open("hook", "w").close())""")
        self.await_save()
        log = self.cell("print(seen); os.wait()")
        self.assertEqual((log.stdout, log.background), ("[]\n", ""))
        self.assertIn("ChildProcessError", log.error)
        self.assertFalse((self.cwd / "hook").exists())

    def test_a_saver_holds_no_descriptor(self):
        self.value(f"{ACTS}import os; r, w = os.pipe(); slow = Acts({AWAIT_GO!r})")
        self.assertEqual(self.value("os.close(w); os.set_blocking(r, False); os.read(r, 1)"), "b''")
        self.assertTrue(self.savers())

    def test_busy_threads_neither_block_a_save_nor_lose_their_files(self):
        self.value("""
import os, random, tempfile, threading
local, ready = threading.local(), threading.Barrier(4)
os.register_at_fork(after_in_child=lambda: open("hook", "w").close())
def spin():
    local.file = tempfile.NamedTemporaryFile(dir=".")
    ready.wait()
    while True: pass
for _ in range(3): threading.Thread(target=spin, daemon=True).start()
ready.wait()
random.seed(1)""")
        for number in range(3):
            self.value(f"x = {number}")
            self.await_save()
        self.assertEqual([path.name[:3] for path in self.cwd.iterdir()], ["tmp"] * 3)
        self.crash()
        self.restore()
        self.assertEqual(self.value("x, random.random() == random.Random(1).random()"), "(2, True)")

    def test_names_that_block_or_crash_are_left_out_and_not_tried_again(self):
        note = "open('tried', 'a').write('.');"
        self.value(f"{ACTS}stuck = Acts({note + SLEEP!r}); fatal = Acts({KILL!r}); x = 1")
        self.await_save()
        tried = (self.cwd / "tried").read_text()
        self.value("x = 2")
        self.crash()
        lost = self.lost(self.restore(2))
        self.assertEqual(set(lost), {"stuck", "fatal"})
        self.assertIn("blocked", lost["stuck"])
        self.assertEqual((self.value("x"), (self.cwd / "tried").read_text()), ("2", tried))

    def test_a_failing_disk_is_told_of_once_and_keeps_the_last_checkpoint(self):
        self.value("x = 1")
        self.await_save()
        self.value("import os, resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (50000,) * 2)\n"
                   "x = os.urandom(200000)")
        wait_until(lambda: "File too large" in self.cell("").stderr)
        time.sleep(0.03)
        self.assertEqual(self.cell("").stderr, "")
        self.crash()
        self.assertEqual(self.restore()["cell"], 1)
        self.assertEqual(self.value("x"), "1")

    def test_an_unchanged_array_is_not_written_again_even_after_a_restore(self):
        def large_parts():
            self.await_save()
            return {path.name for path in self.folder.glob("part-*") if path.stat().st_size > 1e6}

        self.need("numpy")
        self.value("a = numpy.arange(1_000_000)")
        first = large_parts()
        self.crash()
        self.restore()
        self.value("x = 1")
        self.assertEqual((len(first), large_parts()), (1, first))
        self.value("a[123_457] = -1")
        self.assertFalse(large_parts() & first)
        self.crash()
        self.restore()
        self.assertEqual(self.value("int(a[123_457]), int(a[-1])"), "(-1, 999999)")


class ShortMemory(CheckpointTest):
    def setUp(self):
        super().setUp()
        self.group = limited_group(self, 256 << 20)
        self.kernel = self.spawn(preexec_fn=lambda: enter(self.group))

    def oom_kills(self):
        counter = next(path for name in ("memory.oom_control", "memory.events")
                       if (path := self.group / name).exists())
        return int(counter.read_text().split("oom_kill ")[1].split()[0])

    def test_a_name_too_large_to_copy_is_left_out_without_an_oom_kill(self):
        self.value("x = 1; many = [str(number) for number in range(2_200_000)]")
        self.await_save()
        self.assertEqual(self.oom_kills(), 0)
        self.crash()
        self.assertIn("memory", self.lost(self.restore(1))["many"])
        self.assertEqual(self.value("x"), "1")

    def test_a_variable_outlives_an_oom_kill_in_the_very_next_cell(self):
        self.value("x = 1")
        hog = self.cell("y = []\nwhile True: y.append(b'y' * 1_000_000)")
        self.assertEqual(hog.death["cause"], "oom")
        self.assertEqual(self.restore(1).get("cells_missed"), 0)
        self.assertEqual(self.value("x"), "1")


class Privacy(CheckpointTest):
    def test_everything_is_for_the_owner_alone_whatever_the_umask(self):
        self.value("import os; os.umask(0)")
        self.await_save()
        for path in self.store, *self.store.rglob("*"):
            self.assertEqual(path.stat().st_mode & 0o777, 0o700 if path.is_dir() else 0o600, path)

    def test_nothing_is_loaded_from_where_another_user_can_write(self):
        self.value("x = 1")
        self.await_save()
        self.crash()
        for path in self.root, self.store, self.folder, self.folder / "manifest":
            mode = path.stat().st_mode
            path.chmod(0o777)
            answer = self.restore()
            path.chmod(mode)
            self.assertEqual(list(answer), ["reason"])
            self.assertIn("another user", answer["reason"])
        self.folder.rename(self.root / "moved")
        self.folder.symlink_to(self.root / "moved")
        self.assertIn("link", self.restore()["reason"])
        self.assertIn("can't save a checkpoint", self.cell("").stderr)

    def test_the_default_is_the_state_directory_and_else_beside(self):
        (self.root / "file").touch()
        name = self.folder.name
        for given, state, root in ((None, "state", "state/holdfast/checkpoints"),
                                   (None, "file", "base"), ("~/a", "", "a"), ("b", "", "cwd/b")):
            self.setting["dir"] = given
            env = {"XDG_STATE_HOME": str(self.root / state), "HOME": str(self.root)}
            self.kernel = self.spawn(env=env)
            self.value("x = 1")
            self.crash()
            self.assertEqual(self.restore(env=env).get("names"), 1)
            self.assertTrue((self.root / root / name / "manifest").exists())
            self.close(self.kernel)
            self.assertFalse((self.root / root / name).exists())

    def test_only_old_checkpoints_of_dead_kernels_are_pruned(self):
        folders = []
        for dies, days in (True, 8), (True, 6), (False, 8), (False, 0):
            self.setting = dict(self.setting, id=os.urandom(8).hex())
            self.folder = self.store / ("holdfast-checkpoint-" + self.setting["id"])
            self.kernel = self.spawn()
            self.value("x = 1")
            self.await_save()
            if dies:
                self.crash()
            for path in self.folder, *self.folder.rglob("*"):
                os.utime(path, (time.time() - days * 86400,) * 2)
            folders.append(self.folder)
        self.assertEqual([folder.exists() for folder in folders], [False, True, True, True])
