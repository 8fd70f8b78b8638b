"""Sets up the working directory and the variables that cells see."""
from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from ..common import keeper_link, origin
from .stdio import Failed

if TYPE_CHECKING:
    from ..common.codec import Json

# Short words count only alone or at the end: MAX_TOKENS and KEYBOARD are no secrets.
SECRET_WORDS = {"KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "CREDS", "DSN", "JWT", "BEARER"}
SECRET_ENDINGS = ("TOKEN", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "AUTHKEY", "AUTHORIZATION")
SECRET_PARTS = ("SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL")
HARMLESS = ("PWD", "SSH_AUTH_SOCK")


def looks_secret(name: str) -> bool:
    if name in HARMLESS:
        return False
    if not name.isupper():
        name = "".join([f"_{now}" if now.isupper() and before.islower() else now
                        for before, now in zip(" " + name, name)]).upper()
    for part in SECRET_PARTS:
        if part in name:
            return True
    for word in name.replace("-", "_").replace(".", "_").split("_"):
        word = word.rstrip("0123456789")
        if word in SECRET_WORDS or word.endswith(SECRET_ENDINGS):
            return True
    return False


def close_inherited() -> None:
    """A descriptor that leaked into this command could hold its transport open for good."""
    try:
        os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)
    except (OSError, ValueError):
        os.closerange(3, 256)


def bases(request: Json) -> list[str]:
    """Where a private directory may go, best first."""
    given = request.get("remote_dir")
    places = [given] if given else [os.environ.get("TMPDIR"), "/tmp", "/dev/shm"]
    return [os.path.abspath(os.path.expanduser(place)) for place in places if place]


def is_own_environment() -> bool:
    """Whether the interpreter is a virtual or conda environment's, whose `pip` cells expect."""
    return sys.prefix != sys.base_prefix or os.path.isdir(sys.prefix + "/conda-meta")


def prepare(request: Json) -> list[str]:
    """Returns the values of `pass_env`."""
    name = request.get("id")
    if not isinstance(name, str) or len(name) != 16 or name.strip("0123456789abcdefABCDEF"):
        raise Failed("the kernel's id is not 16 hex digits")
    close_inherited()
    keeper_link.join()
    environ = os.environ
    try:
        origin.start_directory = os.getcwd()
    except OSError:
        # It has been removed, which matters only to a relative `cwd`.
        pass
    if cwd := request.get("cwd"):
        try:
            os.chdir(os.path.expanduser(cwd))
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise Failed(f"cannot use the working directory {cwd}: {reason}") from None
        environ["PWD"] = origin.first_cwd = os.getcwd()
    passed = {name: environ.get(name) if value is None else value
              for name, value in (request.get("pass_env") or {}).items()}
    origin.withheld = list(filter(looks_secret, environ))
    for name in origin.withheld:
        del environ[name]
    for name, value in passed.items():
        try:
            if value is not None:
                environ[name] = value
        except (OSError, ValueError) as error:
            raise Failed(f"cannot pass the variable {name!r}: {error}") from None
    path = environ.get("PATH", os.defpath)
    first = os.path.dirname(sys.executable or "")
    if first and path.split(":")[0] != first and is_own_environment():
        environ["PATH"] = f"{first}:{path}"
    origin.passed, origin.first_variables = list(passed), dict(environ)
    return [value for value in passed.values() if value]
