"""The programs that Holdfast is compared with."""
from __future__ import annotations

import importlib
import os
import subprocess
import sys
from contextlib import contextmanager
from typing import Any, Iterator

from .setting import Setting, Skipped, expect

PATIENCE_SECONDS = 120
# It captures no output and parses no final expression: the answer is always the variable `x`.
EXEC_LOOP = """
namespace = {}
for code in channel:
    exec(code, namespace)
    channel.send(repr(namespace["x"]))
"""


def package(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Skipped(f"{sys.executable} can't import {name} (tools/packages bench)") from None


class Ipykernel:
    """Over Unix sockets and without history, both of which are faster than its defaults."""

    def __init__(self, setting: Setting) -> None:
        package("ipykernel")
        folder = setting.scratch
        self.client = package("jupyter_client").BlockingKernelClient(
            transport="ipc", ip=str(folder / "ipc"), connection_file=str(folder / "kernel.json"))
        self.client.write_connection_file()
        self.process = subprocess.Popen(
            [sys.executable, "-Xfrozen_modules=off", "-m", "ipykernel_launcher", "-f",
             self.client.connection_file, "--HistoryManager.enabled=False"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, cwd=folder,
            env={**os.environ, "IPYTHONDIR": str(folder)}, start_new_session=True)
        self.printed: list[str] = []

    def __enter__(self) -> Ipykernel:
        try:
            self.client.start_channels(hb=False, stdin=False, control=False)
            self.client.wait_for_ready(PATIENCE_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.client.stop_channels()

    def value(self, code: str) -> str | None:
        request = self.client.execute(code, store_history=False, allow_stdin=False)
        value: str | None = None
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE_SECONDS)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["msg_type"] == "stream":
                self.printed.append(content["text"])
            elif message["msg_type"] == "execute_result":
                value = content["data"]["text/plain"]
            elif content.get("execution_state") == "idle":
                break
        reply = self.client.get_shell_msg(timeout=PATIENCE_SECONDS)
        expect(reply["content"]["status"], "ok", "ipykernel's status")
        return value


class Execnet:
    def __init__(self, where: str = "popen") -> None:
        self.group = package("execnet").Group()
        gateway = self.group.makegateway(f"{where}//python={sys.executable}")
        self.channel = gateway.remote_exec(EXEC_LOOP)

    def __enter__(self) -> Execnet:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()
        self.group.terminate(PATIENCE_SECONDS)

    def value(self, code: str) -> str:
        self.channel.send(code)
        return str(self.channel.receive())


@contextmanager
def piped(*argv: str, environment: dict[str, str] | None = None) -> Iterator[tuple[int, int, int]]:
    """A process's pid, stdin and stdout."""
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, **(environment or {})}) as process:
        assert process.stdin and process.stdout
        yield process.pid, process.stdin.fileno(), process.stdout.fileno()
