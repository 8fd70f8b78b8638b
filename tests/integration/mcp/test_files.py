"""`upload_file`, `download_file` and `list_variables`."""

import os
import re
import signal

from harness import PYTHON, is_running, wait_until
from mcp_harness import LONG_CELL, McpTest, text_of, whole_text_of

# A link that stops after a megabyte towards the kernel, until the test makes the file `open`.
GATE = """
import os, subprocess, sys, threading, time
child = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE)
def forward():
    passed = 0
    while data := os.read(0, 65536):
        passed += len(data)
        while passed > 10**6 and "open" not in os.listdir(sys.argv[1]):
            open(sys.argv[1] + "/held", "w").close()
            time.sleep(0.01)
        child.stdin.write(data)
        child.stdin.flush()
    child.stdin.close()
threading.Thread(target=forward, daemon=True).start()
os._exit(child.wait())
"""


class FilesTest(McpTest):
    def setUp(self):
        super().setUp()
        self.shared = self.root / "shared"
        self.shared.mkdir()
        (self.shared / "a.csv").write_text("1,2\n")

    def files(self, *flags):
        return self.mcp("--files-root", "../shared", *flags)

    def assert_says(self, answer, pattern, failed=False):
        self.assertRegex(whole_text_of(answer), pattern)
        self.assertIs(answer["isError"], failed, whole_text_of(answer))


