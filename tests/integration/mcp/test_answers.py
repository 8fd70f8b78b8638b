"""What a model is shown by default: one text, nothing twice, within what clients accept."""

import base64
import json
import re
import subprocess
from pathlib import Path

from harness import PYTHON, until_exists, wait_until
from mcp_harness import LONG_CELL, PICTURES, McpTest, is_unfinished, text_of, whole_text_of

TRAINING = """
import os, time
from tqdm import tqdm
for epoch in range(6):
    for step in tqdm(range(300), desc=f'epoch {epoch}', mininterval=0, miniters=1):
        if epoch % 2 and step == 150:
            open(f'at{epoch}', 'w').close()
            while not os.path.exists(f'go{epoch}'): time.sleep(0.01)
    print(f'loss {epoch}')
"""


class AnswerTest(McpTest):
    def need(self, module):
        if subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode:
            self.skipTest(f"needs {module}; run tools/test --all")

    def test_what_needs_a_viewer_is_saved_and_named(self):
        model = self.mcp()
        page = "<script>vegaEmbed('#v', {})</script>"
        player = "<audio><source src='data:audio/wav;base64,AAAA'/>No support.</audio>"
        for bundle, words, content in (
                ({"image/gif": b"GIF89a"}, "image/gif", b"GIF89a"),
                ({"text/html": page, "text/plain": "alt.Chart(...)"}, "chart", page.encode()),
                ({"text/html": player}, "no text", player.encode())):
            text = text_of(model.execute(f"display({bundle!r}, raw=True)"))
            self.assertIn(words, text)
            self.assertEqual(Path(re.search(r"saved to (.*)", text)[1]).read_bytes(), content)

    def follow(self, model, answer, until=None):
        """The texts of `answer` and of the waits after it, up to the end or the text `until`."""
        texts = [whole_text_of(answer)]
        while is_unfinished(answer) and not (until and until in "".join(texts)):
            answer = model.use("wait_for_cell")
            texts.append(whole_text_of(answer))
        return "\n".join(texts) + "\n"


class NewKernels(AnswerTest):
    def test_the_first_answer_names_the_session_its_python_and_its_directory(self):
        model = self.mcp("--session", "s")
        first = model.execute("x")
        version = model.value("import platform; print(platform.python_version())")
        self.assertEqual(whole_text_of(first).splitlines()[0],
                         f"[New kernel for session 's': Python {version}, started in {self.work}. "
                         "It began with no variables.]")
        self.assertEqual((list(first), first["isError"]), (["content", "isError"], True))
        self.assertEqual(whole_text_of(model.execute("1")), "1")
        self.assertEqual(whole_text_of(self.mcp("--session", "s").execute("1")), "1")

    def test_a_loss_or_a_reset_comes_before_the_introduction(self):
        model = self.mcp()
        model.execute("1")
        self.assertRegex(whole_text_of(model.execute("2", reset=True)),
                         r"^\[The session was reset.*\n\[New kernel.*\n2$")
        died = whole_text_of(model.execute("print('last words'); import os; os._exit(7)"))
        self.assertRegex(died, r"^\[STATE LOST.*exit code 7.*\nlast words\n$")
        self.assertEqual(died.count("exit code 7"), 1)
        self.assertRegex(whole_text_of(model.execute("3")),
                         r"^\[The variables were restored.*\n\[New kernel.*\n3$")

    def test_an_introduction_whose_answer_was_cancelled_is_given_again(self):
        model = self.mcp()
        model.execute("1")
        model.cancel(model.last_id)
        self.assertRegex(whole_text_of(model.execute("2")), r"^\[New kernel.*\n2$")
        self.assertEqual(whole_text_of(model.execute("3")), "3")

    def test_a_directory_whose_name_is_not_utf8_does_not_stop_the_kernel(self):
        self.work = self.work / "caf\udce9"
        self.work.mkdir()
        self.assertRegex(whole_text_of(self.mcp().execute("1")), r"^\[New kernel.*/caf.*\n1$")

    def test_a_conversation_can_have_a_session_of_its_own(self):
        model = self.mcp()
        model.execute("x = 'shared'")
        answers = [model.use("execute_code", code=f"x = {n}", new_session=True) for n in (1, 2)]
        names = [re.search("session '(.*?)'.*as `session`", whole_text_of(answer))[1]
                 for answer in answers]
        self.assertEqual(model.value("x"), "'shared'")
        self.assertEqual(model.leave(), 0)
        model = self.mcp()
        self.assertEqual([model.value("x", session=name) for name in names], ["1", "2"])


