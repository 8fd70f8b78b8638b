"""Explains an error that came from a variable which was withheld as secret."""
from __future__ import annotations

from os import environ

from ..common import origin

# An error names a variable, if at all, near the start of its message.
MESSAGE_CHARACTERS = 4000


def words_of(failure: BaseException | None) -> set[str]:
    """The words in the messages of an exception and of those that led to it."""
    chain: list[BaseException] = []
    while failure is not None and not any(failure is each for each in chain):
        chain.append(failure)
        failure = failure.__cause__ or failure.__context__
    # A NameError is about a variable of Python's.
    text = " ".join(str(each)[:MESSAGE_CHARACTERS] for each in chain
                    if not isinstance(each, NameError))
    return set("".join(each if each.isalnum() or each == "_" else " " for each in text).split())


def explain(failure: BaseException) -> str:
    """Lines to follow the traceback. Libraries name the variable in errors of their own kinds."""
    missing = {name for name in origin.withheld if name not in environ}
    names = sorted(missing and missing & words_of(failure))
    return "".join(f"Note: Holdfast withheld the environment variable {name} from cells, because "
                   f"its name looks secret. A kernel has it only if it is started with "
                   f"`--pass-env {name}`.\n" for name in names)
