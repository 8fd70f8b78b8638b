"""Persistent Python kernels on any machine where you can run a command.

    with holdfast.Session(backend="ssh://me@box") as session:
        session.execute("x = 41")
        print(session.execute("x + 1").value)
"""
from ._backends import Backend
from ._errors import HoldfastError, ProgramNotFoundError, RequestError, ServerError
from ._host import Host
from ._result import Kernel, Result
from ._session import AsyncSession, Session
from ._tools import Tool

__all__ = ["AsyncSession", "Backend", "HoldfastError", "Host", "Kernel", "ProgramNotFoundError",
           "RequestError", "Result", "ServerError", "Session", "Tool"]