class Waits(AnswerTest):
    def test_a_training_loop_gives_each_line_and_each_finished_bar_once(self):
        self.need("tqdm")
        model = self.mcp("--wait", "0.2")
        shown = whole_text_of(model.use("execute_code", code=TRAINING))
        for epoch in (1, 3, 5):
            wait_until((self.work / f"at{epoch}").exists, "the loop has paused")
            shown += "\n" + whole_text_of(model.use("wait_for_cell"))
            (self.work / f"go{epoch}").touch()
        shown += "\n" + self.follow(model, model.use("wait_for_cell"))
        self.assertEqual(re.findall(r"loss (\d)", shown), list("012345"))
        self.assertEqual(re.findall(r"epoch (\d): 100%.*300/300", shown), list("012345"))
        self.assertEqual(shown.count("New kernel"), 1)
        self.assertNotIn("\r", shown)

    def test_a_wait_gives_only_new_output_and_images_even_after_a_cut(self):
        model = self.mcp("--wait", "0.2")
        code = (PICTURES + "display(Picture(9)); print('early\\n' * 30000 + 'begun')\n"
                + until_exists("go") + "print('late'); display(Picture(1)); 5")
        self.follow(model, model.use("execute_code", code=code), until="begun")
        self.assertRegex(text_of(model.use("wait_for_cell")), r"^\[.*\n\[No new output.\]$")
        (self.work / "go").touch()
        rest = self.follow(model, model.use("wait_for_cell"))
        self.assertEqual([line for line in rest.splitlines() if line[:1] not in "["], ["late", "5"])
        self.assertEqual(rest.count("[Image]\n"), 1)
        again = model.use("wait_for_cell")
        self.assertRegex(text_of(again), r"^\[.*has been shown.\]$")
        self.assertEqual(len(again["content"]), 1)

    def test_output_whose_answer_was_cancelled_is_shown_again(self):
        model = self.mcp("--wait", "0.2")
        self.follow(model, model.use("execute_code", code=LONG_CELL), until="begun\n")
        model.cancel(model.last_id)
        self.assertIn("begun", text_of(model.use("wait_for_cell")))

    def test_a_cell_that_ended_unwatched_adds_only_its_rest_to_the_next_answer(self):
        model = self.mcp("--wait", "0.2")
        self.follow(model, model.use("execute_code", code=LONG_CELL), until="begun\n")
        (self.work / "go").touch()
        while "did not run" in text_of(answer := model.use("execute_code", code="x")):
            pass
        shown = self.follow(model, answer)
        self.assertRegex(shown, r"(?s)previous cell[^\n]*\n'ended'\n.*\n41\n")
        self.assertNotIn("New kernel", shown)

    def test_a_reset_gives_a_new_kernel_while_a_cell_is_stuck(self):
        model = self.mcp("--wait", "0.2")
        stuck = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n" + LONG_CELL
        self.follow(model, model.use("execute_code", code=stuck), until="begun\n")
        shown = self.follow(model, model.use("execute_code", code="'x' in globals()", reset=True))
        self.assertRegex(shown, r"(?s)New kernel.*\nFalse\n$")


class Displays(AnswerTest):
    def test_a_data_frame_is_shown_once_as_text(self):
        self.need("pandas")
        model = self.mcp()
        model.execute("import pandas; df = pandas.DataFrame({'a': range(9), 'b': 'x'})")
        printed = text_of(model.execute("print(df.head(), end='')"))
        for code in ("df.head()", "display(df.head())"):
            self.assertEqual(text_of(model.execute(code)), printed)

    def test_html_without_a_text_form_is_read_out(self):
        answer = self.mcp().execute(
            "class Page:\n def _repr_html_(self): return '<style>p{}</style><p>a &lt; <b>b</b>'\n"
            "Page()")
        self.assertEqual(text_of(answer), "a < b")


class Limits(AnswerTest):
    def test_all_texts_share_twenty_thousand_bytes_and_the_whole_is_in_a_file(self):
        model = self.mcp()
        for size in (3000, 100000):
            text = whole_text_of(model.execute(
                f"import sys; print('é\\n' * {size} + 'OUT'); display('d' * 9000)\n"
                f"print('e\\n' * {size}, file=sys.stderr); raise ValueError('the end')"))
            self.assertLessEqual(len(text.encode()), 20000)
            self.assertRegex(text, r"(?s)OUT\n.*ValueError: the end\n'ddd")
            (path,) = re.findall(re.escape(str(self.state)) + r"\S*", text)
            self.assertEqual(Path(path).read_text().count("é\n"), size)

    def test_a_long_value_keeps_both_ends_and_names_no_file(self):
        text = text_of(self.mcp().execute("list(range(100000))"))
        self.assertRegex(text, r"^\[0, 1, .*\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n.*99999\]$")

    def test_the_limit_on_text_follows_the_flag(self):
        answer = self.mcp("--max-output-bytes", "50000").execute("print('a' * 40000, end='')")
        self.assertEqual(text_of(answer), "a" * 40000)

    def test_an_answer_stays_under_a_megabyte_and_says_where_the_other_images_are(self):
        for flags in ((), ("--structured",), ("--max-output-bytes", "5000000")):
            with self.subTest(flags):
                model = self.mcp(*flags)
                model.begin("execute_code", code=PICTURES + "print('\\0' * 2000000)\n"
                            "for size in [10**6] + [10**5] * 12: display(Picture(size))")
                line = model.reader.line()
                self.assertLess(len(line.encode()), 10**6)
                answer = json.loads(line)["result"]
                shown = [base64.b64decode(block["data"]) for block in answer["content"][1:]]
                saved = [Path(path).read_bytes()
                         for path in re.findall(r"saved to (.*\.png)", text_of(answer))]
                self.assertTrue(shown)
                self.assertEqual(len({*shown, *saved}), 13)
