"""A whole job on another machine: the official client, real ssh, and a link that is cut."""

import base64
import contextlib
import json
import os
import select
import socket
import socketserver
import subprocess
import threading
from pathlib import Path

from harness import PROGRAM, PYTHON
from mcp_harness import ClientTest, text_of

RIG_UNAVAILABLE = 3
CLEAN = """
import csv
with open('sales.csv') as source:
    rows = {int(day): int(amount) for day, amount in csv.reader(source) if amount.strip().isdigit()}
len(rows)
"""
PLOT = """
import matplotlib.pyplot as plt, os
os.mkdir('result')
with open('result/clean.csv', 'w') as out:
    out.writelines(f'{day},{amount}\\n' for day, amount in rows.items())
plt.hist(rows.values())
plt.savefig('result/plot.png')
plt.show()
"""


class Link(socketserver.ThreadingTCPServer):
    """Forwards a loopback port, and cuts the connection that sends the megabyte's last byte."""
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.sent, self.cuts = ("127.0.0.1", port), 0, 0

    def finish_request(self, near, _):
        with contextlib.suppress(ConnectionError), socket.create_connection(self.target) as far:
            while True:
                for source in select.select([near, far], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    self.sent += len(data) * (source is near)
                    if self.sent >= 10**6 and not self.cuts:
                        self.cuts += 1
                        return
                    (far if source is near else near).sendall(data)


class Job(ClientTest):
    flavour = "sdk"

    def start_ssh(self):
        """Returns the flags that reach the rig through `self.link`."""
        rig = self.enterContext(subprocess.Popen(
            [Path(PROGRAM).with_name("holdfast-rig"), "ssh"], text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        if not (line := rig.stdout.readline()):
            optional = rig.wait() == RIG_UNAVAILABLE and os.getenv("HOLDFAST_REQUIRE_SSH") != "1"
            (self.skipTest if optional else self.fail)(f"ssh: {rig.stderr.read()}")
        way_in = json.loads(line)
        config = Path(way_in["ssh_config"]).read_text()
        self.link = self.enterContext(Link(int(config.split("Port ")[1].split()[0])))
        threading.Thread(target=self.link.serve_forever).start()
        self.addCleanup(self.link.shutdown)
        (self.root / "ssh_config").write_text(f"Port {self.link.server_address[1]}\n{config}")
        return ["--backend", way_in["backend"], "--ssh-config", self.root / "ssh_config"]

    def test_a_csv_is_uploaded_cleaned_plotted_and_downloaded_across_a_cut(self):
        if subprocess.run([PYTHON, "-c", "import matplotlib"], capture_output=True).returncode:
            self.skipTest("needs matplotlib; run tools/test --all")
        amounts = {day: day * 7919 % 1000 if day % 10 else "n/a" for day in range(300_000)}
        (self.work / "sales.csv").write_text("".join(f"{d}, {a}\n" for d, a in amounts.items()))
        (far := self.root / "far-work").mkdir()
        model = self.connect(*self.argv(["mcp", *self.start_ssh(), "--cwd", far,
                                         "--files-root", self.work]))
        self.assertEqual(model.value("import os; kept = 'SSH_CONNECTION' in os.environ; kept"),
                         "True")

        self.assertEqual(self.link.cuts, 0)
        self.assertIn(f"now at {far}/sales.csv", text_of(model.copy("upload", "sales.csv")))
        self.assertEqual(self.link.cuts, 1)

        self.assertEqual(text_of(model.execute(CLEAN)), "270000")
        self.assertRegex(text_of(model.use("list_variables")), "(?s)^kept: bool = True.*rows: dict")
        image = model.execute(PLOT)["content"][1]["data"]
        self.assertTrue(base64.b64decode(image).startswith(b"\x89PNG"))
        self.assertIn("is done: 2 files", text_of(model.copy("download", "result")))

        self.assertTrue((self.work / "result/clean.csv").read_text()
                        == "".join(f"{d},{a}\n" for d, a in amounts.items() if d % 10))
        self.assertEqual((self.work / "result/plot.png").read_bytes(),
                         (far / "result/plot.png").read_bytes())
        self.assertEqual((model.leave(), self.session_names()), (0, []))
