"""Saving after cells, `restore`, `save`, `load` and removal. test_snapshot*.py has the pickling."""
import json
import os
import signal
import zlib
from pathlib import Path

from checkpointing import ACTS, AWAIT_GO, KILL, SLEEP, CheckpointTest
from wire import PATIENCE, wait_until


class Restoring(CheckpointTest):
    def test_a_variable_outlives_a_crash_in_the_very_next_cell(self):
        self.value("x = [1]")
        self.crash()
        self.assertEqual(self.restore(1), {"names": 1, "lost": [], "cell": 1, "cells_missed": 0,
                                           "values_missed": 0})
        self.assertEqual(self.value("x"), "[1]")

    def test_a_cell_that_timed_out_is_not_in_the_checkpoint(self):
        self.value("x = 1")
        self.assertEqual(self.cell("x = 2\nwhile True: pass", timeout=0.2).status, "timeout")
        self.assertEqual(self.restore(1)["cells_missed"], 0)
        self.assertEqual(self.value("x"), "1")

    def test_a_value_that_was_set_is_saved_without_any_cell(self):
        self.set("x", b"5", terms={"checkpoint": self.setting})
        self.kernel.dispose()
        self.assertEqual(self.restore()["values_missed"], 0)
        self.assertEqual(self.value("x"), "5")

    def test_a_set_says_how_many_the_kernel_has_counted(self):
        terms = {"checkpoint": self.setting}
        self.set("x", b"5", terms=terms)
        self.assertEqual(self.operate("set", {"name": "x"}, b"{", terms=terms).code, "not_json")
        self.assertEqual(self.operate("set", {"name": "x"}, b"6", terms=terms).outcome["values"], 2)


class RestoringOverFiles(Restoring):
    wire = "files"


class RestoringWithoutCtypes(Restoring):
    """The snapshot is then made by `os.fork`."""

    def spawn(self, **options):
        return super().spawn(before="import sys;sys.modules['_ctypes']=None;", **options)


class Ending(CheckpointTest):
    def test_the_last_of_many_quick_cells_is_saved_once_the_kernel_is_idle(self):
        for number in range(60):
            self.value(f"x = {number}")
        self.await_save()
        self.crash()
        self.assertEqual(self.restore(60)["cells_missed"], 0)
        self.assertEqual(self.value("x"), "59")

    def test_sigterm_to_either_process_saves_before_atexit_handlers_run(self):
        for targets in ("worker",), ("supervisor",), ("worker", "supervisor"):
            with self.subTest(targets):
                self.value("import atexit, signal\nx = []\natexit.register(x.clear)\n"
                           "signal.signal(signal.SIGUSR1, lambda *_: "
                           "(x.append(1), open('changed', 'w').close()));")
                self.await_save()
                pids = {"worker": self.kernel.hello["pid"], "supervisor": self.kernel.supervisor()}
                os.kill(pids["worker"], signal.SIGUSR1)
                wait_until((self.cwd / "changed").exists)
                (self.cwd / "changed").unlink()
                for target in targets:
                    os.kill(pids[target], signal.SIGTERM)
                self.kernel.death()
                self.restore()
                self.assertEqual(self.value("x"), "[1]")

    def test_a_cell_that_sigterm_cuts_short_is_not_saved(self):
        self.value("x = 1")
        self.cell("x = 2\nimport os, time\nos.kill(os.getpid(), 15)\ntime.sleep(100)")
        self.assertEqual(self.restore(1)["cell"], 1)
        self.assertEqual(self.value("x"), "1")

    def test_a_saver_is_no_job_outlives_an_idle_exit_and_is_waited_for(self):
        self.value(f"{ACTS}x = 1; slow = Acts({AWAIT_GO!r})", idle_timeout=0.2)
        gone = self.kernel.death()
        self.assertEqual((gone["cause"], gone["ended"]), ("idle", ""))
        restore = self.begin_restore(1)
        restore.until(lambda: restore.output)
        self.assertEqual(restore.output.strip(), b"")
        (self.cwd / "go").touch()
        self.assertEqual(json.loads(self.output_of(restore))["lost"], [])
        self.assertEqual(self.value("x"), "1")

    def test_removal_stops_a_save_and_leaves_nothing(self):
        self.value(f"{ACTS}slow = Acts({AWAIT_GO!r})")
        wait_until((self.cwd / "began").exists)
        self.assertTrue(self.savers())
        self.crash()
        self.close(self.kernel)
        self.assertEqual(list(self.store.iterdir()), [])
        wait_until(lambda: not self.savers())
        self.assertEqual(list(self.store.iterdir()), [])


