"""Both sides of each limit in docs/settings.md, and that the kernel's state outlasts a refusal."""

import json
import subprocess

from harness import ProgramTest, until_exists

MIB = 1 << 20
ECHO = {"name": "echo", "parameters": {"properties": {"v": {}}}}
IMPORT = "from holdfast_tools import echo\n"


def cell_of(size):
    return "#" * (size - 2) + "\n5"


def nested(depth):
    return "[" * depth + "]" * depth


class LimitTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.server.run("kept = 1")

    def tearDown(self):
        self.assert_has(self.server.run("kept"), value="1")

    def assert_error(self, response, code, phrase):
        self.assertEqual(response.get("error", {}).get("code"), code, str(response)[:300])
        self.assertIn(phrase, response["error"]["message"])

    def hold_the_kernel(self):
        cell = self.server.start("print('on')\n" + until_exists("go"), stream=True)
        self.server.incoming("output")
        return cell

    def let_go(self):
        (self.work / "go").touch()


class Sizes(LimitTest):
    def test_code(self):
        self.assert_has(self.server.run(cell_of(16 * MIB)), value="5")
        refusal = self.server.response(self.server.start(cell_of(16 * MIB + 1)))
        self.assert_error(refusal, -32602, "limit of 16777216 bytes")
        self.assert_prints(self.holdfast("exec", "-", stdin=cell_of(16 * MIB).encode()), "5\n")
        self.assert_refused(self.holdfast("exec", "-", stdin=cell_of(16 * MIB + 1).encode()),
                            "limit of 16777216 bytes")

    def test_a_line(self):
        line = '{"jsonrpc": "2.0", "id": 0, "method": "version"}'
        self.assertIn("result", self.server.exchange(line.ljust(32 * MIB)))
        self.assert_error(self.server.exchange(line.ljust(32 * MIB + 1)), -32600, "33554432 bytes")

    def test_names_and_times(self):
        for key, largest, too_large, phrase in [
            ("child", "é" * 512, "é" * 512 + "e", "1024 bytes"),
            ("backend", "cmd:env A=".ljust(8192, "a"), "cmd:env A=".ljust(8193, "a"), "8192 bytes"),
            ("timeout", 315360000, 315360001, "at most 315360000 seconds"),
            ("max_tool_calls", 10**9, 10**9 + 1, "to 1000000000"),
        ]:
            with self.subTest(key):
                self.assert_has(self.server.run("5", **{key: largest}), value="5")
                refusal = self.server.response(self.server.start("5", **{key: too_large}))
                self.assert_error(refusal, -32602, phrase)

    def test_a_batch(self):
        batch = [{"jsonrpc": "2.0", "id": 0, "method": "version"}] * 1001
        self.assertEqual(len(self.server.exchange(json.dumps(batch[1:]))), 1000)
        self.assert_error(self.server.exchange(json.dumps(batch)), -32600, "1000 requests")

    def test_a_refusal_finds_an_id_that_comes_last(self):
        for params, phrase in [(json.dumps("a" * 33 * MIB), "33554432 bytes"),
                               (nested(5000), "200 levels")]:
            start = '{"method": "version", "params": {"a": ' + params
            for end, id in [('}, "jsonrpc": "2.0", "id": 9}', 9), (', "id": 9}}', None)]:
                with self.subTest(phrase=phrase, id=id):
                    refusal = self.server.exchange(start + end)
                    self.assert_error(refusal, -32600, phrase)
                    self.assertEqual(refusal["id"], id)


