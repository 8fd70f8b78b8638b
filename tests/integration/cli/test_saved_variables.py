"""`save`, `restore` and `fork`, and what the commands and `serve` say after a restore."""

import json
import re

from harness import STATE, ProgramTest


def lost_in(answer):
    return [entry["name"] for entry in answer["lost"]]


class Commands(ProgramTest):
    def test_variables_move_to_another_backend_through_a_file(self):
        self.exec_json(STATE)
        saved = self.holdfast("save", "out/state")
        self.assertRegex(saved.stdout, r"^saved \d+ names, .*B, to out/state\n$")
        self.assertIn("left out conn: ", saved.stderr)
        self.assertEqual((self.work / "out/state").stat().st_mode & 0o777, 0o600)
        there = ("--backend", "cmd:env", "--wire", "files")
        self.exec_json("y = 1", *there)
        restored = self.holdfast("restore", "--json", "out/state", *there)
        self.assertEqual(lost_in(json.loads(restored.stdout)), ["conn"])
        self.assert_prints(self.holdfast("exec", *there, "f(), 'y' in dir()"), "(42, False)\n")

    def test_a_bad_file_is_refused_and_both_it_and_the_kernel_are_kept(self):
        self.exec_json("import os; x = os.urandom(3_000_000)")
        self.holdfast("save", "state")
        damaged = bytearray((self.work / "state").read_bytes())
        damaged[len(damaged) // 2] ^= 1
        for content, reason in (damaged, "checksum"), (b"a,b\n", "not a file of variables"):
            (self.work / "state").write_bytes(content)
            done = self.holdfast("restore", "state")
            self.assert_prints(done, "", code=1)
            self.assertIn(reason, done.stderr)
        self.assert_has(json.loads(self.holdfast("save", "--json", "state").stdout),
                        error_code="exists")
        self.assertEqual([path.read_bytes() for path in self.work.iterdir()], [b"a,b\n"])
        self.assert_has(self.exec_json("len(x)")["kernel"], reused=True, state_reset=False)

    def test_a_forked_child_has_a_copy_of_its_own(self):
        self.exec_json(STATE)
        done = self.holdfast("exec", "--child", "c", "--fork", "x += 1; f()")
        self.assert_prints(done, "43\n")
        self.assertIn("left out conn: ", done.stderr)
        self.assert_prints(self.holdfast("exec", "f()"), "42\n")
        self.assert_has(self.exec_json("f()", "--child", "c", "--fork"), value="42")

    def test_bad_arguments_are_refused(self):
        self.assert_refused(self.holdfast("exec", "--fork", "1"), "--child")
        self.assert_refused(self.holdfast("exec", "--fork", "--child=c", "--reset", "1"), "both")
        self.assert_refused(self.holdfast("save"), "FILE")

    def test_a_stale_cell_does_not_run_until_it_is_sent_again(self):
        self.exec_json("x = 1", "--checkpoint", "auto")
        self.make_stale(lambda code: self.exec_json(code, "--checkpoint", "auto"))
        self.exec_json("import os; os._exit(1)", "--checkpoint", "auto")
        done = self.holdfast("exec", "--checkpoint", "auto", "x")
        self.assert_prints(done, "", code=3)
        self.assertRegex(done.stderr, "(?s)were restored as they were.*did not run")
        self.assert_prints(self.holdfast("exec", "--checkpoint", "auto", "x"), "1\n")

    def test_a_cell_without_checkpoints_starts_clean_and_destroys_none(self):
        self.exec_json("x = 1", "--checkpoint", "auto")
        self.wait_for_checkpoint()
        died = self.exec_json("import os; os._exit(1)")
        self.assertIn("`--checkpoint auto`", died["kernel"]["note"])
        clean = self.exec_json("'x' in dir()")
        self.assert_has(clean, value="False")
        kept = re.search(r"kept on the backend in (\S+),", clean["kernel"]["note"])[1]
        self.holdfast("download", kept, "state")
        self.holdfast("restore", "state")
        self.assert_prints(self.holdfast("exec", "x"), "1\n")

    def test_a_save_with_no_variables_does_not_replace_one_that_has_some(self):
        for _ in range(2):
            self.assertEqual(self.holdfast("save", "state").returncode, 0)
        self.exec_json("x = 1")
        self.assertEqual(self.holdfast("save", "state").returncode, 0)
        before = (self.work / "state").read_bytes()
        done = self.holdfast("save", "--session", "mistyped", "state")
        self.assert_prints(done, "", code=1)
        self.assertIn("no variables", done.stderr)
        self.assertEqual([path.read_bytes() for path in self.work.iterdir()], [before])

    def test_mcp_and_the_repl_keep_checkpoints_by_default(self):
        for command, default in ("mcp", "auto"), ("repl", "auto"), ("exec", "off"):
            shown = " ".join(self.holdfast(command, "--help").stdout.split())
            self.assertRegex(shown, rf"--checkpoint auto\|off .*?\(default: {default}\)")


class Serve(ProgramTest):
    def error_of(self, server, method, **params):
        return server.response(server.send(method, session="s", **params))["error"]

    def test_the_three_methods(self):
        server = self.serve()
        server.run(STATE)
        saved = server.call("save", session="s", to="state")
        self.assertEqual((set(saved), lost_in(saved), saved["bytes"]),
                         ({"names", "bytes", "lost"}, ["conn"],
                          (self.work / "state").stat().st_size))
        loaded = {"names": saved["names"], "lost": saved["lost"]}
        self.assertEqual(server.call("restore", session="t", **{"from": "state"}), loaded)
        self.assertEqual(server.call("fork", session="t", child="c", cwd=str(self.home)),
                         {**loaded, "lost": []})
        self.assertEqual(server.run("import os; f(), os.getcwd()", session="t", child="c")["value"],
                         repr((42, str(self.home))))
        self.assertIn("'child'", self.error_of(server, "fork")["message"])

    def test_a_lost_kernel_is_not_saved_or_forked_as_an_empty_one(self):
        server = self.serve()
        self.kill_kernel(server.run("import os; os.getpid()")["value"])
        for method, params in ("save", {"to": "state"}), ("fork", {"child": "c"}):
            self.assert_has(self.error_of(server, method, **params)["data"],
                            error_code="state_lost", state_lost=True)
        self.assertEqual(list(self.work.iterdir()), [])

    def test_answers_tell_of_a_restore_until_a_result_that_was_not_cancelled_has(self):
        server = self.serve("--checkpoint", "auto")
        server.run(STATE)
        self.wait_for_checkpoint()
        server.run("import os; os._exit(1)")
        for answer in (server.call("get", session="s", name="x"),
                       server.call("variables", session="s"),
                       server.call("save", session="s", to="state"),
                       server.call("fork", session="s", child="c")):
            self.assert_has(answer["restored"], cell=1, cells_missed=0)
        missing = self.error_of(server, "get", name="conn")
        self.assertEqual(missing["data"]["error_code"], "state_lost")
        self.assertIn("It was not restored (", missing["message"])
        self.assertEqual(self.error_of(server, "get", name="z")["data"]["error_code"], "not_found")
        self.assertEqual(lost_in(server.run("x")["kernel"]["restored"]), ["conn"])
        server.call("cancel", request=server.last_id)
        self.assertEqual(lost_in(server.run("x")["kernel"]["restored"]), ["conn"])
        self.assertNotIn("restored", server.run("x")["kernel"])
