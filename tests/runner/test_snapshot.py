"""What a save and a load keep of the variables, and what they list as lost."""
import os
import textwrap
import unittest
from unittest import mock

from checkpointing import CheckpointTest
from operating import OperationTest
from wire import document, embedded

# Another version of Python, to move variables to.
OTHER_PYTHON = os.environ.get("HOLDFAST_TEST_OTHER_PYTHON")


class SnapshotTest(OperationTest):
    def spawn(self, *arguments, **options):
        kernel = super().spawn(*arguments, **options)
        kernel.send(document("pack", embedded("checkpoints_pack"), 0, 10))
        return kernel

    def cell(self, code, **terms):
        return self.value(textwrap.dedent(code), **terms)

    def move(self, to=None, seconds=20):
        """Goes on in a new kernel with the variables of this one. Returns the reasons by name."""
        data = self.output_of(self.begin("save", {"seconds": 20}))
        self.kernel = to or self.spawn()
        answer = self.answer("load", {"seconds": seconds}, data)
        return {each["name"]: each["reason"] for each in answer["lost"]}

    def check(self, lines, **terms):
        """Each line is an expression that has to be true."""
        for line in textwrap.dedent(lines).strip().splitlines():
            self.assertEqual(self.value(f"bool({line})", **terms), "True", line)


