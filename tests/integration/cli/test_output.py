"""Long output and secrets through the whole product. Every secret here is made up."""

import json
import stat
from pathlib import Path

from harness import PATIENCE, ProgramTest, print_later, until_exists, wait_until

TOKEN_BODY = "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i"
TOKEN = "ghp_" + TOKEN_BODY
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7madeUpKey0Tx"
PEM = "-----BEGIN PRIVATE KEY-----\n" + (KEY_LINE + "\n") * 5 + "-----END PRIVATE KEY-----\n"


def bytes_under(directory):
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


class LongOutput(ProgramTest):
    def test_the_middle_is_cut_and_the_whole_is_in_a_private_file(self):
        result = self.exec_json("print('a' * 200000); print('END')")
        self.assert_has(result, stdout_truncated=True, stdout_bytes_total=200005,
                        stdout_bytes_captured=50000, stdout_bytes_omitted=150005)
        self.assertRegex(result["output"], r"(?s)^a{20000}[^a].*[^a]a{29995}\nEND\n$")
        spill = Path(result["stdout_spill_path"])
        self.assertEqual(spill.read_text(), "a" * 200000 + "\nEND\n")
        self.assertEqual(stat.S_IMODE(spill.stat().st_mode), 0o600)

    def test_a_result_has_the_last_redraw_while_chunks_and_the_spill_file_have_all(self):
        server = self.serve("--max-output-bytes", "100")
        drawn = "".join(f"\r{n}%" for n in range(101)) + "\n"
        result = server.run(f"print({drawn!r}, end='')", stream=True)
        self.assert_has(result, output="100%\n", stdout_truncated=False,
                        stdout_bytes_captured=len(drawn))
        self.assertEqual(server.streamed(), drawn)
        result = server.run(f"print({drawn!r} + 'a' * 200, end='')")
        self.assertEqual(Path(result["stdout_spill_path"]).read_bytes().decode(), drawn + "a" * 200)

    def test_a_flood_that_nobody_reads_leaves_memory_and_disk_bounded_and_counts_exact(self):
        server = self.serve()
        cell = server.start("for _ in range(50000): print('w' * 8000)\nopen('done', 'w').close()\n"
                            + until_exists("go") + "os.getppid()", stream=True)
        wait_until((self.work / "done").exists, "400 MB have been printed")
        self.assertLess(bytes_under(self.remote), 20e6)
        (self.work / "go").touch()
        result = server.result(cell)
        self.assert_has(result, status="success", stdout_bytes_total=50000 * 8001)
        self.assertEqual(result["stdout_bytes_captured"] + result["stdout_bytes_omitted"],
                         50000 * 8001)
        supervisor = Path(f"/proc/{result['value']}/status").read_text()
        self.assertLess(int(supervisor.split("VmHWM:")[1].split()[0]), 100_000)
        self.assert_peak_below(server, 100)
        self.assertLess(bytes_under(self.state), 6e6)

    def test_an_endless_flood_ends_at_its_timeout_with_its_output(self):
        result = self.exec_json("while True: print('w' * 8000)", "--timeout", "2")
        self.assert_has(result, status="timeout", stdout_truncated=True)
        self.assertTrue(result["output"].startswith("w" * 8000 + "\n"))


