"""`!command`, and the magics that run a program."""
from __future__ import annotations

import os
import sys
from _signal import SIGINT, SIGKILL, raise_signal, signal  # type: ignore[import]
from typing import Any, Callable

from ..common.processes import descendants, scan, send
from . import context
from .import_hooks import find_elsewhere
from .magic_table import UsageError, expand, forget_listings, magic, say, words
from .standard_library import StandardLibrary

with StandardLibrary():
    import re
    import subprocess
    from shlex import quote
    from shutil import which

# An interrupted command has had SIGINT. It gets less time than a cell that has timed out does.
STOP_SECONDS = 1.5


class SList(list):  # type: ignore[type-arg]
    """The lines that a command printed, with the attributes that IPython gives them."""

    __module__ = "builtins"
    s = spstr = property(" ".join)
    n = nlstr = property("\n".join)
    l = list = property(list)  # noqa: E741

    def __reduce__(self) -> Any:
        return type([]), (self[:],)

    @property
    def p(self) -> Any:
        return [__import__("pathlib").Path(line) for line in self if os.path.exists(line)]

    paths = p

    def grep(self, pattern: Any, prune: bool = False, field: int | None = None) -> SList:
        test = pattern if callable(pattern) else re.compile(pattern, re.I).search
        return SList(line for line in self
                     if bool(test(line if field is None else pick(line, field))) != prune)

    def fields(self, *places: int) -> Any:
        if not places:
            return [line.split() for line in self]
        return SList(filter(None, (pick(line, *places) for line in self)))

    def sort(self, field: Any = None, nums: bool = False,  # type: ignore[override]
             **options: Any) -> SList:
        def key(line: str) -> Any:
            text = line if field is None else pick(line, field)
            return int(re.sub(r"\D", "", text) or 0) if nums else text
        options.setdefault("key", key)
        super().sort(**options)
        return self


def pick(line: str, *places: int) -> str:
    parts = line.split()
    return " ".join(parts[place] for place in places if -len(parts) <= place < len(parts))


def stop(process: Any) -> None:
    tree = descendants(process.pid, scan())
    try:
        process.communicate(timeout=STOP_SECONDS)
    except (subprocess.TimeoutExpired, ValueError):
        pass
    finally:
        if process.poll() is None:
            for each in tree + descendants(process.pid, scan()):
                send(each.pid, SIGKILL)
            process.kill()
            process.wait()


def start(argv: list[str], **streams: Any) -> Any:
    # Python would hold its output back, since it does not write to a terminal.
    return subprocess.Popen(argv, env={"PYTHONUNBUFFERED": "1", **os.environ}, **streams)


def hold_interrupts() -> Callable[[], None]:
    """Returns what lets them through again. A blocked signal would stay so in the child."""
    held: list[int] = []
    try:
        plain = signal(SIGINT, lambda number, _: held.append(number))
    except ValueError:
        # Only the main thread is interrupted.
        return lambda: None

    def resume() -> None:
        signal(SIGINT, plain)
        if held:
            raise_signal(SIGINT)

    return resume


def run(argv: list[str], script: str | None = None, **streams: Any) -> tuple[int, str, str]:
    """The exit status, and the text of those streams that were asked for with PIPE."""
    # The process writes to our descriptors itself, unless `%%capture` or the like is in the way.
    diverted = [name for name in ("stdout", "stderr") if name not in streams
                and not has_descriptor(getattr(sys, name))]
    streams.update(dict.fromkeys(diverted, subprocess.PIPE))
    # An interrupt inside `Popen` would leave a process that nothing could stop.
    resume = hold_interrupts()
    try:
        process = start(argv, stdin=None if script is None else subprocess.PIPE, **streams)
    except BaseException:
        resume()
        raise
    try:
        resume()
        data = process.communicate(script and script.encode("utf-8", "surrogateescape"))
    except BaseException as error:
        stop(process)
        # Where `subprocess` was waiting tells the reader nothing.
        raise error.with_traceback(None)
    # The command may have written or installed a module.
    forget_listings()
    out, err = [(each or b"").decode("utf-8", "replace") for each in data]
    for name in diverted:
        getattr(sys, name).write(out if name == "stdout" else err)
    return process.returncode, out, err


def has_descriptor(stream: Any) -> bool:
    try:
        stream.flush()
        return stream.fileno() in (1, 2)
    except Exception:
        return False


def own_pip() -> str:
    python = quote(sys.executable)
    if not find_elsewhere("pip") and which("uv"):
        return f"UV_PYTHON={python} uv pip"
    return python + " -m pip"


