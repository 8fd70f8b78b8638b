"""A LangChain agent whose code tool is a Holdfast session: python langchain_agent.py [BACKEND]

The model is scripted, so this needs no key. Give `create_agent` yours in its place.
"""
import sys
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

import holdfast


@tool
def price(item: str) -> int:
    """The price of an item, in cents."""
    return {"tea": 250, "cake": 400}[item]


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *tools: Any, **options: Any) -> "ScriptedModel":
        return self


CELLS = ["from holdfast_tools import price\nprices = [price(item) for item in ('tea', 'cake')]",
         "sum(prices)"]
model = ScriptedModel(messages=iter([
    *(AIMessage("", tool_calls=[{"id": f"call-{at}", "name": "python", "args": {"code": code}}])
      for at, code in enumerate(CELLS)),
    AIMessage("That is the total."),
]))

with holdfast.Session(backend=sys.argv[1] if sys.argv[1:] else None, tools=[price]) as session:
    @tool
    def python(code: str) -> str:
        """Runs Python. Variables last between calls. `holdfast_tools` has `price(item)`."""
        return session.execute(code).text

    agent = create_agent(model, tools=[python])
    for message in agent.invoke({"messages": "What do tea and cake cost?"})["messages"]:
        if message.text:
            print(f"{message.type}: {message.text.strip()}")
