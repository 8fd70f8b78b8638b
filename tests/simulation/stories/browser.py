"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import subprocess
import tempfile

from harness import PATIENCE, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-sandbox",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--remote-debugging-pipe", "--window-size=1280,800"]


class Browser:
    def __init__(self, program):
        self.profile = tempfile.TemporaryDirectory(prefix="hf-browser-", ignore_cleanup_errors=True)
        # Chromium wants the pipe as fds 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *FLAGS,
             f"--user-data-dir={self.profile.name}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.buffer = b""
        self.last_id = 0
        self.events = []
        self.session = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Network"):
            self.call(domain + ".enable")

    def close(self):
        # It leaves when its pipe ends.
        self.process.stdin.close()
        self.process.wait(PATIENCE)
        self.process.stdout.close()
        self.profile.cleanup()

    def read(self):
        while b"\0" not in self.buffer:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            chunk = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            assert chunk, "Chromium does not answer"
            self.buffer += chunk
        message, _, self.buffer = self.buffer.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.read()).get("id") != self.last_id:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        loaded = f"location.href === {json.dumps(path.as_uri())} && document.readyState"
        wait_until(lambda: self.value(loaded) == "complete", "the page has loaded")

    def each(self, selector, expression):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{nodes}.map((node) => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.innerText")

    def box(self, selector):
        return self.each(selector, "node.getBoundingClientRect().toJSON()")[0]

    def mouse(self, kind, x, y):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1,
                  buttons=int(kind != "mouseReleased"))

    def click(self, selector, drag=0):
        """With the mouse, so that whatever covers the element would get it."""
        box = self.box(selector)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.mouse("mousePressed", x, y)
        self.mouse("mouseMoved", x + drag, y)
        self.mouse("mouseReleased", x + drag, y)