class Honesty(CheckpointTest):
    def test_a_crash_in_mid_save_keeps_the_last_checkpoint_and_counts_what_it_missed(self):
        self.value(ACTS + "x = 1")
        self.await_save()
        self.value(f"x = 2; slow = Acts({AWAIT_GO!r})")
        self.set("y", b"1")
        self.crash()
        while savers := self.savers():
            for pid in savers:
                try:
                    os.killpg(os.getpgid(pid), signal.SIGKILL)
                except ProcessLookupError:
                    pass
        first = self.kernel
        answer = self.restore()
        self.assertEqual([answer[key] for key in ("cell", "cells_missed", "values_missed")],
                         [1, 1, 1])
        self.assertEqual(self.answer("restore"), answer)
        self.crash()
        self.assertEqual(self.restore(5, of=first)["cells_missed"], 4)
        self.assertEqual(self.value("x"), "1")

    def test_the_higher_of_the_hosts_and_the_folders_count_of_values_is_taken(self):
        self.value("x = 1")
        self.set("y", b"2")
        wait_until(lambda: self.manifest().get("values") == 1)
        self.crash()
        first = self.kernel
        self.assertEqual(self.restore(1, values=1)["values_missed"], 0)
        self.assertEqual(self.restore(1, of=first, values=3)["values_missed"], 2)
        counts = self.folder / ("counts-" + first.hello["incarnation"])
        counts.write_text("1 5 2 -")
        self.assertEqual(self.restore(1, of=first, values=3)["values_missed"], 4)
        counts.unlink()
        self.assertEqual(self.restore(1, of=first, values=2)["values_missed"], 1)

    def test_cells_are_counted_after_one_took_or_wrote_to_the_descriptor_of_the_counts(self):
        self.value("import os\ndef find():\n return max(n for n in range(200, 230) if '/counts-' in"
                   " os.path.realpath(f'/proc/self/fd/{n}'))")
        self.value("os.write(find(), b'noise')")
        self.value("os.dup2(os.open('own', os.O_CREAT | os.O_RDWR), find())")
        self.value("1")
        counts = self.folder / ("counts-" + self.kernel.hello["incarnation"])
        self.assertRegex(counts.read_text(), r"\A +4 +0 +\d - +\Z")
        self.assertEqual((self.cwd / "own").read_bytes(), b"")

    def test_an_old_kernel_that_lives_on_cannot_replace_its_successors_checkpoint(self):
        self.value("x = 'first'")
        self.await_save()
        old = self.kernel
        self.restore(1)
        self.value("x = 'new'")
        self.await_save()
        self.value("x = 'old'", old)
        old.dispose()
        self.crash()
        self.restore(1)
        self.assertEqual(self.value("x"), "'new'")

    def test_cells_from_before_checkpoints_were_asked_for_are_counted(self):
        self.kernel.run("x = 1")
        self.set("y", b"2", terms={"checkpoint": self.setting})
        self.crash()
        answer = self.restore(1)
        self.assertEqual((answer["names"], answer["cell"], answer["cells_missed"]), (2, 1, 0))

    def test_damage_is_found(self):
        for pattern in "part-*", "manifest":
            self.value("x = 'a' * 1000")
            self.await_save()
            self.crash()
            for path in self.folder.glob(pattern):
                data = bytearray(path.read_bytes())
                data[len(data) // 2] ^= 1
                path.write_bytes(data)
            answer = self.restore(1)
            self.assertIn("damaged", answer.get("reason") or self.lost(answer)["x"])
            self.assertEqual(self.value("'x' in globals()"), "False")

    def test_a_name_that_kills_its_loader_is_left_out_and_kept_in_a_file(self):
        fatal = "import os; os.path.exists('go') or os.kill(os.getpid(), 9)"
        self.value(f"{ACTS}x = 1; bad = Acts(loading={fatal!r})")
        self.crash()
        self.die_restoring()
        answer = self.restore()
        self.assertEqual(list(self.lost(answer)), ["bad"])
        self.assertEqual(self.value("x"), "1")
        (self.cwd / "go").touch()
        loaded = self.answer("load", {}, Path(answer["kept"]).read_bytes(), self.spawn())
        self.assertEqual(loaded, {"names": 3, "lost": []})

    def test_the_third_kernel_loads_nothing(self):
        self.value(f"{ACTS}a = Acts(loading={KILL!r}); b = Acts(loading={KILL!r} + ' ')")
        self.crash()
        self.die_restoring()
        self.die_restoring()
        self.assertEqual(set(self.restore()), {"reason", "kept"})

    def test_a_clean_start_sets_the_checkpoint_aside_for_good(self):
        self.value("x = 1")
        self.crash()
        answer = self.restore(clean=True)
        self.assertEqual(set(answer), {"reason", "kept"})
        self.assertEqual(set(self.restore()), {"reason"})
        loaded = self.answer("load", {}, Path(answer["kept"]).read_bytes(), self.spawn())
        self.assertEqual(loaded, {"names": 1, "lost": []})

    def die_restoring(self):
        restore = self.begin_restore()
        restore.until(lambda: self.kernel.gone)

    def test_a_name_that_loads_too_slowly_is_lost(self):
        self.value(f"{ACTS}slow = Acts(loading={SLEEP!r}); x = 1")
        self.crash()
        self.assertEqual(list(self.lost(self.restore(1, 0.5))), ["slow"])
        self.assertEqual(self.value("x"), "1")

    def test_an_abandoned_restore_starts_over(self):
        self.value(f"{ACTS}x = 1; slow = Acts(loading={AWAIT_GO!r})")
        self.crash()
        restore = self.begin_restore()
        restore.until((self.cwd / "began").exists)
        self.assertEqual(restore.abandon().finish().code, "interrupted")
        (self.cwd / "go").touch()
        self.assertEqual(self.answer("restore")["names"], 3)


class SavedFiles(CheckpointTest):
    def saved(self, code, seconds=PATIENCE):
        self.assertEqual(self.kernel.run(code).status, "success")
        return self.output_of(self.begin("save", {"seconds": seconds}))

    def test_variables_move_to_another_kernel_without_checkpoints(self):
        data = self.saved(f"{ACTS}x = 'a' * 17_000_000; stuck = Acts({SLEEP!r})", 1)
        first, header, _ = data.split(b"\n", 2)
        self.assertEqual((first, json.loads(header)["names"]), (b"holdfast-variables 1", 2))
        self.assertEqual(data[-34:], b"end %020d %08x\n" % (len(data) - 34, zlib.crc32(data[:-34])))
        self.kernel = self.spawn()
        self.assertEqual(list(self.lost(self.answer("load", {}, data))), ["stuck"])
        self.assertEqual(self.kernel.run("len(x)").value, "17000000")
        self.assertFalse(self.store.exists())

    def test_what_was_loaded_is_checkpointed(self):
        data = self.saved("x = 1")
        self.kernel = self.spawn()
        self.answer("load", {}, data, terms={"checkpoint": self.setting})
        self.crash()
        self.assertEqual(self.restore()["names"], 1)

    def test_a_damaged_or_newer_file_is_refused(self):
        data = self.saved("x = 1")
        self.kernel = self.spawn()
        for bad, text in ((data[:-1], "damaged"), (data[:-40] + b"?" + data[-39:], "damaged"),
                          (data.replace(b"s 1", b"s 2", 1), "format 2"), (b"", "not a file")):
            self.assert_fails(self.begin("load", {}, bad), "bad_data", text)
        self.assertEqual(self.value("'x' in globals()"), "False")

    def test_an_abandoned_save_leaves_no_process(self):
        self.kernel.run(f"{ACTS}stuck = Acts({AWAIT_GO!r})")
        save = self.begin("save")
        save.until((self.cwd / "began").exists)
        self.assertEqual(save.abandon().finish().code, "interrupted")
        wait_until(lambda: not self.savers())
