"""The official clients, each driven through driver.mjs."""

import base64
import json
import re
import subprocess
import unittest

from harness import PYTHON
from mcp_harness import LONG_CELL, PICTURES, ROOT, ClientTest, text_of


class ClientCases:
    def test_the_readme_example_gives_a_persistent_kernel_that_ends_with_the_client(self):
        example = re.search(r'\{\s*"mcpServers".*?(?=```)', (ROOT / "README.md").read_text(), re.S)
        (server,) = json.loads(example[0])["mcpServers"].values()
        self.assertTrue(server["command"].endswith("holdfast"))
        model = self.connect(*self.argv(server["args"]))
        description = model.call("describe")
        self.assertEqual(description["server"]["name"], "holdfast")
        self.assertEqual(description.get("version"), self.version)
        self.assertEqual([tool["name"] for tool in model.call("tools/list")["tools"]],
                         ["execute_code", "wait_for_cell", "interrupt_cell", "list_variables"])
        model.execute("x = 41")
        self.assertEqual(text_of(model.execute("x + 1")), "42")
        self.assertTrue(model.execute("1 / 0")["isError"])
        self.assertTrue(model.use("execute_code")["isError"])

        running = model.begin("execute_code", code=LONG_CELL)
        self.wait_until_begun()
        model.cancel(running)
        self.assertEqual(model.value("x"), "41")

        many = model.execute(PICTURES + "for _ in range(11): display(Picture(10**5))")
        self.assertEqual(many["content"][1]["mimeType"], "image/png")
        self.assertEqual(model.leave(), 0)
        self.assertEqual(self.session_names(), [])

    def test_a_long_cell_can_be_followed_and_stopped(self):
        model = self.connect(*self.argv(["mcp", "--wait", "0.2", "--structured"]))
        self.assert_result(model.use("execute_code", code=LONG_CELL), status="running")
        self.wait_until_begun()
        self.assert_result(model.use("wait_for_cell"), status="running")
        self.assert_result(model.use("interrupt_cell"), status="interrupted")


class Sdk(ClientCases, ClientTest):
    flavour, version = "sdk", None


class ClientWithHandshake(ClientCases, ClientTest):
    flavour, version = "handshake", "2025-11-25"


class ClientThatNegotiates(ClientCases, ClientTest):
    flavour, version = "auto", "2026-07-28"

    def test_a_matplotlib_figure_arrives_as_an_image(self):
        if subprocess.run([PYTHON, "-c", "import matplotlib"], capture_output=True).returncode:
            raise unittest.SkipTest("needs matplotlib; run tools/test --all")
        model = self.connect(*self.argv(["mcp", "--structured"]))
        answer = model.execute("import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()")
        image = answer["content"][1]["data"]
        self.assertTrue(base64.b64decode(image).startswith(b"\x89PNG"))
        self.assertEqual(answer["structuredContent"]["displays"][0]["image/png"], image)