class Definitions(SnapshotTest):
    def test_data_keeps_what_it_shares_and_the_runners_names_stay_behind(self):
        self.cell("""
            import xml.dom.minidom, json as j, weakref, os, sys, dataclasses
            from random import randint
            from types import FunctionType
            parser = __import__("argparse").ArgumentParser()
            a = [1]; b = {"a": a}; a.append(b); _private = b; big = b"x" * 3_000_000 + b"y"
            text = "é" * 2_000_000; scope = globals(); keys = b.keys(); rest = iter(a); next(rest)
            class Node: pass
            node = Node(); weak = weakref.ref(node); mark = object(); marks = [mark]
            missing, environ, out = dataclasses.MISSING, os.environ, sys.stdout
            5""")
        self.assertEqual(self.move(), {})
        self.check("""
            not Out and not vars(parser.parse_args([])) and FunctionType is type(lambda: 0)
            b["a"] is a and a[1] is _private and next(rest) is b and scope is globals()
            big == b"x" * 3_000_000 + b"y" and text == "é" * 2_000_000
            xml.dom.minidom.parseString and j.__name__ == "json"
            b.update(c=1) or list(keys) == ["a", "c"]
            weak() is node and marks[0] is mark and missing is dataclasses.MISSING
            environ is os.environ and out is sys.stdout
            randint.__self__ is sys.modules["random"]._inst""")

    def test_functions_see_live_globals_and_share_their_cells(self):
        self.cell("""
            import functools, contextlib
            rate = 2
            scale = lambda x, *, by=1: x * rate * by
            def counter():
                n = 0
                def up():
                    nonlocal n
                    n += 1
                def down(k): return n if k == 0 else down(k - 1)
                return up, down
            up, read = counter(); up()
            @functools.lru_cache(5)
            def fib(n: int): return n if n < 2 else fib(n - 1) + fib(n - 2)
            @contextlib.contextmanager
            def held(): yield rate
            @functools.singledispatch
            def kind(x): return "any"
            @kind.register(int)
            def _(x): return "int"
            import textwrap
            def patched(text, plain=textwrap.dedent): return plain(text) + "!"
            textwrap.dedent = functools.wraps(textwrap.dedent)(patched)
            triple = functools.partial(scale, by=3)
            own = {"k": 1}; exec("def get(): return k", own); get = own["get"]""")
        self.assertEqual(self.move(), {})
        self.cell("rate = 10; up(); own['k'] = 2")
        self.check("""
            triple(1) == 30 and read(3) == 2 and held().__enter__() == 10 and get() == 2
            fib(20) == 6765 and fib.cache_info().maxsize == 5
            fib.__wrapped__.__annotations__ == {"n": int}
            (kind(1), kind("")) == ("int", "any") and patched(" a") == "a!" """)

    def test_classes_come_back_without_running_their_hooks_again(self):
        self.cell("""
            import abc, collections, dataclasses, enum, functools, typing
            T = typing.TypeVar("T", bound="Shape"); Id = typing.NewType("Id", int); seen = []
            class Meta(abc.ABCMeta):
                def __new__(*given, **more):
                    seen.append("meta")
                    return abc.ABCMeta.__new__(*given, **more)
            class Shape(typing.Generic[T], metaclass=Meta):
                def __init_subclass__(cls, sides): seen.append(sides)
                @abc.abstractmethod
                def area(self): return 1
            Shape.register(range)
            class Square(Shape[int], sides=4):
                def area(self): return super().area() + 1
                twice = property(lambda self: 2 * self.area())
                make = classmethod(lambda cls: cls())
                cached = functools.cached_property(lambda self: 7)
            class Colour(enum.Enum):
                RED = 1; CRIMSON = 1; BLUE = (2, 3)
            Mode = enum.IntFlag("Mode", "R W"); both = Mode.R | Mode.W
            @dataclasses.dataclass(frozen=True)
            class Point:
                x: int
                tags: tuple = dataclasses.field(default_factory=tuple)
            class Pair(typing.NamedTuple):
                a: int
                b: str = "b"
            class Slots:
                __slots__ = "a", "__b"
                def __init__(self): self.__b = 2
                def b(self): return self.__b
            old = Slots(); method = old.b
            class Slots: pass
            table = {Point(1): Colour.BLUE, Pair(1): Square()}""")
        self.assertEqual(self.move(), {})
        self.check("""
            seen == ["meta", "meta", 4] and Shape.__abstractmethods__ == {"area"}
            table[Pair(1, "b")].twice == 4 and Square.make().cached == 7
            isinstance(range(1), Shape) and Shape.__parameters__ == (T,) and Id(1) == 1
            table[Point(1)] is Colour((2, 3)) and Colour.CRIMSON is Colour["RED"]
            len(Colour) == 2 and both is Mode(3) and Mode.R in both
            dataclasses.asdict(Point(2)) == {"x": 2, "tags": ()}
            method.__self__ is old and method() == 2 and not isinstance(old, Slots)
            not hasattr(old, "a") and not hasattr(old, "__dict__")""")

    def test_instances_are_not_put_through_their_own_methods_again(self):
        self.cell("""
            import collections
            class Failed(Exception):
                def __init__(self, code): super().__init__(f"code {code}"); self.code = code
            class Recent(collections.OrderedDict):
                def __init__(self, most=1): self.most = most
                def __setitem__(self, key, value):
                    super().__setitem__(key, value * 2)
                    if len(self) > self.most: self.popitem(False)
            class Marked(str):
                def __new__(cls, text): return super().__new__(cls, text + "!")
            class Wrapper:
                def __getattr__(self, name): return getattr(self.inner, name)
            failed = Failed(3); failed.__cause__ = OSError(2, "gone", "f")
            recent = Recent(5); recent["a"] = recent["b"] = 1
            class Node:
                key = None
                def __hash__(self): return hash(self.key)
            node = Node(); node.key = "a"; node.edges = {node}
            class Tally(collections.Counter): pass
            tally = Tally("aa"); tally.label = "x"; match = __import__("re").search("(b)", "ab")
            marked = Marked("a"); wrapper = Wrapper(); wrapper.inner = [1]""")
        self.assertEqual(self.move(), {})
        self.check("""
            failed.args == ("code 3",) and failed.code == 3
            str(failed.__cause__) == "[Errno 2] gone: 'f'"
            tally == {"a": 2} and tally.label == "x" and match.span(1) == (1, 2)
            node in node.edges
            recent == {"a": 2, "b": 2} and marked == "a!" and wrapper.count(1) == 1""")

    def test_source_and_future_flags_outlast_two_restores(self):
        self.cell("from __future__ import annotations\ndef first(): return 1 / 0\nclass C: x = 1")
        self.move()
        self.cell("def second(a: unknown): return first()")
        self.move()
        self.cell("import inspect\ndef third(): pass")
        self.check("""
            inspect.getsource(first) == "def first(): return 1 / 0\\n"
            inspect.getsource(C) == "class C: x = 1\\n" """)
        log = self.kernel.run("second(0)")
        self.assertRegex(log.stderr, r"(?s)def second.*cell 1 before restore 1.*return 1 / 0")

    def test_tools_and_the_results_of_magics_work_again(self):
        tools = [{"name": "add", "parameters": {"properties": {"a": {}}}}]
        self.cell("import holdfast_tools as module\nfrom holdfast_tools import add, ToolError\n"
                  "lines = !echo a b\ndef shell():\n  out = !echo c\n  return out", tools=tools)
        self.assertEqual(self.move(), {})
        self.check("""
            module is __import__("holdfast_tools") and ToolError is module.ToolError
            add is module.add and lines.s == "a b" and shell() == ["c"]""", tools=tools)

    def test_stubs_come_back_alone_and_obey_each_cells_tools(self):
        price = {"name": "get-price", "description": "Costs.",
                 "parameters": {"properties": {"item": {}}}}
        self.cell("from holdfast_tools import get_price, ToolError, later", tools=[price])
        self.assertEqual(self.move(), {})
        # This cell has no tools, so the second save finds none in the module.
        self.assertIn("ToolError", self.kernel.run("get_price('a')").stderr)
        self.assertEqual(self.move(), {})
        self.check("""
            get_price("a") == {"item": "a"} and get_price.__doc__ == "Costs."
            later(n=1) == {"n": 1} and ToolError is __import__("holdfast_tools").ToolError""",
                   tools=[price, "later"])

    def test_a_module_that_imports_tools_comes_back(self):
        (self.cwd / "shop.py").write_text("from my_tools import price")
        terms = {"tools": ["price"], "tools_module": "my_tools"}
        self.cell("import shop, my_tools", **terms)
        self.assertEqual(self.move(), {})
        self.check("shop.price(n=1) == my_tools.price(n=1) == {'n': 1}", **terms)