class Tools(LimitTest):
    def reply_with(self, reply):
        cell = self.server.start(IMPORT + "len(echo())", tools=[ECHO])
        id = self.server.incoming("tool.call")["id"]
        self.server.send_line(f'{{"jsonrpc": "2.0", "result": {reply}, "id": "{id}"}}')
        return self.server.result(cell)

    def test_a_reply(self):
        longest = "a" * (16 * MIB - 2)
        self.assert_has(self.reply_with(f'"{longest}"'), value=str(len(longest)))
        self.assertRegex(self.reply_with(f'"{longest}a"')["error"], "ToolError.*16 MiB")
        self.assertRegex(self.reply_with(f'"{longest * 2}"')["error"], "ToolError.*33554432 bytes")
        self.assert_has(self.reply_with(nested(199)), value="1")
        self.assertRegex(self.reply_with(nested(200))["error"], "ToolError.*200 levels")

    def test_arguments(self):
        for largest, too_large, phrase in [
            (f"'a' * {16 * MIB - 200}", f"'a' * {16 * MIB}", "16 MiB"),
            (nested(199), nested(200), "200 deep"),
        ]:
            with self.subTest(phrase):
                cell = self.server.start(f"{IMPORT}v = {largest}\necho(v)", tools=[ECHO])
                self.server.answer(self.server.incoming("tool.call"), result=5)
                self.assert_has(self.server.result(cell), value="5")
                result = self.server.run(f"{IMPORT}v = {too_large}\necho(v)", tools=[ECHO])
                self.assertRegex(result["error"], f"ToolError.*{phrase}")


class Queues(LimitTest):
    def check_queue(self, count, code, phrase):
        self.hold_the_kernel()
        cells = [self.server.start(code) for _ in range(count)]
        refusal = self.server.run(code)
        self.assert_has(refusal, error_code="busy", ran="no")
        self.assertIn(phrase, refusal["error"])
        self.assert_has(self.server.run("5", session="other"), value="5")
        self.let_go()
        for cell in cells:
            self.assert_has(self.server.result(cell), value="5")

    def test_the_number_of_queued_cells(self):
        self.check_queue(1000, "5", "1000 cells")

    def test_the_size_of_queued_cells(self):
        self.check_queue(8, cell_of(16 * MIB), "128 MiB")

    def check_unanswered(self, count, padding, phrase):
        cell = self.hold_the_kernel()
        for number in range(count + 1):
            self.server.send_line(f'{{"jsonrpc": "2.0", "id": "w{number}", "method": "wait",'
                                  f'{" " * padding} "params": {{"session": "s"}}}}')
        self.assert_error(self.server.response(f"w{count}"), -32001, phrase)
        self.assertEqual(self.server.call("interrupt", session="s"), {"interrupted": True})
        for request in [cell, *(f"w{number}" for number in range(count))]:
            self.assert_has(self.server.result(request), status="interrupted")
        self.assertIn("result", self.server.exchange(
            f'{{"jsonrpc": "2.0", "id": 0, {" " * padding} "method": "version"}}'))

    def test_too_many_unanswered_requests_still_let_an_interrupt_through(self):
        self.check_unanswered(19999, 0, "20000 unanswered requests")

    def test_the_size_of_unanswered_requests(self):
        self.check_unanswered(16, 31 * MIB, "512 MiB of unanswered requests")


class Descriptors(ProgramTest):
    def limited(self, most):
        script = self.root / f"at_most_{most}"
        script.write_text(f'#!/bin/sh\nulimit -n {most}\nexec "$@"\n')
        script.chmod(0o700)
        return script

    def test_a_host_with_too_few_to_start_says_what_to_do(self):
        for most in (5, 7, 9):
            done = subprocess.run([self.limited(most), *self.argv(["exec", "1"])], env=self.env,
                                  capture_output=True, text=True, stdin=subprocess.DEVNULL)
            self.assertEqual(done.returncode, 3, done.stderr)
            self.assertIn("raise `ulimit -n`", done.stderr)

    def test_a_kernel_with_too_few_for_its_worker_names_the_cause(self):
        result = self.exec_json("1", f"--backend=cmd:{self.limited(12)}")
        self.assertIn("cannot fork a worker: Too many open files", result["kernel"]["note"])
