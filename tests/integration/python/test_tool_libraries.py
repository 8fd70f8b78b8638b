"""Tools that use other libraries. test_frameworks.py runs these with pydantic 2 and LangChain."""

import dataclasses
import importlib
from datetime import date
from decimal import Decimal
from typing import List, Optional, Union

from fixture import HostTest, holdfast


class LibraryTest(HostTest):
    def need(self, module):
        try:
            return importlib.import_module(module)
        except ImportError:
            self.skipTest(f"needs {module} in this Python")

    def calling(self, *tools):
        session = self.session(tools=tools)

        def call(code):
            result = session.execute("from holdfast_tools import *\n" + code)
            return result.value if result.ok else result.error

        return call


class Pydantic(LibraryTest):
    module = "pydantic"

    def test_models_are_built_checked_and_returned_wherever_they_are(self):
        pydantic = self.need(self.module)

        class Line(pydantic.BaseModel):
            price: Decimal
            count: int = pydantic.Field(1, gt=0, alias="n")

        class Order(pydantic.BaseModel):
            lines: List[Line]
            day: Optional[date] = None
            seal: bytes = b""
            link: Optional[pydantic.HttpUrl] = None

        @dataclasses.dataclass
        class Box:
            line: Line

        def place(order: Order, extra: Union[Order, Line, None] = None, box: Box = None):
            self.assertEqual((order.lines[0].price, order.day), (Decimal("1.10"), date(2024, 1, 2)))
            return [order, type(extra).__name__, box and box.line.count]

        schema = holdfast.Tool(place).parameters
        self.assertEqual(schema["required"], ["order"])
        line = schema["properties"]["order"]["properties"]["lines"]["items"]
        self.assertEqual(line["properties"]["n"]["default"], 1)
        call = self.calling(place)
        order = {"lines": [{"price": "1.10", "n": 2}], "day": "2024-01-02", "seal": b"\xff",
                 "link": "https://example.com/a"}
        self.assertEqual(call(f"place({order}, {{'price': 1}}, {{'line': {{'price': 1}}}})"),
                         repr([order, "Line", 1]))
        self.assertRegex(call("place({'lines': [{'price': 1, 'n': 0}]})"),
                         r"argument 'order' of place\(\): lines.0.n: .*greater than 0")

    def test_a_field_gives_the_default_the_description_and_the_limits(self):
        field, annotated = self.need(self.module).Field, self.need("typing_extensions").Annotated
        counted = annotated[int, field(ge=1, description="From 1")]

        def find(text: str = field(..., description="What"), limit: int = field(5, le=10),
                 tags: List[str] = field(default_factory=list),
                 page: counted = 1):
            tags.append(text)
            return [limit, tags, page]

        schema = holdfast.Tool(find).parameters
        text, limit, _, page = schema["properties"].values()
        self.assertEqual((schema["required"], text["description"], limit["default"],
                          page["description"], page["default"]), (["text"], "What", 5, "From 1", 1))
        call = self.calling(find)
        self.assertEqual(call("find('a'), find('b', page=2)"), "([5, ['a'], 1], [5, ['b'], 2])")
        self.assertRegex(call("find('a', 11)"), "'limit'.*less than or equal to 10")
        self.assertRegex(call("find('a', page=0)"), "'page'.*greater than or equal to 1")


class Pydantic1(Pydantic):
    """The copy of version 1 that comes with version 2."""

    module = "pydantic.v1"


class LangChain(LibraryTest):
    def test_its_tools_keep_their_names_schemas_and_checks(self):
        tool = self.need("langchain_core.tools").tool

        @tool("day-after", parse_docstring=True)
        def later(day: date, days: int = 1):
            """Counts on.

            Args:
                day: Where to start.
                days: How far.
            """
            return date.fromordinal(day.toordinal() + days)

        @tool
        async def double(number: int):
            """Doubles."""
            return {"twice": 2 * number}

        call = self.calling(later, double)
        self.assertEqual(call("day_after('2024-02-28', 2), double(1), await double(2)"),
                         "('2024-03-01', {'twice': 2}, {'twice': 4})")
        self.assertRegex(call("day_after.__doc__"), "Counts on.*day: Where to start")
        self.assertIn("ValidationError", call("double('x')"))


class Tables(LibraryTest):
    def test_numpy_and_pandas_values_pass_both_ways(self):
        numpy, pandas = self.need("numpy"), self.need("pandas")

        def echo(value):
            return value

        def describe(table: pandas.DataFrame, weights: numpy.ndarray):
            return [table.groupby("k").sum(), table.v.max(), weights / 2, table.v.isna().any(),
                    pandas.Series([1.0, None], pandas.to_datetime(["2024-01-01", "2024-01-02"])),
                    numpy.array([numpy.nan], "float32"), pandas.NaT, numpy.datetime64("2024-01-02")]

        call = self.calling(echo, describe)
        self.assertEqual(call("import numpy as np, pandas as pd\n"
                              "echo([np.int64(3), np.float32(.5), np.bool_(1), np.eye(1),"
                              " {np.int8(1): pd.Series([1, None])}, pd.Timestamp(2024, 1, 2)])"),
                         repr([3, .5, True, [[1.0]], {"1": [1.0, None]}, "2024-01-02T00:00:00"]))
        self.assertEqual(call("describe(pd.DataFrame({'k': ['a', 'a'], 'v': [1, 2]}), np.ones(1))"),
                         repr([[{"k": "a", "v": 3}], 2, [.5], False,
                               {"2024-01-01T00:00:00": 1.0, "2024-01-02T00:00:00": None},
                               [None], None, "2024-01-02"]))
