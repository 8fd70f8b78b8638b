"""Persistent Python kernels on any machine where you can run a command.

    with holdfast.Session(backend="ssh://me@box") as session:
        session.execute("x = 41")
        print(session.execute("x + 1").value)
"""
from ._async_session import AsyncSession
from ._backends import Backend
from ._errors import HoldfastError, OperationError, ProgramNotFoundError, RequestError, ServerError
from ._fields import LostName, Restored
from ._host import Host
from ._operations import Completions, Loaded, Saved, Transferred, Variable, Variables
from ._result import Kernel, Result
from ._session import Session
from ._tools import Tool

__all__ = ["AsyncSession", "Backend", "Completions", "HoldfastError", "Host", "Kernel", "Loaded",
           "LostName", "OperationError", "ProgramNotFoundError", "RequestError", "Restored",
           "Result", "Saved", "ServerError", "Session", "Tool", "Transferred", "Variable",
           "Variables"]