class Modules(SnapshotTest):
    def setUp(self):
        super().setUp()
        (self.cwd / "config.py").write_text(textwrap.dedent("""
            import logging, pathlib
            LR, SEED, OLD, OUT, _ready = 0.5, -1, 1, pathlib.Path("a"), False
            PARAMS, SAME, log = {"sizes": [1]}, [1], logging.getLogger("config")
            class Settings:
                depth = 1
                def __init__(self, n): self.n = n
            small, large, other = Settings(1), Settings(2), Settings(3); chosen = small
            def rate(): return LR"""))

    def test_assigned_attributes_outlast_two_restores(self):
        (self.cwd / "pack").mkdir()
        (self.cwd / "pack/__init__.py").touch()
        (self.cwd / "pack/train.py").write_text("from config import LR")
        self.cell("""
            import config, pathlib
            config.LR, config.SEED, config.rows = 0.1, -2, (rows := [1])
            for name in "bc": config.OUT = pathlib.Path(name)
            config.small = config.large; config.hook = lambda: rows; config.log.info("used")
            import pack.train""")
        for _ in range(2):
            self.assertEqual(self.move(), {})
        self.check("""
            config.rate() == pack.train.LR == 0.1 and config.SEED == -2 and config.OUT.name == "c"
            config.rows is rows is config.hook() and not any("." in name for name in globals())
            config.small is config.large and (config.small.n, config.chosen.n) == (2, 1)""")

    def test_other_changes_are_listed(self):
        self.cell("""
            import config, sqlite3
            config.PARAMS["sizes"][0] = config.Settings.depth = config.other.n = 9
            config._ready = True; config.db = sqlite3.connect(":memory:"); del config.OLD""")
        self.assertEqual({name: why.partition(",")[0] for name, why in self.move().items()}, {
            **dict.fromkeys(["config.PARAMS", "config.Settings", "config.other"],
                            "it was changed in place"),
            "config._ready": "it is private", "config.OLD": "it was deleted",
            "config.db": "a database connection"})

    def test_a_reload_undoes_only_what_the_file_sets(self):
        self.cell("import config, importlib; config.LR = config.NEW = 2; importlib.reload(config)")
        path = self.cwd / "config.py"
        path.write_text(path.read_text().replace("0.5", "0.25"))
        self.assertEqual(self.move(), {})
        self.check("(config.LR, config.NEW) == (0.25, 2)")

    def test_an_attribute_of_a_module_that_is_gone_is_listed(self):
        self.cell("import config; config.LR = 2; del config")
        (self.cwd / "config.py").unlink()
        self.assertEqual(self.move(),
                         {"config.LR": "needs the module config, which can't be imported"})

    def test_watching_shows_in_no_traceback_or_warning_and_keeps_nothing_alive(self):
        (self.cwd / "bad.py").write_text("import warnings; warnings.warn('old', stacklevel=2); 1/0")
        stderr = self.kernel.run("import bad").stderr
        self.assertIn("<cell 1>:1: UserWarning", stderr)
        self.assertNotIn("importlib", stderr)
        self.cell("import config, weakref; weak = weakref.ref(config.other); config.other = None")
        self.check("weak() is None")


