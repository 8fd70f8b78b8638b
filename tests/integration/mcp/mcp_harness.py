"""A caller of `holdfast mcp`, on top of the harness in tests/integration/cli."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import PATIENCE, ProgramTest, Server, until_exists, wait_until

ROOT = Path(__file__).resolve().parents[3]
CLIENTS = Path(os.environ.get("HOLDFAST_MCP_CLIENTS", ROOT / "build/mcp-clients"))
# Ends when the test makes the file `go`.
LONG_CELL = "x = 41; print('begun'); open('begun', 'w').close()\n" + until_exists("go") + "'ended'"
PICTURES = """
import os
class Picture:
    def __init__(self, size): self.size = size
    def _repr_png_(self): return b'\\x89PNG\\r\\n\\x1a\\n' + os.urandom(self.size)
"""


def whole_text_of(answer):
    assert answer["content"][0]["type"] == "text", answer
    return answer["content"][0]["text"]


def text_of(answer):
    """Without the line that introduces a new kernel."""
    return re.sub(r"(?m)^\[New kernel .*\n", "", whole_text_of(answer))


def is_unfinished(answer):
    return re.search(r"(?m)^\[The (cell is still running|cell is not known|cell was asked|"
                     r"kernel has not answered)", text_of(answer))


class Model(Server):
    def begin(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def use(self, tool, **arguments):
        return self.result(self.begin(tool, **arguments))

    def settle(self, answer, **arguments):
        """Follows a cell to its end, however slow the machine is."""
        while is_unfinished(answer):
            answer = self.use("wait_for_cell", **arguments)
        return answer

    def execute(self, code, **arguments):
        session = {key: arguments[key] for key in arguments.keys() & {"session"}}
        return self.settle(self.use("execute_code", code=code, **arguments), **session)

    def value(self, code, **arguments):
        return text_of(self.execute(code, **arguments)).splitlines()[-1]

    def copy(self, way, source, **arguments):
        """Follows a transfer to its end."""
        while True:
            answer = self.use(f"{way}_file", **{"from": source}, **arguments)
            if not re.match(r"The \w+ of .* is still", text_of(answer)):
                return answer

    def cancel(self, request):
        self.send_line(json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled",
                                   "params": {"requestId": request}}))

    def leave(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class McpTest(ProgramTest):
    flags = ()

    def mcp(self, *flags):
        return Model(self.spawn("mcp", *self.flags, *flags, stderr=None))

    def wait_until_begun(self):
        wait_until((self.work / "begun").exists, "the cell has begun")

    def session_names(self):
        listing = json.loads(self.holdfast("sessions", "--json").stdout)
        return [entry["session"] for entry in listing["sessions"]]

    def assert_result(self, answer, failed=False, **expected):
        self.assert_has(answer["structuredContent"], **expected)
        self.assertIs(answer["isError"], failed, text_of(answer))


def node_is_recent():
    check = "process.exit(parseInt(process.versions.node) < 18 ? 1 : 0)"
    return shutil.which("node") and subprocess.run(["node", "-e", check]).returncode == 0


class ClientTest(McpTest):
    """For the official client that `flavour` names, as driver.mjs knows them."""

    def setUp(self):
        if not (node_is_recent() and (CLIENTS / "installed").exists()):
            self.skipTest("needs Node.js and the MCP clients from npm; run tools/test --all")
        super().setUp()

    def connect(self, *command):
        driver = subprocess.Popen(
            ["node", Path(__file__).with_name("driver.mjs"), self.flavour, *command],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=self.work,
            env={**self.env, "HOLDFAST_MCP_CLIENTS": str(CLIENTS)})
        return Model(self.enterContext(driver))
