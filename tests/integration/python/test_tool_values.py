"""What tools take and return, with the standard library alone, and `await` in a cell."""

import dataclasses
import enum
import functools
import threading
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import (Dict, FrozenSet, List, NamedTuple, NewType, Optional, Set, Tuple, TypedDict,
                    Union)
from uuid import UUID

from fixture import PATIENCE, HostTest, holdfast

IMPORT = """from holdfast_tools import *
import asyncio, functools, holdfast_tools
from datetime import *
from decimal import Decimal
from pathlib import Path
from uuid import UUID
"""


class Size(enum.Enum):
    SMALL = 1


class Point(NamedTuple):
    x: Decimal
    y: int = 0


class Event(TypedDict, total=False):
    on: date
    sizes: Set[Size]


@dataclasses.dataclass
class Tree:
    data: bytes
    branches: List["Tree"] = dataclasses.field(default_factory=list)


def echo(value):
    return value


class ToolTest(HostTest):
    def setUp(self):
        super().setUp()
        self.kernel = self.session()
        self.kernel.execute(IMPORT, tools=[echo])

    def call(self, code, *tools):
        result = self.kernel.execute("from holdfast_tools import *\n" + code, tools=[echo, *tools],
                                     max_tool_calls=100)
        return result.value if result.ok else result.error


class Values(ToolTest):
    def taking(self, hint, seen):
        def take(value: hint):
            seen.append(value)
            return value

        return take

    def test_an_argument_is_built_as_hinted_and_comes_back_as_plain_data(self):
        noon = datetime(2024, 1, 2, 12, tzinfo=timezone.utc)
        for hint, code, built, back in [
            (Decimal, "Decimal('0.10000000000000000010')", Decimal("0.10000000000000000010"),
             "0.10000000000000000010"),
            (Decimal, "0.1", Decimal("0.1"), "0.1"),
            (float, "Decimal('1.5')", 1.5, 1.5),
            (date, "date(2024, 1, 2)", noon.date(), "2024-01-02"),
            (Optional[datetime], "'2024-01-02T12:00:00Z'", noon, noon.isoformat()),
            (timedelta, "timedelta(minutes=1)", timedelta(minutes=1), 60.0),
            (NewType("Id", UUID), "UUID(int=1)", UUID(int=1), str(UUID(int=1))),
            (FrozenSet[Path], "{Path('a')}", frozenset([Path("a")]), ["a"]),
            (bytes, r"b'\0\xff'", b"\0\xff", b"\0\xff"),
            (bytes, "'abcd'", b"abcd", b"abcd"),
            (object, "[bytearray(1)]", [b"\0"], [b"\0"]),
            (Dict[date, Size], "{date(2024, 1, 2): 1}", {noon.date(): Size.SMALL},
             {"2024-01-02": 1}),
            (Dict[Size, Tuple[int, ...]], "{1: range(2)}", {Size.SMALL: (0, 1)}, {"1": [0, 1]}),
            (Point, "['1']", Point(Decimal(1)), ["1", 0]),
            (Union[str, date], "'2024-01-02'", "2024-01-02", "2024-01-02"),
            (Union[int, Tree, Event], "{'sizes': {1}}", {"sizes": {Size.SMALL}}, {"sizes": [1]}),
            (Tree, "{'data': b'', 'branches': [{'data': b'a'}]}", Tree(b"", [Tree(b"a")]),
             {"data": b"", "branches": [{"data": b"a", "branches": []}]}),
        ]:
            with self.subTest(hint):
                seen = []
                self.assertEqual(self.call(f"take({code})", self.taking(hint, seen)), repr(back))
                self.assertEqual(repr(seen), repr([built]))

    def test_what_cannot_pass_is_named(self):
        seen = []
        for hint, code, words in [
            (date, "'soon'", r"argument 'value' of take\(\): .*soon"),
            (Decimal, "'much'", "'much' is not a number"),
            (Tree, "3", "a Tree is made from a dict"),
            (object, "{'a': [object()]}", r"value\['a'\]\[0\] is of type object"),
            (object, "{(1, 2): 3}", "value has a key .* of type tuple"),
            (object, "[Path(), float('nan')]", "can't be sent as JSON"),
        ]:
            self.assertRegex(self.call(f"take({code})", self.taking(hint, seen)),
                             "ToolError: .*" + words)
        self.assertEqual(seen, [])
        for reply, words in [(iter([]), "return a list"), ({(1, 2): 3}, "key of type tuple")]:
            self.assertIn(words, self.call("odd()", holdfast.Tool(lambda: reply, name="odd")))
        self.assertRaisesRegex(holdfast.RequestError, "bytes", self.kernel.set, "v", b"")

    def test_methods_and_their_partials_keep_their_hints(self):
        class Diary:
            def weekday(self, day: "date", first: int):
                return day.weekday() + first

        tool = functools.partial(Diary().weekday, first=1)
        self.assertEqual(holdfast.Tool(tool).parameters["properties"],
                         {"day": {"type": "string", "format": "date"}})
        self.assertEqual(self.call("weekday(date(2024, 1, 2))", tool), "2")