class Losses(SnapshotTest):
    def test_resources_are_listed_with_each_name_that_reaches_one(self):
        self.cell("""
            import concurrent.futures, multiprocessing, os, socket, sqlite3, subprocess, tempfile
            import threading, types
            with open("kept", "w") as file: file.write("text")
            shared = [1]; sock = socket.socket(socket.AF_UNIX); holder = [shared, {"s": sock}]
            process = subprocess.Popen(["true"]); process.wait()
            thread, lock, db = threading.Thread(), threading.Lock(), sqlite3.connect(":memory:")
            pool = concurrent.futures.ThreadPoolExecutor(); numbers = (n for n in [1])
            pipe = multiprocessing.Pipe(); folder = tempfile.TemporaryDirectory(dir=".")
            fd = os.open("kept", os.O_RDONLY); raw = types.SimpleNamespace(fd=fd)
            product = types.SimpleNamespace(pid=1234567)
            class Exits:
                def __reduce__(self): raise SystemExit("secret")
            exits = Exits(); inside = [exits]; job = types.SimpleNamespace(db=db)
            later = [shared]""")
        self.assertEqual(self.move(), {
            "file": "a file object", "sock": "an open socket", "holder": "holds an open socket",
            "process": "a process", "thread": "a thread", "lock": "a lock",
            "db": "a database connection", "pool": "a pool of workers", "numbers": "a generator",
            "pipe": "holds a link to another process", "folder": "a temporary file",
            "fd": "a file descriptor", "raw": "holds a file descriptor",
            "job": "holds a database connection",
            "inside": "holds an object that raised SystemExit at the save",
            "exits": "an object that raised SystemExit at the save"})
        self.check("later[0] is shared and 'holder' not in globals() and product.pid == 1234567")
        self.assertEqual((self.cwd / "kept").read_text(), "text")

    def test_a_failure_at_the_load_costs_only_the_names_that_reach_it(self):
        (self.cwd / "gone.py").write_text("class Thing: pass")
        self.cell("""
            import gone
            class Bad:
                def __setstate__(self, state): raise SystemExit
            class Box: pass
            first = [[1], Box(), Bad()]; first[1].back = first; first[2].x = 1
            inner, box, thing = first[0], first[1], {"k": gone.Thing()}
            def closure(bad=first[2]): pass
            class Holds: member = first[2]
            held = Holds(); fine = Box(); fine.inner = inner""")
        (self.cwd / "gone.py").unlink()
        lost = self.move()
        self.assertEqual(set(lost), {"gone", "thing", "first", "box", "closure", "Holds", "held"})
        self.assertEqual(lost["box"], "holds an object that raised SystemExit at the load")
        self.assertEqual(lost["thing"], "needs the module gone, which can't be imported")
        self.check(f"fine.inner is inner == [1] and not set(globals()) & {set(lost)}")

    def test_a_name_that_hangs_at_the_load_costs_no_other(self):
        self.cell("""
            import time
            class Hangs:
                def __reduce__(self): return time.sleep, (1000,)
            both = [Hangs(), {"a": [1]}]; data = both[1]""")
        self.assertEqual(list(self.move(seconds=1)), ["both"])
        self.check("data == {'a': [1]}")

    def test_objects_of_another_version_of_a_library_are_listed(self):
        text = "__version__ = '%s'\nclass Model: pass"
        (self.cwd / "library.py").write_text(text % "1.2.0")
        self.cell("import library\nfrom library import Model\nclass Own(Model): pass\n"
                  "model, own = Model(), [Own()]")
        (self.cwd / "library.py").write_text(text % "1.30.0")
        self.assertEqual(self.move(), dict.fromkeys(
            ["model", "own"], "saved with library 1.2, and this kernel has 1.30"))
        self.check("Model is library.Model and issubclass(Own, Model)")

    @unittest.skipUnless(OTHER_PYTHON, "HOLDFAST_TEST_OTHER_PYTHON is not set")
    def test_another_python_compiles_the_source_or_lists_the_name(self):
        self.cell("""
            import enum
            def outer(n):
                return lambda x: [x * n for _ in range(2)]
            class Base:
                def name(self): return super().__repr__()[:1]
            twice, base, data = outer(2), Base(), {1: 2.5}
            exec("def hidden(): pass"); Colour = enum.Enum("Colour", "RED")""")
        with mock.patch("wire.PYTHON", OTHER_PYTHON):
            other = self.spawn()
        lost = self.move(other)
        self.assertEqual(set(lost), {"hidden", "Colour"})
        self.assertEqual(lost["hidden"], "code from another version of Python")
        self.check("twice(2) == [4, 4] and base.name() == '<' and data == {1: 2.5}")