def shell_argv(command: str) -> list[str]:
    """A leading `python` or `pip` is the kernel's, unless the user has put another on PATH."""
    found = re.match(r"\s*(python|pip)3?(?=\s|$)", command)
    if found and sys.executable and (os.environ.get("PATH") == context.first_path
                                     or not which(found[0].strip())):
        program = quote(sys.executable) if found[1] == "python" else own_pip()
        command = program + command[found.end():]
    return [which("bash") or "/bin/sh", "-c", command]


def run_in_shell(command: str) -> None:
    status = context.namespace["_exit_code"] = run(shell_argv(command))[0]
    if status:
        say(f"[exit status {status}]")
    elif re.fullmatch(r"\s*(cd|export) [^;&|\n]*", command):
        instead = "%cd" if command.split()[0] == "cd" else "%env"
        say(f"Note: each `!` line has a shell of its own. For a change that lasts, use {instead}.")


@magic("%!", "!COMMAND: runs it in a shell, with {expression} and $name filled in")
def system(line: str) -> None:
    run_in_shell(expand(line))


@magic("%sx %system %%sx %%system %%!", "%sx COMMAND: returns the lines that it prints")
def getoutput(line: str, body: str = "") -> SList:
    status, text, _ = run(shell_argv(expand(f"{line}\n{body}")), stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    context.namespace["_exit_code"] = status
    return SList(text.splitlines())


@magic("%pip", "%pip ARGUMENT...: runs the pip of the kernel's interpreter")
def pip(line: str) -> None:
    # A shell would take the `>` of `numpy>=2` for a redirection.
    line = re.sub(r"(?<!\S)[A-Za-z][\w.\[\],-]*[<>]=?\d[\w.*,<>=!]*(?!\S)",
                  lambda found: quote(found[0]), expand(line))
    run_in_shell(f"{own_pip()} {line}")


def add_alias(name: str, command: str) -> None:
    magic("%" + name, f"%{name} ARGUMENT...: the same as !{command}")(
        lambda line: system(f"{command} {line}"))


def add_interpreter(name: str) -> None:
    magic("%%" + name, f"%%{name}: the same as %%script {name}")(
        lambda line, body: script(f"{name} {line}", body))


@magic("%%script", "%%script PROGRAM [--out NAME] [--err NAME] [--no-raise-error] [--bg] "
       "[--proc NAME]: gives the rest of the cell to a program")
def script(line: str, body: str) -> None:
    argv, given, rest = [], {}, iter(words(line))
    for word in rest:
        option, _, value = word.partition("=")
        if option in ("--out", "--err", "--proc"):
            given[option[2:]] = value or next(rest, "_")
        elif option in ("--bg", "--no-raise-error"):
            given[option[2:]] = ""
        else:
            argv.append(word)
    if argv[:1] in (["python"], ["python3"]) and sys.executable:
        argv[0] = sys.executable
    if not argv:
        raise UsageError("%%script needs a program, as in `%%script awk -f -`")
    if not which(argv[0]):
        # As in a notebook, and as after `!`, this is no failure of the cell.
        context.namespace.update({given[key]: "" for key in ("out", "err") if key in given})
        return say(f"The cell's script was not run: there is no {argv[0]} on PATH.")
    streams = {"std" + name: subprocess.PIPE for name in ("out", "err") if name in given}
    body += "" if body.endswith("\n") else "\n"
    if "bg" in given:
        process = start(argv, stdin=subprocess.PIPE, **streams)
        with process.stdin:
            process.stdin.write(body.encode())
        status, results = 0, {"out": process.stdout, "err": process.stderr, "proc": process}
    else:
        if argv[0] in ("bash", "sh") and argv[1:2] in ([], ["-s"]):
            # A command that reads stdin would otherwise eat the rest of the script.
            argv[1:2] = "-c", 'eval "$(cat)"', argv[0]
        status, out, err = run(argv, body, **streams)
        results = {"out": out, "err": err}
    context.namespace.update({given[key]: results[key] for key in results if key in given})
    if status and "no-raise-error" not in given:
        raise subprocess.CalledProcessError(status, line.strip())


for each_name in "ls cat cp mv rm mkdir rmdir conda mamba micromamba uv".split():
    add_alias(each_name, each_name)
for each_name, each_command in ("ll", "ls -l"), ("less", "cat"), ("more", "cat"):
    add_alias(each_name, each_command)
for each_name in "bash sh python python3 perl ruby".split():
    add_interpreter(each_name)
