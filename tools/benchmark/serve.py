"""A plain, blocking client of `holdfast serve`."""
from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any, Iterator

from .setting import Setting, WrongAnswer, expect

Json = dict[str, Any]
SESSION = "bench"


class Host:
    """Its one tool adds one to a number, and its `client` backend is this machine."""

    def __init__(self, setting: Setting, *flags: str, environment: dict[str, str] | None = None):
        scratch = setting.scratch
        self.process = subprocess.Popen(
            [setting.programs / "holdfast", "serve", f"--state-dir={scratch}/state",
             f"--python={sys.executable}", *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1 << 16, start_new_session=True,
            env={**os.environ, "XDG_CONFIG_HOME": str(scratch), "TMPDIR": str(scratch),
                 **(environment or {})})
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.sessions: set[str] = set()
        self.requests = 0
        self.commands = 0
        self.streamed: list[str] = []

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            for session in self.sessions if self.process.poll() is None else ():
                self.close(session)

    def write(self, message: Json) -> None:
        self.input.write(json.dumps(message).encode() + b"\n")
        self.input.flush()

    def send(self, method: str, params: Json) -> None:
        self.requests += 1
        self.write({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params})

    def messages(self) -> Iterator[Json]:
        """Answers the host's requests, and yields the rest."""
        for line in self.output:
            message = json.loads(line)
            if "method" in message and "id" in message:
                result = self.answer(message["method"], message["params"])
                self.write({"jsonrpc": "2.0", "id": message["id"], "result": result})
            else:
                yield message

    def answer(self, method: str, params: Json) -> object:
        if method == "tool.call":
            return params["args"]["number"] + 1
        self.commands += 1
        done = subprocess.run(params["command"], shell=True, input=params["stdin"], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return {"output": done.stdout, "returncode": done.returncode}

    def result(self) -> Json:
        """Waits for the answer to the latest request."""
        for message in self.messages():
            if "id" not in message:
                self.streamed.append(message["params"]["text"])
            elif message["id"] == self.requests:
                expect(message.get("error"), None, "the JSON-RPC error")
                result: Json = message["result"]
                return result
        raise WrongAnswer("holdfast serve ended without an answer")

    def start(self, code: str, session: str = SESSION, **options: object) -> None:
        self.sessions.add(session)
        self.send("execute", {"session": session, "code": code, **options})

    def execute(self, code: str, session: str = SESSION, **options: object) -> Json:
        self.start(code, session, **options)
        result = self.result()
        expect((result["status"], result.get("error"), result["kernel"]["mode"]),
               ("success", None, "session"), "the cell's outcome")
        return result

    def value(self, code: str) -> str | None:
        return self.execute(code).get("value")

    def close(self, session: str = SESSION) -> None:
        self.send("close", {"session": session})
        self.result()