class Secrets(ProgramTest):
    def setUp(self):
        super().setUp()
        self.env["MY_PASSWORD"] = "correct horse battery"
        self.server = self.serve("--log-level", "trace", "--pass-env", "MY_PASSWORD")
        self.results = []

    def run_cell(self, code, **params):
        self.results.append(self.server.run(code, stream=True, **params))
        return self.results[-1]

    def assert_nowhere(self, secret):
        """No eight characters of it, in what was sent, logged or stored."""
        self.server.process.stdin.close()
        self.server.process.wait(PATIENCE)
        places = {"results": json.dumps(self.results), "stdout": self.server.streamed(),
                  "stderr": self.server.streamed("stderr")}
        for path in [self.root / "log", *self.state.rglob("*")]:
            if path.is_file():
                places[str(path)] = path.read_text(errors="replace")
        pieces = [secret[at:at + 8] for at in range(len(secret) - 7)]
        leaks = [name for name, text in places.items() if any(piece in text for piece in pieces)]
        self.assertEqual(leaks, [])

    def test_a_token_is_masked_however_it_leaves_the_cell(self):
        self.run_cell(f"import os, sys, threading; t = {TOKEN!r}")
        for code, field in [
            ("print('see', t)", "output"),
            ("print('see', t, file=sys.stderr)", "output"),
            (f"raise ValueError('see {TOKEN}')", "error"),
            ("'see ' + t", "value"),
            ("print('see \\x1b[31m' + t[:9] + '\\x1b[0m' + t[9:])", "output"),
            ("print('see', t[:9] + '\\u200b' + t[9:])", "output"),
            ("print('ab ' * 50000, t, 'ab ' * 50000, 'see')", "output"),
            ("class H:\n def _repr_html_(self): return 'see ' + t\nH()", "displays"),
            ("print('see', t); os._exit(1)", "output"),
        ]:
            self.assertIn("see", str(self.run_cell(code)[field]), code)
        self.assert_nowhere(TOKEN_BODY)

    def test_a_token_in_background_output_is_masked(self):
        self.run_cell(print_later("see " + TOKEN))
        self.let_it_print()
        self.assertIn("see", self.run_cell("1")["background_output"])
        self.assert_nowhere(TOKEN_BODY)

    def print_across_the_cuts(self, secret):
        half = len(secret) // 2
        result = self.run_cell(f"s = {secret!r}\nprint('.' * {20000 - half}, s, '.' * 50000, s, "
                               f"'.' * {30000 - half})")
        self.assertTrue(result["stdout_truncated"])

    def print_in_two_chunks(self, secret):
        first, second = secret[:len(secret) // 2], secret[len(secret) // 2:]
        cell = self.server.start(f"print('first\\n' + {first!r}, end='', flush=True)\n"
                                 + until_exists("go") + f"print({second!r}, 'last')", stream=True)
        self.server.unclaimed.append(
            self.server.claim(lambda message: "first" in message["params"]["text"]))
        (self.work / "go").touch()
        self.results.append(self.server.result(cell))
        self.assertRegex(self.server.streamed(), "(?s)first\n.+last\n$")

    def test_a_token_across_a_cut_or_two_chunks_is_masked(self):
        self.print_in_two_chunks(TOKEN)
        self.print_across_the_cuts(TOKEN)
        self.assert_nowhere(TOKEN_BODY)

    def test_a_private_key_across_a_cut_or_two_chunks_is_masked(self):
        self.print_in_two_chunks(PEM)
        self.print_across_the_cuts(PEM)
        self.assert_nowhere(KEY_LINE)

    def test_the_value_of_a_passed_variable_is_masked(self):
        result = self.run_cell("import os; p = os.environ['MY_PASSWORD']; print(len(p), p); p")
        self.assertTrue(result["output"].startswith("21 "), result)
        self.assert_nowhere("correct horse battery")

    def test_only_the_secret_part_changes(self):
        harmless = ('MAX_TOKENS=100 f"postgresql://{u}:{p}@{h}" +1 415 555 0100\n'
                    "3f786850e387550fdab836ed7e6dc881de23001b\n"
                    "123e4567-e89b-12d3-a456-426614174000 schema.am_monthly_totals_2026\n")
        self.assert_has(self.run_cell(f"print({harmless!r}, end='')"), output=harmless)
        output = self.run_cell("print('SERVICE_API_KEY=Zq8vN2xLp0Rt5Yw7Kd3M')\n"
                               "print('postgresql://u:hunter22@h')")["output"]
        self.assertRegex(output, r"^SERVICE_API_KEY=(?!Zq8v).+\npostgresql://u:(?!hunter).+@h\n$")

    def test_exec_masks_both_of_its_streams(self):
        done = self.holdfast("exec", f"t = 'see {TOKEN}'; print(t); raise ValueError(t)")
        for text in (done.stdout, done.stderr):
            self.assertIn("see", text)
            self.assertNotIn(TOKEN_BODY[8:], text)
