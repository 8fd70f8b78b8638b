"""A caller of `holdfast mcp`, on top of the harness in tests/cli."""

import json

from harness import PATIENCE, ProgramTest, Server, until_exists, wait_until

# Ends when the test makes the file `go`.
LONG_CELL = "x = 41; print('begun'); open('begun', 'w').close()\n" + until_exists("go") + "'ended'"
PICTURES = """
import os
class Picture:
    def __init__(self, size): self.size = size
    def _repr_png_(self): return b'\\x89PNG\\r\\n\\x1a\\n' + os.urandom(self.size)
"""


def text_of(answer):
    assert answer["content"][0]["type"] == "text", answer
    return answer["content"][0]["text"]


class Model(Server):
    def begin(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def use(self, tool, **arguments):
        return self.result(self.begin(tool, **arguments))

    def settle(self, answer, **arguments):
        """Follows a cell to its end, however slow the machine is."""
        while answer.get("structuredContent", {}).get("status") == "running":
            answer = self.use("wait_for_cell", **arguments)
        return answer

    def execute(self, code, **arguments):
        session = {key: arguments[key] for key in arguments.keys() & {"session"}}
        return self.settle(self.use("execute_code", code=code, **arguments), **session)

    def value(self, code, **arguments):
        return self.execute(code, **arguments)["structuredContent"].get("value")

    def cancel(self, request):
        self.send_line(json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled",
                                   "params": {"requestId": request}}))

    def leave(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class McpTest(ProgramTest):
    def mcp(self, *flags):
        return Model(self.spawn("mcp", *flags, stderr=None))

    def wait_until_begun(self):
        wait_until((self.work / "begun").exists, "the cell has begun")

    def session_names(self):
        listing = json.loads(self.holdfast("sessions", "--json").stdout)
        return [entry["session"] for entry in listing["sessions"]]

    def assert_result(self, answer, failed=False, **expected):
        self.assert_has(answer["structuredContent"], **expected)
        self.assertIs(answer["isError"], failed, text_of(answer))