class Limit(CheckpointTest):
    def test_the_largest_names_are_left_out_with_those_that_hold_them(self):
        self.setting["max_bytes"] = 3_000_000
        self.value("large = bytes(2_500_000); holder = [large]; middle = 'x' * 2_000_000; n = 1")
        self.await_save()
        self.crash()
        self.assertEqual(self.lost(self.restore()),
                         dict.fromkeys(["large", "holder"], "too large for the checkpoint"))
        self.assertEqual(self.value("len(middle), n"), "(2000000, 1)")


class Process(SnapshotTest):
    def test_the_directory_stays_until_a_cell_asks_for_another(self):
        for name in "first/inner", "second", "library", "removed":
            (self.cwd / name).mkdir(parents=True)
        first = str(self.cwd / "first")
        self.cell("import os, sys, random; os.chdir('inner'); random.seed(1); random.random()\n"
                  f"sys.path[:0] = '{self.cwd}/library', '{self.cwd}/removed'", cwd=first)
        (self.cwd / "removed").rmdir()
        self.assertEqual(self.move(), {})
        self.check("""
            os.getcwd().endswith("/inner") and sys.path[0].endswith("/library")
            not any(entry.endswith("/removed") for entry in sys.path)
            random.random() == 0.8474337369372327""", cwd=first)
        self.check("os.getcwd().endswith('/second')", cwd=str(self.cwd / "second"))

    def test_directories_that_do_not_come_back_are_listed(self):
        gone = self.cwd / "gone"
        gone.mkdir()
        self.cell("import os, sys; os.chdir('gone'); sys.path.append(os.getcwd())")
        data = self.output_of(self.begin("save", {"seconds": 20}))
        gone.rmdir()
        here = f"; this kernel is in {self.cwd}"
        self.assertEqual(self.answer("load", {}, data, self.spawn()), {"names": 2, "lost": [
            {"name": "working directory", "reason": f"{gone} is missing or can't be entered{here}"},
            {"name": f"{gone} in sys.path", "reason": "it is missing"}]})
        self.assertEqual(self.move(), {"working directory": "it had been removed" + here})
        self.assertEqual(self.move(self.spawn(cwd=self.base)), {
            "working directory": f"it was {self.cwd}; this kernel is in {self.base}"})
        self.assertEqual(self.move(self.spawn({"cwd": str(self.cwd)})), {})

    def test_only_what_cells_did_to_the_environment_is_carried(self):
        self.kernel = self.spawn({"pass_env": {"MY_TOKEN": "passed-value", "KEY": "k-e-y"}}, {
            "OTHER_SECRET": "withheld-value", "A_PATH": "/old", "B_PATH": "/old", "DROP": "1"})
        self.cell("""
            import os
            os.environ.update(NEW="1", A_PATH="/mine:/old", COPY="x" + os.environ["MY_TOKEN"])
            del os.environ["DROP"]; os.environ.update(KEY="another", THERE="mine")""")
        data = self.output_of(self.begin("save", {"seconds": 20}))
        self.assertNotRegex(data, b"passed-value|withheld-value")
        lost = self.move(self.spawn({"pass_env": {"THERE": "theirs"}},
                                    {"A_PATH": "/new", "B_PATH": "/new", "DROP": "1"}))
        self.assertEqual(lost, {
            "os.environ['COPY']": "contains a value from --pass-env, which is not saved",
            **dict.fromkeys(["os.environ['KEY']", "os.environ['THERE']"],
                            "a cell changed it, but it comes from --pass-env")})
        self.check("""
            [*map(os.getenv, ["NEW", "A_PATH", "B_PATH"])] == ["1", "/mine:/new", "/new"]
            not {"MY_TOKEN", "COPY", "DROP"} & set(os.environ)""")