class Awaiting(ToolTest):
    def test_a_call_is_awaitable_where_it_is_awaited_and_plain_elsewhere(self):
        for code, value in [
            ("await echo(None), await echo(True), type(await echo({}))", (None, True, dict)),
            ("await echo(echo(1) + 1)", 2),
            ("await holdfast_tools.echo(**{'value': 1})", 1),
            ("await {'e': echo}['e'](\n1)", 1),
            ("one = functools.partial(echo, 1)\nawait asyncio.wait_for(one(), 90)", 1),
            ("await asyncio.gather(*map(echo, 'ab'))", ["a", "b"]),
            ("x = echo(1)\nx = await x\nx", 1),
            ("if 1: x = echo(1)\nelse: x = echo(2)\nawait x", 1),
            ("xs = []\nfor i in 1, 2: xs.append(echo(i))\n[await x for x in xs]", [1, 2]),
            ("task = asyncio.create_task(echo(1))\nawait task", 1),
            ("async def f(): return await echo(1)\nasyncio.run(f()), asyncio.run(echo(2))", (1, 2)),
            ("await f()", 1),
            ("%cd -q .\nawait asyncio.gather(echo(1))", [1]),
            ("[type(echo(each)) for each in ({}, [], '', 1)]", [dict, list, str, int]),
            ("x = echo([1])\nkind = type(x)\nx = asyncio.sleep(0)\nawait x\nkind", list),
            ("await asyncio.sleep(0, echo(1))", 1),
            ("x = echo(1)\nasync def g(x): await x\n[await x for x in [g(f())]], x", ([None], 1)),
            ("await asyncio.gather(*[asyncio.sleep(0)] * echo(1))", [None]),
            ("class Todo: create_task = type\nawait f(), Todo.create_task(echo(1))", (1, int)),
            ("loop = asyncio.get_running_loop()\nawait loop.create_task(echo(1))", 1),
            ("xs = echo([1])\nawait asyncio.gather(*[asyncio.sleep(0, x) for x in xs])", [1]),
            ("await asyncio.gather(*[echo(x) for x in range(2)])", [0, 1]),
        ]:
            with self.subTest(code):
                self.assertEqual(self.call(code), repr(value))

    def test_gathered_calls_overlap_and_fail_one_by_one(self):
        everyone = threading.Barrier(20)

        def meet(number: int):
            everyone.wait(PATIENCE)
            return 100 // number

        self.assertEqual(self.call("calls = [meet(number) for number in range(100)]\n"
                                   "got = await asyncio.gather(*calls, return_exceptions=True)\n"
                                   "type(got[0]).__name__, got[1:]", meet),
                         repr(("ToolError", [100 // number for number in range(1, 100)])))

    def test_a_call_that_is_given_up_leaves_the_loop_and_later_calls_in_order(self):
        release = threading.Event()
        self.addCleanup(release.set)

        def stall():
            release.wait(PATIENCE)

        self.assertIn("TimeoutError", self.call("await asyncio.wait_for(stall(), 0.01)", stall))
        self.assertEqual(self.call("await echo(1)"), "1")

    def test_a_subprocess_may_await_and_pass_bytes_too(self):
        (self.root / "job.py").write_text("import asyncio\nfrom holdfast_tools import echo\n"
                                          "print(asyncio.run(echo(b'a')))")
        self.assertEqual(self.call("import subprocess as s, sys\n"
                                   "s.getoutput(sys.executable + ' job.py')"),
                         repr("b'a'"))
