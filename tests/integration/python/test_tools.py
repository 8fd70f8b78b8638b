import asyncio
import contextvars
import dataclasses
import enum
import functools
import threading
from typing import Dict, List, Literal, Optional, Tuple

from fixture import HOLD, PATIENCE, HostTest, holdfast

user = contextvars.ContextVar("user")
IMPORT = "from holdfast_tools import *\nfrom holdfast_tools import ToolError\n"
EIGHT_AT_ONCE = IMPORT + """from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(8).map(meet, range(8)))"""


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Spot:
    at: Tuple[int, int]
    colour: Colour = Colour.RED


def search(query: str, limit: "int" = 3, *, kind: Literal["web", "news"] = "web",
           tags: Optional[List[str]] = None, weights: Dict[str, float] = {},
           extra: "Missing" = ...):  # noqa: F821
    """Finds pages.

    Args:
        query: What to look for,
            in plain words.
        limit (int): At most this many.

    Returns:
        Titles.
    """
    return [query] * limit


class Tools(HostTest):
    def call(self, code, *tools):
        result = self.session().execute(IMPORT + code, tools=tools)
        return result.value if result.ok else result.error

    def test_the_schema_comes_from_hints_and_the_docstring(self):
        tool = holdfast.Tool(search)
        self.assertEqual(tool.description, "Finds pages.\n\nReturns:\n    Titles.")
        self.assertEqual(tool.parameters["required"], ["query"])
        self.assertEqual(tool.parameters["properties"], {
            "query": {"type": "string", "description": "What to look for, in plain words."},
            "limit": {"type": "integer", "description": "At most this many.", "default": 3},
            "kind": {"type": "string", "enum": ["web", "news"], "default": "web"},
            "tags": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}],
                     "default": None},
            "weights": {"type": "object", "additionalProperties": {"type": "number"}},
            "extra": {}})
        self.assertEqual(self.call("search('a', 2)", search), "['a', 'a']")

    def test_arguments_become_what_the_hints_name_and_replies_become_json(self):
        def move(spots: List[Spot], /):
            self.assertEqual(spots, [Spot((1, 2), Colour.RED)])
            return spots[0]

        self.assertEqual(self.call("move([{'at': [1, 2], 'colour': 'red'}])", move),
                         "{'at': [1, 2], 'colour': 'red'}")

    def test_what_a_partial_has_bound_is_out_of_the_cells_sight_and_reach(self):
        def fetch(url, token, **options):
            return [url, len(token)]

        tool = functools.partial(fetch, token="abc")
        self.assertEqual(list(holdfast.Tool(tool).parameters["properties"]), ["url"])
        self.assertEqual(self.call("fetch('u')", tool), "['u', 3]")
        self.assertIn("unexpected keyword", self.call("fetch('u', token='')", tool))

    def test_an_exception_or_a_reply_that_is_not_json_is_a_tool_error(self):
        for function, words in [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: object(), "JSON"),
                                (lambda: float("nan"), "JSON"),
                                (lambda: "x" * (33 << 20), "limit")]:
            error = self.call("odd()", holdfast.Tool(function, name="odd"))
            self.assertIn("ToolError", error)
            self.assertIn(words, error)
        with self.assertRaisesRegex(ValueError, "has no name"):
            holdfast.Tool(lambda: 1)

    def test_plain_tools_run_at_once_each_in_a_copy_of_the_senders_context(self):
        everyone = threading.Barrier(8)

        def meet(number: int):
            user.set(user.get() + str(number))
            everyone.wait(PATIENCE)
            return user.get()

        session = self.session(tools=[meet])
        for name in ("ann", "bob"):
            user.set(name)
            self.assertEqual(session.execute(EIGHT_AT_ONCE).value,
                             repr([f"{name}{number}" for number in range(8)]))

    def test_an_async_tool_works_without_a_loop(self):
        async def who():
            await asyncio.sleep(0)
            return user.get()

        user.set("cy")
        self.assertEqual(self.call("who()", who), "'cy'")

    def test_async_tools_run_at_once_on_the_senders_loop_and_in_its_context(self):
        async def as_user(name):
            loop, arrived, everyone = asyncio.get_running_loop(), [], asyncio.Event()

            async def meet(number: int):
                arrived.append(number)
                if len(arrived) == 8:
                    everyone.set()
                await everyone.wait()
                return asyncio.get_running_loop() is loop and user.get()

            user.set(name)
            async with holdfast.AsyncSession(host=self.host, tools=[meet]) as session:
                self.assertEqual((await session.execute(EIGHT_AT_ONCE)).value, repr([name] * 8))

        async def main():
            await asyncio.gather(as_user("ann"), as_user("bob"))

        asyncio.run(main())

    def test_an_async_tool_is_cancelled_when_its_cell_ends(self):
        cancelled = threading.Event()
        session = self.session()

        async def for_ever():
            try:
                session.interrupt()
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        result = session.execute(IMPORT + "for_ever()", tools=[for_ever])
        self.assertEqual(result.status, "interrupted")
        self.assertTrue(cancelled.wait(PATIENCE))

    def test_tools_still_answer_after_running_was_returned(self):
        session = self.session(tools=[search])
        early = session.execute(IMPORT + HOLD + "search('a', 1)", wait=0)
        self.assertEqual(early.status, "running")
        self.release()
        self.assertEqual(session.wait().value, "['a']")

    def test_a_child_has_its_parents_tools_unless_given_others(self):
        parent = self.session(tools=[search])
        code = "from holdfast_tools import search; search('a')"
        self.assertTrue(parent.child().execute(code).ok)
        self.assertFalse(parent.child(tools=[]).execute(code).ok)
