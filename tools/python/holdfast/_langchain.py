"""A LangChain tool, which is an object with a schema and `invoke` rather than a function."""
from __future__ import annotations

from typing import Any, Callable

from ._forms import loaded
from ._pydantic import model_schema


def is_langchain_tool(thing: Any) -> bool:
    return isinstance(thing, loaded("langchain_core.tools.BaseTool"))


def parameters_of(tool: Any) -> dict[str, Any]:
    """What LangChain would show a model, which leaves out the arguments that it injects."""
    schema = tool.tool_call_schema
    if isinstance(schema, dict):
        return schema
    return {"additionalProperties": False, "properties": {}, **model_schema(schema)}


def function_of(tool: Any) -> Callable[..., Any]:
    """`invoke` validates the arguments, and tells the callbacks of the run that sent the cell."""
    only_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)
    invoke = tool.ainvoke if only_async else tool.invoke
    return lambda **arguments: invoke(arguments)
