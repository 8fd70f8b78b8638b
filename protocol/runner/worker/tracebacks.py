"""Turns an exception into a short message and a traceback without the runner's frames."""
from __future__ import annotations

import sys
from typing import Any

from ..common.loader import FILE_PREFIX
from . import sources

# Of the 32 KiB that `error` may take, at up to four bytes each.
MESSAGE_CHARACTERS = 8000
traceback: Any = None


def exit_code(failure: BaseException) -> int:
    """What a script would exit with."""
    if not isinstance(failure, SystemExit):
        return 1
    code = failure.code
    return 0 if code is None else (code & 255 or int(code != 0)) if isinstance(code, int) else 1


def shorten(text: str, limit: int, subject: object) -> str:
    """Keeps whole lines, else the type's name: the host can't mask a secret that is cut in two."""
    if len(text) <= limit:
        return text
    return (text[:limit].rpartition("\n")[0] or type(subject).__name__[:limit]) + " [...]"


def hide_runner(summary: Any) -> None:
    pending, seen = [summary], set()
    while pending:
        each = pending.pop()
        if each is not None and id(each) not in seen:
            seen.add(id(each))
            each.stack[:] = [frame for frame in each.stack
                             if not frame.filename.startswith(FILE_PREFIX)]
            pending += [each.__cause__, each.__context__, *(vars(each).get("exceptions") or ())]


def report_thread(event: Any, plain_hook: Any) -> None:
    """`threading.excepthook`. Python's own looks for source in files, and shows our frames."""
    try:
        # Not through `StandardLibrary`, which would change the path under the other threads.
        summary = __import__("traceback").TracebackException(*event[:3])
        hide_runner(summary)
        text = f"Exception in thread {event.thread.name}:\n" + "".join(summary.format())
        if event.exc_type is not SystemExit:
            sys.stderr.write(text)
    except Exception:
        plain_hook(event)


def describe_fully(failure: BaseException) -> tuple[str, str]:
    global traceback
    from .standard_library import StandardLibrary
    # Formatting imports modules too.
    with StandardLibrary():
        traceback = traceback or __import__("traceback")
        sources.publish_all(traceback.linecache)
        if isinstance(failure, SyntaxError) and not failure.text and failure.lineno:
            failure.text = traceback.linecache.getline(failure.filename or "", failure.lineno)
        summary = traceback.TracebackException(type(failure), failure, failure.__traceback__)
        hide_runner(summary)
        if not summary.stack:
            # Older versions print the heading if there was a traceback, however empty.
            summary.exc_traceback = None
        lines = [line for line in summary.format_exception_only() if not line.startswith(" ")]
        return lines[0].rstrip("\n"), "".join(summary.format())


def describe_plainly(failure: BaseException) -> tuple[str, str]:
    """Needs no import, for a cell that has broken `traceback` or the import system."""
    message = type(failure).__name__
    try:
        message += f": {failure}"
    except BaseException:
        pass
    text = "Traceback (most recent call last):\n"
    entry = failure.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if not code.co_filename.startswith(FILE_PREFIX):
            text += f'  File "{code.co_filename}", line {entry.tb_lineno}, in {code.co_name}\n'
        entry = entry.tb_next
    return message, f"{text}{message}\n"


def hint_at_magic(message: str) -> str:
    """IPython runs these without their `%`. Here they are valid Python, and keep that meaning."""
    for name in "ls", "pwd", "cd", "who", "whos":
        if message.startswith(f"NameError: name '{name}' is not defined"):
            return f"Note: for the notebook's command, write %{name}.\n"
    return ""


def describe(failure: BaseException) -> tuple[str, str]:
    try:
        message, text = describe_fully(failure)
    except BaseException:
        message, text = describe_plainly(failure)
    try:
        text += hint_at_magic(message)
        from .withheld import explain
        text += explain(failure)
    except BaseException:
        pass
    message = message.encode("utf-8", "backslashreplace").decode()
    return shorten(message, MESSAGE_CHARACTERS, failure), text