class Libraries(SnapshotTest):
    def test_arrays_keep_their_views_flags_and_layout(self):
        self.need("numpy as np")
        self.cell("""
            view = np.arange(400_000.).reshape(200, 2000)[::-2, 3]; base = view.base
            turned = np.arange(24).reshape(2, 3, 4).transpose(1, 2, 0).copy("K"); row = turned[1]
            objects = np.array([[1], None, "a"], object); tail = objects[1:]; objects[1] = tail
            locked = np.zeros(3); before = locked[1:]; locked.flags.writeable = False
            dates = np.array(["2020-01-01", "2021-01-01"], "M8[D]"); last = dates[1:]
            masked = np.ma.array(base[:3], mask=[0, 1, 0]); wide = np.broadcast_to(dates, (2, 2))
            raw = bytearray(8); over = np.frombuffer(raw, "u1"); empty = np.zeros((0, 2))
            records = np.zeros(2, [("a", "i4"), ("b", "O")]); field = records["a"]
            mapped = np.memmap("m", mode="w+", shape=4); part = np.asarray(mapped)[1:]
            scalar = np.array(1.5); from numpy.random import rand; np.random.seed(0)""")
        lost = self.move()
        self.assertEqual(set(lost), {"mapped", "part", "field"})
        self.assertEqual(lost["part"], "a memory-mapped array")
        self.cell("base[398_003] = base[0] = -1; row[:] = 7; objects[2] = 5; before[0] = 1\n"
                  "dates[1] = dates[0]; raw[0] = 9")
        self.check("""
            view[0] == -1 and view.base is base and base.flags.owndata and base[-1] == 399_999
            turned[1].min() == 7 and turned.strides == (32, 8, 96) and turned[2, 3, 1] == 23
            tail[1] == 5 and tail[0] is tail and objects[0] == [1]
            locked[1] == 1 and not locked.flags.writeable and not wide.flags.writeable
            last[0] == dates[0] == wide[1, 1] and masked.tolist() == [-1, None, 2]
            over[0] == 9 and empty.shape == (0, 2) and scalar == 1.5
            rand() == 0.5488135039273248""")

    def test_a_modules_array_can_be_resized_and_comes_back(self):
        self.need("numpy")
        (self.cwd / "table.py").write_text("import numpy; rows = numpy.ones(1)")
        self.cell("import table; table.rows.resize(2)")
        self.assertEqual(self.move(), {})
        self.check("table.rows.tolist() == [1, 0]")

    def test_frames_react_to_a_write_as_they_would_have(self):
        self.need("pandas as pd")
        self.cell("""
            frame = pd.DataFrame({"a": [1., 2.], "b": ["x", "y"], "c": pd.Categorical([1, 2]),
                                  "d": pd.date_range("2020", periods=2, tz="UTC")})
            column, rows, indexed = frame["a"], frame[:1], frame.set_index("a")
            index, groups = pd.Index(column), frame.groupby("b"); frame.label = "x" """)
        old = self.kernel
        self.assertEqual(self.move(), {})
        write = ("frame.iloc[0, 0] = 9; column.iloc[1] = 8\n"
                 "frame, column, rows, indexed, index, frame.label")
        self.assertEqual(self.value(write), self.value(write, old))

    def test_polars_frames_are_saved_without_its_pool_of_threads(self):
        self.need("polars as pl")
        self.cell("""
            frame = pl.DataFrame({"a": [2, None], "b": ["x", "y"]}).sort("a"); lazy = frame.lazy()
            nested = frame.group_by("b").agg("a")""")
        self.assertEqual(set(self.move()), {"lazy", "nested"})
        self.check("frame.rows() == [(None, 'y'), (2, 'x')] and frame['a'].dtype == pl.Int64")

    def test_tensors_keep_their_views_and_gradients(self):
        self.need("torch")
        self.cell("""
            class Net(torch.nn.Module):
                def __init__(self):
                    super().__init__(); self.layer = torch.nn.Linear(2, 1)
                def forward(self, x): return self.layer(x)
            net = Net(); optimizer = torch.optim.Adam(net.parameters()); x = torch.ones(3, 2)
            row, weights = x[0], net.state_dict(); loss = net(x).sum(); loss.backward()""")
        old = self.kernel
        self.assertEqual(list(self.move()), ["loss"])
        step = "row += 1; optimizer.step(); x, weights, net(x), net.layer.bias.grad, torch.rand(1)"
        self.assertEqual(self.value(step), self.value(step, old))

    def test_pydantic_models_still_validate(self):
        self.need("pydantic")
        self.cell("""
            class Inner(pydantic.BaseModel):
                n: int = 1
            class Outer(pydantic.BaseModel):
                inner: Inner
            outer = Outer(inner={"n": "2"})""")
        self.assertEqual(self.move(), {})
        self.check("Outer(inner={'n': '2'}) == outer and type(outer.inner) is Inner")
        self.assertIn("ValidationError", self.kernel.run("Inner(n='x')").stderr)
