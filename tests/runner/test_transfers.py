"""Uploads and downloads."""
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

from operating import Entry, OperationTest, archive, encode, entries_of, file, folder, link, noise
from wire import is_running, wait_until

ODD_NAMES = [b"a b", b"line\nbreak", b"-rf", b"\xff\xfe", "é✓".encode(), b"~", b"...", b"x" * 255]
NOBODY = 65534


class Transfer(OperationTest):
    def upload(self, *entries, **options):
        return Path(json.loads(self.output_of(self.begin_upload(*entries, **options)))["path"])

    def download(self, path):
        return entries_of(self.output_of(self.begin("download", {"from": path})))

    def write(self, files):
        for name, content in files.items():
            (self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            (self.cwd / name).write_bytes(content)

    def give_up_root(self):
        """Permissions mean nothing to root."""
        self.answer("variables")
        if not os.geteuid():
            for path in self.root, self.cwd:
                path.chmod(0o777)
            self.value(f"import os; os.seteuid({NOBODY})")


class Upload(Transfer):
    def test_a_tree_comes_back_as_it_went(self):
        entries = [folder(mode=0o750, mtime=1_234_567_890_123_456_789), folder(b"empty", 0o700),
                   folder(b"locked", 0o555), file(b"", b"locked/nothing", mode=0o400),
                   file(noise(700_000), b"large", mode=0o755, mtime=-1_000_000_000),
                   *[file(name, name) for name in ODD_NAMES],
                   Entry("link", b"dangling", b"../no/where", 0o777, 5_000_000_000),
                   Entry("link", b"to-folder", b"locked", 0o777)]
        self.assertEqual(self.upload(*entries), self.cwd / "source")
        self.assertEqual(os.listdir(self.cwd), ["source"])
        first, *back, last = self.download("source")
        self.assertEqual(sorted(back), sorted(entries))
        size = sum(len(entry.content) for entry in entries if entry.kind == "file")
        self.assertEqual((first.kind, first.content, back[0].path, last.kind),
                         ("hfa1", b"12 %d source" % size, b"", "end"))
        (self.cwd / "source/locked").chmod(0o700)

    def test_to_says_where_it_goes(self):
        (self.cwd / "there").mkdir()
        (self.cwd / "alias").symlink_to("there")
        kernel = self.spawn(env={"HOME": str(self.cwd / "home")})
        for source, to, path in (
                (file(), None, "source"), (file(), ".", "source"), (file(), "copy", "copy"),
                (file(), "there", "there/source"), (file(), "alias", "alias/source"),
                (file(), "new/", "new/source"), (file(), "a/b/c", "a/b/c"),
                (file(), "there/..", "source"), (file(), "~/x", "home/x"),
                (file(), str(self.cwd / "full"), "full"), (folder(), "copy", "copy"),
                (folder(), "there", "there"), (folder(), "there/", "there/source"),
                (folder(), "alias", "there"), (folder(), ".", "source")):
            self.assertEqual(self.upload(source, to=to, kernel=kernel), self.cwd / path, to)
            self.assertEqual((self.cwd / path).is_dir(), source.kind == "folder")
            if path != "there":
                (shutil.rmtree if source.kind == "folder" else os.unlink)(self.cwd / path)

    def test_a_folder_goes_inside_a_folder_that_holds_all_sorts_of_things(self):
        for name in "disk/me", "homes", "work/here/below", "shared":
            (self.cwd / name).mkdir(parents=True)
        (self.cwd / "homes/me").symlink_to("../disk/me")
        (self.cwd / "shared").chmod(0o1777)
        self.value(f"import os; os.environ['HOME'] = {str(self.cwd / 'homes/me')!r}\n"
                   "os.chdir('work/here')")
        for to, path in (("~", "homes/me/source"), ("../../disk", "disk/source"),
                         ("../../homes", "homes/source"), ("../../work", "work/source"),
                         (str(self.cwd / "work/here"), "work/here/source"),
                         ("../../shared", "shared/source"), ("below", "work/here/below")):
            self.assertEqual(self.upload(folder(), file(b"1", "a"), to=to), self.cwd / path)
            self.assertEqual(self.tree(self.cwd / path), {"a": b"1"})

    def test_an_error_spells_out_the_control_characters_of_a_name(self):
        self.write({"é\x1b[1m\n": b""})
        self.assert_fails(self.begin_upload(file(), to="é\x1b[1m\n"), "exists", r"é\x1b[1m\n")

    def test_a_path_starts_where_the_cells_are(self):
        self.value("import os; os.mkdir('inner'); os.chdir('inner')")
        self.assertEqual(self.upload(file(b"1")), self.cwd / "inner/source")

    def test_only_a_relative_path_needs_the_working_directory(self):
        self.write({"there/old": b""})
        self.value("import os; os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')")
        self.assert_fails(self.begin_upload(file()), "not_found", "working directory is gone")
        self.assertEqual(self.upload(folder(), to=str(self.cwd / "there")), self.cwd / "there")

    def test_a_name_that_json_cannot_hold_comes_from_the_archive(self):
        self.output_of(self.begin("upload", {"name": "a\ufffd"}, archive(file(), name=b"a\xff")))
        self.assertEqual(os.listdir(bytes(self.cwd)), [b"a\xff"])

    def test_setuid_is_dropped(self):
        self.assertEqual(stat.S_IMODE(self.upload(file(mode=0o6755)).stat().st_mode), 0o755)

    def test_folders_merge_and_keep_their_own_mode(self):
        self.write({"source/old": b"1", "source/inner/old": b"2"})
        (self.cwd / "source").chmod(0o711)
        self.upload(folder(), file(b"3", "new"), folder("inner"), file(b"4", "inner/new"))
        self.assertEqual(self.tree(self.cwd / "source"), {
            "old": b"1", "new": b"3", "inner": None, "inner/old": b"2", "inner/new": b"4"})
        self.assertEqual(stat.S_IMODE((self.cwd / "source").stat().st_mode), 0o711)

    def test_one_existing_file_refuses_all_unless_it_may_be_overwritten(self):
        self.write({"source/z": b"old", "source/was-file": b"old", "single": b"old"})
        before = self.tree()
        entries = folder(), file(b"new", "a"), file(b"new", "z"), folder("was-file")
        self.assert_fails(self.begin_upload(*entries), "exists", "source/z")
        self.assert_fails(self.begin_upload(file(b"new"), to="single"), "exists", "overwrite")
        self.assertEqual(self.tree(), before)
        self.upload(*entries, overwrite=True)
        self.upload(file(b"new"), to="single", overwrite=True)
        self.assertEqual(self.tree(), {"source": None, "source/a": b"new", "source/z": b"new",
                                       "source/was-file": None, "single": b"new"})

    def test_a_file_that_appears_meanwhile_is_not_overwritten(self):
        operation = self.begin_upload(folder(), file(b"new", "a"), file(bytes(9000), "z"), to="./")
        (self.cwd / "source").mkdir()
        operation.pause_at(5000)
        wait_until(lambda: os.listdir(self.cwd / "source"))
        self.write({"source/z": b"theirs"})
        self.assert_fails(operation.resume(), "exists")
        self.assertEqual(self.tree(), {"source": None, "source/z": b"theirs"})

    def test_a_folder_or_a_fifo_is_never_replaced(self):
        self.write({"source/inner/kept": b"1", "plain": b"2"})
        os.mkfifo(self.cwd / "fifo")
        self.assert_fails(self.begin_upload(folder(), file(b"", "inner"), overwrite=True), "exists")
        self.assert_fails(self.begin_upload(file(), to="fifo", overwrite=True), "exists", "FIFO")
        self.assert_fails(self.begin_upload(file(), to="plain/x", overwrite=True), "exists",
                          "not a folder")
        (self.cwd / "fifo").unlink()
        self.assertEqual(self.tree(), {"source": None, "source/inner": None,
                                       "source/inner/kept": b"1", "plain": b"2"})

    def test_a_link_is_written_through_only_if_it_is_the_target_itself(self):
        self.write({"real": b"old", "outside/kept": b"1", "source/x": b""})
        (self.cwd / "alias").symlink_to("real")
        (self.cwd / "source/inner").symlink_to("../outside")
        self.upload(file(b"new"), to="alias", overwrite=True)
        self.upload(folder(), folder("inner"), file(b"2", "inner/kept"), overwrite=True)
        tree = self.tree()
        self.assertEqual([tree[name] for name in ("alias", "real", "outside/kept", "source/inner")],
                         ["real", b"new", b"1", None])

    def test_nothing_shows_before_the_end_and_an_abandon_leaves_nothing(self):
        operation = self.begin_upload(folder(), file(b"1", "a"), file(bytes(99_000), "b"), to="x/y")
        operation.pause_at(90_000)
        wait_until(lambda: os.listdir(self.cwd))
        self.assertRegex(" ".join(os.listdir(self.cwd)), r"^\.holdfast-upload-\w+$")
        self.assert_fails(operation.abandon(), "interrupted")
        self.assertEqual(self.tree(), {})

    def test_a_damaged_archive_leaves_nothing(self):
        good = archive(folder(), file(b"content", "a"))
        start = encode(Entry("hfa1", b"", b"0 0 source"))
        for data in (b"", b"junk\n", b"x" * 100_000, good[:-1], good[:-len(encode(Entry("end")))],
                     good.replace(b"content", b"contemt"), good.replace(b" 420 ", b" 421 "),
                     good + b"more", start + b"file 0 0 0 -1\n", start + b"link 0 0 99999999 0\n",
                     archive(), archive(link("", b"x")), archive(file(), file()),
                     archive(file(), file(b"", "a")), archive(folder(), Entry("fifo", "a")),
                     archive(folder(), link("a", b"")), archive(folder(), file(b"", "no/parent")),
                     archive(folder(), link("a", b".."), file(b"", "a/b")),
                     *[archive(folder(), file(b"", path))
                       for path in ("..", "../out", "/out", ".", "a\0")]):
            self.assert_fails(self.begin_upload(data=data), "bad_data")
            self.assertEqual(self.tree(), {}, data[:200])

    def test_bad_names_are_refused(self):
        for arguments in {"name": ".."}, {"name": "a/b"}, {"to": "a\0"}, {"to": "x" * 300}:
            self.assert_fails(self.begin("upload", arguments, archive(file())), "bad_name")
        self.assert_fails(self.begin_upload(folder(), file(b"", "a"), file(b"", "a")), "exists")
        self.assertEqual(self.tree(), {})

    def test_a_move_that_fails_undoes_those_before_it(self):
        self.write({"source/a": b"old", "source/was-file": b"old", "source/locked/kept": b""})
        self.give_up_root()
        (self.cwd / "source").chmod(0o777)
        (self.cwd / "source/locked").chmod(0o555)
        self.addCleanup((self.cwd / "source/locked").chmod, 0o755)
        before = self.tree()
        self.assert_fails(self.begin_upload(
            folder(), file(b"new", "a"), file(b"new", "b"), folder("was-file"), folder("locked"),
            file(b"new", "locked/c"), overwrite=True), "permission_denied", "locked/c")
        self.assert_fails(self.begin_upload(file(), to="source/locked"), "permission_denied")
        self.assertEqual(self.tree(), before)

    def test_the_next_upload_clears_what_a_killed_kernel_left_but_not_a_live_ones(self):
        killed, live = self.spawn(), self.spawn()
        self.begin_upload(file(bytes(9000)), to="a", kernel=killed).pause_at(5000)
        wait_until(lambda: list(self.cwd.glob("*/0")))
        [left] = self.cwd.iterdir()
        going = self.begin_upload(file(bytes(9000)), to="b", kernel=live).pause_at(5000)
        wait_until(lambda: len(list(self.cwd.glob("*/0"))) == 2)
        os.kill(killed.supervisor(), signal.SIGKILL)
        wait_until(lambda: not is_running(killed.hello["pid"]))
        self.assertTrue(left.exists())
        self.upload(file(b"1"))
        self.output_of(going.resume())
        self.assertEqual(self.tree(), {"source": b"1", "b": bytes(9000)})

    def test_a_full_disk_leaves_nothing_and_a_mount_inside_the_target_is_merged(self):
        (self.cwd / "source/disk").mkdir(parents=True)
        script = 'mount -t tmpfs -o size=256k none "$0" && echo && exec cat'
        holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", script, self.cwd / "source/disk"],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(holder.communicate)
        if not holder.stdout.readline():
            self.skipTest("a tmpfs can't be mounted here")
        target = Path(f"/proc/{holder.pid}/root{self.cwd}/source")
        entries = folder(), file(b"1", "a"), folder("disk"), file(b"2", "disk/b")
        self.assert_fails(self.begin_upload(*entries, file(bytes(600_000), "disk/c"),
                                            to=str(target)), "disk_full", "disk/c")
        self.assertEqual(self.tree(target), {"disk": None})
        self.upload(*entries, to=str(target))
        self.assertEqual(self.tree(target), {"a": b"1", "disk": None, "disk/b": b"2"})

    def test_many_small_files(self):
        entries = [folder(), *[file(b"%d" % number, b"%04d" % number) for number in range(2000)]]
        self.upload(*entries)
        self.assertEqual(self.download("source")[1:-1], entries)


class Download(Transfer):
    def test_a_source_that_is_a_link_is_followed_and_keeps_its_name(self):
        self.write({"real/a": b"1"})
        (self.cwd / "to-folder").symlink_to("real")
        (self.cwd / "to-file").symlink_to("real/a")
        self.assertEqual([entry[:3] for entry in self.download("to-folder/")], [
            ("hfa1", b"", b"1 1 to-folder"), ("folder", b"", b""), ("file", b"a", b"1"),
            ("end", b"", b"")])
        self.assertEqual([entry.content for entry in self.download("to-file")],
                         [b"1 1 to-file", b"1", b""])
        self.assertEqual(self.download(".")[0].content, b"3 1 cwd")

    def test_what_is_not_there_is_not_found(self):
        self.write({"a": b""})
        (self.cwd / "dangling").symlink_to("nowhere")
        for path in "absent", "a/", "a/b", "dangling":
            self.assert_fails(self.begin("download", {"from": path}), "not_found", path)

    def test_special_files_are_refused_before_anything_is_sent(self):
        self.write({"inner/a": bytes(200_000)})
        os.mkfifo(self.cwd / "inner/fifo")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.cwd / "socket"))
        for path, text in (("inner", "inner/fifo is a FIFO"), ("inner/fifo", "a FIFO"),
                           ("socket", "a socket"), ("/dev/zero", "a device")):
            operation = self.begin("download", {"from": path})
            self.assert_fails(operation, "io_error", text)
            self.assertEqual(operation.output, b"")

    def test_a_file_that_does_not_tell_its_size_comes_whole(self):
        self.assertEqual(self.download("/proc/version")[1].content,
                         Path("/proc/version").read_bytes())

    def test_a_file_that_cannot_be_read_is_named(self):
        self.write({"inner/secret": b"1"})
        (self.cwd / "inner/secret").chmod(0)
        self.give_up_root()
        self.assert_fails(self.begin("download", {"from": "inner"}), "permission_denied",
                          "inner/secret")

    def test_a_source_that_changes_fails_before_its_end(self):
        first, large, last = [self.cwd / "inner" / name for name in "abc"]
        for change in (lambda: os.truncate(large, 100), lambda: os.truncate(large, 11 << 20),
                       lambda: os.utime(large, (1, 1)), lambda: first.write_bytes(b"22"),
                       last.unlink, lambda: (last.unlink(), last.mkdir())):
            shutil.rmtree(self.cwd / "inner", ignore_errors=True)
            self.write({"inner/a": b"1", "inner/b": b"", "inner/c": b"3"})
            os.truncate(large, 10 << 20)
            operation = self.begin("download", {"from": "inner"}, window=1000)
            operation.until(lambda: operation.output)
            change()
            operation.window = 1 << 20
            self.assert_fails(operation, "source_changed", "inner")
            self.assertNotIn(b"end ", operation.output)


class UploadOnFiles(Upload):
    wire = "files"


class DownloadOnFiles(Download):
    wire = "files"
