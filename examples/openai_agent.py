"""An OpenAI Agents SDK agent that runs code in Holdfast: python openai_agent.py [BACKEND]

The model is scripted, so this needs no key. Give `Agent` yours in its place.
"""
import asyncio
import json
import sys
from typing import Any

from agents import (Agent, Model, ModelResponse, RunConfig, RunContextWrapper, Runner, Usage,
                    function_tool)
from openai.types.responses import (ResponseFunctionToolCall, ResponseOutputMessage,
                                    ResponseOutputText)

import holdfast


async def price(item: str) -> int:
    """The price of an item, in cents."""
    return {"tea": 250, "cake": 400}[item]


@function_tool
async def python(run: RunContextWrapper[holdfast.AsyncSession], code: str) -> str:
    """Runs Python. Variables last between calls. `holdfast_tools` has `price(item)`."""
    result: holdfast.Result = await run.context.execute(code)
    return result.text


class ScriptedModel(Model):
    """Runs its cells, and then says what the last one gave."""

    cells = ["import asyncio\nfrom holdfast_tools import price\n"
             "prices = await asyncio.gather(price('tea'), price('cake'))",
             "sum(prices)"]

    async def get_response(self, *, input: Any, **options: Any) -> ModelResponse:
        seen = [item["output"] for item in input if item.get("type") == "function_call_output"]
        if len(seen) < len(self.cells):
            step: Any = ResponseFunctionToolCall(
                type="function_call", name="python", call_id=f"call-{len(seen)}",
                arguments=json.dumps({"code": self.cells[len(seen)]}))
        else:
            text = ResponseOutputText(type="output_text", text=f"Total: {seen[-1]}", annotations=[])
            step = ResponseOutputMessage(type="message", id="answer", role="assistant",
                                         status="completed", content=[text])
        return ModelResponse(output=[step], usage=Usage(), response_id=None)

    def stream_response(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("this model does not stream")


async def main(backend: str | None = None) -> None:
    agent = Agent(name="analyst", model=ScriptedModel(), tools=[python])
    async with holdfast.AsyncSession(backend=backend, tools=[price]) as session:
        # The SDK would send its trace to OpenAI.
        result = await Runner.run(agent, "What do tea and cake cost?", context=session,
                                  run_config=RunConfig(tracing_disabled=True))
    print(result.final_output)


asyncio.run(main(*sys.argv[1:]))