class Transfers(FilesTest):
    def test_the_file_tools_come_only_with_a_root_and_all_descriptions_are_short(self):
        plain = self.mcp()
        names = [tool["name"] for tool in plain.call("tools/list")["tools"]]
        self.assertEqual(names[3:], ["list_variables"])
        refusal = plain.response(plain.begin("upload_file", **{"from": "a.csv"}))
        self.assertIn("--files-root", refusal["error"]["message"])
        deep = self.shared.joinpath(*["é" * 100] * 12)
        deep.mkdir(parents=True)
        tools = self.mcp("--files-root", deep).call("tools/list")["tools"]
        self.assertEqual([tool["name"] for tool in tools], [*names, "upload_file", "download_file"])
        self.assertLess(max(len(tool["description"]) for tool in tools), 2000)

    def test_a_root_that_is_no_folder_is_refused(self):
        for root in ("", "missing", "../shared/a.csv"):
            self.assert_refused(self.holdfast("mcp", "--files-root", root), "--files-root")

    def test_files_go_there_and_back_and_replace_nothing_unasked(self):
        model = self.files()
        self.assert_says(model.copy("upload", "a.csv", to="in/"), "1 file, 4 B.*work/in/a.csv$")
        model.execute("open('in/a.csv', 'a').write('3,4')")
        self.assert_says(model.copy("download", "in/a.csv"), "exists.*overwrite", failed=True)
        self.assertEqual((self.shared / "a.csv").read_text(), "1,2\n")
        self.assert_says(model.copy("download", "in/a.csv", overwrite=True), "shared/a.csv$")
        self.assert_says(model.copy("download", "in", to="out"), "is done")
        self.assertEqual((self.shared / "out/a.csv").read_text(), "1,2\n3,4")
        self.assert_says(model.copy("upload", "absent"), "not_found", failed=True)
        for wrong in ({}, {"from": 1}, {"from": ""}, {"from": "a\0"}, {"from": "a", "path": "b"}):
            self.assert_says(model.use("upload_file", **wrong), "^Nothing was done", failed=True)
        self.assertEqual((model.leave(), self.session_names()), (0, []))

    def test_no_path_or_link_leads_out_of_the_root(self):
        (self.home / "private").write_text("mine")
        (self.shared / "folder").symlink_to(self.home)
        (self.shared / "file").symlink_to("../home/private")
        model = self.files()
        model.execute(f"import os; os.mkdir('d'); os.symlink({str(self.home)!r}, 'd/link')\n"
                      "open('new', 'w').close()")
        self.assert_says(model.copy("download", "d"), "is done")
        for folder in ("../home", str(self.home), "~", "folder", "d/link", "x/../../home"):
            with self.subTest(folder):
                for answer in (model.copy("upload", f"{folder}/private"),
                               model.copy("download", "new", to=f"{folder}/"),
                               model.copy("download", "new", to=f"{folder}/private",
                                          overwrite=True)):
                    self.assert_says(answer, "outside_root", failed=True)
        self.assert_says(model.copy("upload", "file"), "outside_root", failed=True)
        model.copy("download", "new", to="file", overwrite=True)
        self.assertEqual((self.home / "private").read_text(), "mine")
        self.assertFalse((self.home / "new").exists())
        self.assertEqual(sorted(os.listdir(self.work)), ["d", "new"])

    def test_calls_that_are_sent_together_keep_their_order(self):
        model = self.files("--structured")
        calls = [model.begin("upload_file", **{"from": "a.csv"}),
                 model.begin("execute_code", code="text = open('a.csv').read()"),
                 model.begin("execute_code", code="open('b.csv', 'w').write(text * 2)"),
                 model.begin("download_file", **{"from": "b.csv"})]
        self.assert_result([model.result(call) for call in calls][-1], files=1, bytes=8)

    def test_a_transfer_behind_a_long_cell_answers_in_time_and_then_runs(self):
        model = self.files("--wait", "0.2")
        model.use("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        self.assert_says(model.use("download_file", **{"from": "go"}), "still waiting.*again")
        self.assert_says(model.use("list_variables"), "busy.*wait_for_cell", failed=True)
        (self.work / "go").touch()
        answers = [model.settle(model.use("wait_for_cell"))]
        self.assertIn("'ended'", text_of(answers[0]))
        answers += [model.execute("x"), model.execute("x")]
        self.assertTrue((self.shared / "go").exists())
        self.assertNotIn("download", text_of(answers[-1]))

    def test_a_transfer_behind_an_earlier_servers_cell_leaves_the_interrupt_to_that_cell(self):
        earlier = self.files("--session", "s")
        earlier.begin("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        earlier.leave()
        model = self.files("--session", "s", "--wait", "0.2")
        self.assert_says(model.use("upload_file", **{"from": "a.csv"}), "still waiting")
        self.assert_says(model.use("wait_for_cell"), r"(?s)\[The cell is .*upload of 'a.csv'")
        self.assertIn("KeyboardInterrupt", text_of(model.settle(model.use("interrupt_cell"))))
        self.assertEqual(model.value("x, open('a.csv').read()"), r"(41, '1,2\n')")

    def test_a_cancelled_transfer_that_waits_never_begins_and_the_cell_goes_on(self):
        model = self.files()
        cell = model.begin("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        model.cancel(model.begin("upload_file", **{"from": "a.csv"}))
        model.call("ping")
        (self.work / "go").touch()
        self.assertIn("'ended'", text_of(model.settle(model.result(cell))))
        self.assertEqual(model.value("os.path.exists('a.csv')"), "False")
        self.assertEqual(model.unclaimed, [])


class LongTransfers(FilesTest):
    def begin_held_upload(self, *flags):
        self.content = os.urandom(20 * 10**6)
        (self.shared / "big").write_bytes(self.content)
        (self.root / "gate.py").write_text(GATE)
        self.addCleanup(self.open_gate)
        model = self.files("--backend", f"cmd:{PYTHON} {self.root}/gate.py {self.root}",
                           "--cwd", self.work, *flags)
        call = model.begin("upload_file", **{"from": "big"})
        wait_until((self.root / "held").exists, "the upload is held up")
        return model, call

    def open_gate(self):
        (self.root / "open").touch()

    def assert_nothing_arrives(self, model):
        model.call("ping")
        self.open_gate()
        self.assertEqual(model.value("import os; os.listdir()"), "[]")

    def test_the_same_call_again_waits_for_the_same_transfer(self):
        model, call = self.begin_held_upload("--wait", "0.2")
        self.assert_says(model.result(call), "is still .*upload_file again")
        self.assert_says(model.use("upload_file", **{"from": "big"}), r"at [\d.]+ .?B of 20")
        self.open_gate()
        # A second upload would find the first one's copy in its way.
        self.assert_says(model.copy("upload", "big"), "is done: 1 file, 20")
        self.assertEqual((self.work / "big").read_bytes(), self.content)
        self.assert_says(model.copy("upload", "big"), "exists", failed=True)

    def test_another_answer_tells_of_an_end_for_which_no_call_waited(self):
        model, call = self.begin_held_upload("--wait", "0.2")
        model.result(call)
        self.open_gate()
        texts = [text_of(answer := model.use("execute_code", code="1"))]
        while not texts[-1].endswith("\n1") and texts[-1] != "1":
            self.assertFalse(answer["isError"], texts)
            texts.append(text_of(answer := model.use("wait_for_cell")))
        texts.append(text_of(model.use("list_variables")))
        self.assertEqual("".join(texts).count("[The upload of 'big' is done"), 1, texts)

    def test_a_cancel_stops_it(self):
        model, call = self.begin_held_upload()
        model.cancel(call)
        self.assert_nothing_arrives(model)

    def test_a_cancel_that_crosses_the_answer_stops_it(self):
        model, call = self.begin_held_upload("--wait", "0.2")
        model.result(call)
        model.cancel(call)
        self.assert_nothing_arrives(model)

    def test_interrupt_cell_stops_it_and_says_so(self):
        model, call = self.begin_held_upload("--wait", "0.2")
        model.result(call)
        interrupt = model.begin("interrupt_cell")
        model.call("ping")
        self.open_gate()
        self.assert_says(model.result(interrupt), "upload of 'big' failed .interrupted")
        self.assert_nothing_arrives(model)


class Variables(FilesTest):
    def test_each_has_a_masked_line_in_its_own_session(self):
        model = self.mcp()
        token = "ghp_" + "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i"
        model.execute(f"import os; x = 41; t = {token!r}")
        self.assertCountEqual(text_of(model.use("list_variables")).splitlines(),
                              ["x: int = 41", "t: str = '[REDACTED]'"])
        self.assert_says(model.use("list_variables", session="other"), "has no variables")
        self.assertEqual(model.value("x"), "41")

    def test_many_fit_in_the_answer_and_the_rest_are_counted(self):
        model = self.mcp("--max-output-bytes", "3000")
        model.execute("globals().update({f'name{n}': 'é' * 200 for n in range(1500)})")
        text = text_of(model.use("list_variables"))
        self.assertLessEqual(len(text.encode()), 3000)
        self.assertRegex(text, r"(?s)^name\d+: str = .*By name only: name")
        more = int(re.search(r"(\d+) more are not listed", text)[1])
        self.assertEqual(len(re.findall(r"name\d+", text)) + more, 1500)

    def test_a_list_that_waited_for_a_dying_cell_tells_the_loss_and_swallows_nothing(self):
        model = self.mcp("--wait", "0.2")
        model.use("execute_code", code=LONG_CELL + "; os._exit(1)")
        self.wait_until_begun()
        listing = model.begin("list_variables")
        model.call("ping")
        (self.work / "go").touch()
        answer = model.result(listing)
        while "(busy)" in text_of(answer):
            answer = model.use("list_variables")
        self.assert_says(answer, r"^\[STATE LOST\. ")
        answers = [model.use("execute_code", code="1")]
        answers.append(model.settle(answers[0]))
        self.assertIn("[STATE LOST. ", "".join(map(text_of, answers)))

    def test_a_loss_opens_the_list_and_is_still_told_by_the_next_cell(self):
        model = self.files("--checkpoint", "off")
        kernel = int(model.value("import os; x = 1; os.getpid()"))
        os.kill(kernel, signal.SIGKILL)
        wait_until(lambda: not is_running(kernel), "the kernel is dead")
        self.assert_says(model.use("list_variables"), r"^\[STATE LOST\. .*\n.*has no variables")
        self.assert_says(model.copy("upload", "a.csv"), "is done")
        self.assert_says(model.execute("1"), r"^\[STATE LOST\. ")
        self.assertNotIn("LOST", text_of(model.use("list_variables")))
