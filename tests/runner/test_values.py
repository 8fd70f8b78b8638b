"""Setting, getting and listing variables, and completing code."""
import json
import os

from operating import OperationTest, peak_memory
from wire import wait_until


class Values(OperationTest):
    def text_of(self, expression):
        self.value("x = " + expression)
        return self.output_of(self.begin("get", {"name": "x"})).decode()

    def assert_forms(self, cases):
        for expression, form in cases.items():
            self.assertEqual(json.loads(self.text_of(expression)), form, expression)

    def test_a_value_comes_back_as_it_went(self):
        for text in ('{"a":[1,2.5,null,true],"é\\n":{},"":[[]]}', '"\\ud800 ✓\\u0000"', "-0.0",
                     "-" + "7" * 10_000, "[18446744073709551617,0.1]", '"%s"' % ("é" * 1_100_000)):
            self.set("x", text.encode())
            self.assertTrue(self.output_of(self.begin("get", {"name": "x"})).decode() == text,
                            text[:50])
        self.assertEqual(self.value("import sys; getattr(sys, 'get_int_max_str_digits', "
                                    "lambda: 4300)()"), "4300")

    def test_cells_see_what_was_set(self):
        self.set("rows", b' [{"n": 1}]\n')
        self.set("\ufb01le", b"2")
        self.assertEqual(self.value("rows, \ufb01le"), "([{'n': 1}], 2)")

    def test_what_is_not_json_is_refused_and_the_old_value_stays(self):
        self.set("x", b"1")
        for data in b"", b"{", b"1 2", b"NaN", b"[Infinity]", b"'a'", b'"\xff"', b"[1,]":
            self.assert_fails(self.begin("set", {"name": "x"}, data), "not_json")
        self.assert_fails(self.begin("set", {"name": "x"}, b"[" * 1_000_000), "too_large")
        self.assertEqual(self.get("x"), 1)

    def test_a_name_has_to_be_that_of_a_variable(self):
        for name in "", "a.b", "1a", "class", "f()", None:
            self.assert_fails(self.begin("set", {"name": name}, b"1"), "bad_name")
            self.assert_fails(self.begin("get", {"name": name}), "bad_name")
        self.assert_fails(self.begin("set", {"name": "__builtins__"}, b"1"), "bad_name")
        self.assert_fails(self.begin("get", {"name": "print"}), "not_found", "'print'")

    def test_the_standard_librarys_values_have_obvious_forms(self):
        self.value("from collections import *; from datetime import *\n"
                   "import dataclasses, decimal, enum, pathlib, types, uuid\n"
                   "@dataclasses.dataclass\nclass P:\n x: int\n on: object\n"
                   "class Text(str):\n __str__ = None")
        self.assert_forms({
            "(1, range(2), deque([3]), namedtuple('N', 'a')(4))": [1, [0, 1], [3], [4]],
            "[P(1, date(2024, 2, 29))] * 2": [{"x": 1, "on": "2024-02-29"}] * 2,
            "datetime(2024, 1, 2, 3, tzinfo=timezone.utc), time(4, 5)": [
                "2024-01-02T03:00:00+00:00", "04:05:00"],
            "{1: 0, None: 0, 2.5: 0, False: 0, date(2024, 1, 1): 0}": dict.fromkeys(
                ["1", "null", "2.5", "false", "2024-01-01"], 0),
            "Counter('aa'), types.MappingProxyType({'b': Text('c')})": [{"a": 2}, {"b": "c"}],
            "enum.Enum('E', {'A': 'a'}).A, pathlib.Path('a/b'), uuid.UUID(int=0)": [
                "a", "a/b", "00000000-0000-0000-0000-000000000000"],
            "[1.0, float('nan'), {'a': float('nan')}]": [1, None, {"a": None}],
            "[*range(5000), [], *range(5000)]": [*range(5000), [], *range(5000)]})
        self.assertEqual(self.text_of("decimal.Decimal('0.12345678901234567890123')"),
                         "0.12345678901234567890123")

    def test_an_error_says_which_part_has_no_form(self):
        self.value("import dataclasses\n@dataclasses.dataclass\nclass Broken:\n a: int\n"
                   "broken = Broken(1); del broken.a; circle = []; circle.append(circle)")
        for expression, text in {
                "{'a': [0, {1}]}": "x['a'][1] is a set", "object()": "x is of type object",
                "[b'']": "x[0] is of type bytes", "[float('inf')]": "x[0] is infinite",
                "circle": "x[0] is a part of itself", "{(1, 2): 3}": "keyed by a tuple",
                "{1: 0, '1': 0}": "keyed twice", "Broken": "of type type",
                "broken": "AttributeError"}.items():
            self.value("x = " + expression)
            self.assert_fails(self.begin("get", {"name": "x"}), "not_json", text)
        self.value("x = []\nfor _ in range(5000): x = [x]")
        self.assert_fails(self.begin("get", {"name": "x"}), "too_large", "nested")

    def test_a_value_without_an_end_costs_no_memory_and_can_be_abandoned(self):
        self.value("x = [['a' * 1_000_000] * 100_000] * 100_000")
        operation = self.begin("get", {"name": "x"})
        operation.until(lambda: len(operation.output) > 1_100_000)
        self.assert_fails(operation.abandon(), "interrupted")
        self.assertLess(peak_memory(self.kernel.hello["pid"]), 100 << 20)

    def test_no_more_of_a_value_is_sent_than_the_host_takes(self):
        # The limit is lowered, since on `files` the real one takes over a thousand commands.
        self.set("x", b"0")
        self.get("x")
        self.assertEqual(self.value(
            "writer = display.__globals__['loader'].modules['worker.json_writer']\n"
            "x = ['a' * 100_000] * 30; real, writer.MOST_BYTES = writer.MOST_BYTES, 1 << 20\n"
            "real >> 20"), "256")
        operation = self.begin("get", {"name": "x"})
        self.assert_fails(operation, "too_large", "more than 1 MiB")
        self.assertLessEqual(len(operation.output), 1 << 20)

    def test_code_of_the_users_that_hangs_can_be_abandoned(self):
        self.value("class Endless(list):\n def __iter__(self):\n  open('in', 'w').close()\n"
                   "  while True: pass\nx = Endless()")
        operation = self.begin("get", {"name": "x"})
        self.kernel.ping()
        wait_until((self.cwd / "in").exists)
        self.assert_fails(operation.abandon(), "interrupted")
        self.assertEqual(self.value("len(x)"), "0")

    def test_numpy(self):
        self.need("numpy as np")
        self.assert_forms({
            "np.int64(2 ** 62), np.float32(0.5), np.float64(1), np.bool_(1), np.str_('a')": [
                2 ** 62, 0.5, 1, True, "a"],
            "np.arange(4).reshape(2, 2), np.array(7), np.zeros((2, 0)), np.matrix([[1]])": [
                [[0, 1], [2, 3]], 7, [[], []], [[1]]],
            "np.array([1, np.nan]), np.ma.array([1, 2], mask=[0, 1])": [[1, None]] * 2,
            "np.array(['2024-01-02T03:04:05', 'NaT'], 'datetime64[ns]')": [
                "2024-01-02T03:04:05.000000000", None],
            "np.array([(1, 'a')], [('n', int), ('s', 'U1')])": [{"n": 1, "s": "a"}],
            "{np.int8(1): np.array([{'a': 1}, None])}": {"1": [{"a": 1}, None]},
            "np.ones((2, 20_000), int), np.ones(1, np.longdouble)": [[[1] * 20_000] * 2, [1]]})
        for expression in "np.array([1j])", "np.array([1], 'timedelta64[ns]')":
            self.value("x = " + expression)
            self.assert_fails(self.begin("get", {"name": "x"}), "not_json", "x[0]")

    def test_pandas(self):
        self.need("pandas as pd")
        self.value("df = pd.DataFrame({'k': ['a', 'b'], 'n': [2 ** 60 + 1, 2], 'f': [0.5, None]})")
        self.assert_forms({
            "df": [{"k": "a", "n": 2 ** 60 + 1, "f": 0.5}, {"k": "b", "n": 2, "f": None}],
            "df[df.n == 2][['k']], df[:0], df.columns": [[{"k": "b"}], [], ["k", "n", "f"]],
            "df.groupby('k')[['f']].count()": [{"k": "a", "f": 1}, {"k": "b", "f": 0}],
            "df.set_index('k', drop=False)[['k']]": [{"k": "a"}, {"k": "b"}],
            "df.f, df.set_index('k').f": [[0.5, None], {"a": 0.5, "b": None}],
            "pd.DataFrame({'t': pd.to_datetime(['2024-01-02', None]), "
            "0: pd.array([1, None], 'Int64')})": [
                {"t": "2024-01-02T00:00:00", "0": 1}, {"t": None, "0": None}],
            "pd.DataFrame({'n': range(20_000)})": [{"n": n} for n in range(20_000)]})
        self.value("x = df[['n', 'n']]")
        self.assert_fails(self.begin("get", {"name": "x"}), "not_json", "twice")
        self.value("x = df.groupby('k').agg({'k': 'count'})")
        self.assert_fails(self.begin("get", {"name": "x"}), "not_json", "both the index and")

    def test_polars(self):
        self.need("polars as pl")
        self.value("df = pl.DataFrame({'k': ['a', None], 'n': [1, 2]})")
        self.assert_forms({"df, df['n']": [[{"k": "a", "n": 1}, {"k": None, "n": 2}], [1, 2]]})

    def test_pyarrow(self):
        self.need("pyarrow as pa")
        self.assert_forms({"pa.table({'n': [1, None]})": [{"n": 1}, {"n": None}]})


class Variables(OperationTest):
    def summaries(self):
        return {each["name"]: each["summary"] for each in self.answer("variables")["variables"]}

    def test_it_lists_names_types_and_summaries(self):
        self.value("import os, collections as c; n = 42; _hidden = 1; globals()[5] = 5\n"
                   "d = {'a': (1,), 'b': [None, {2.5}, set(), b'x']}; q = c.deque('a')\n"
                   "def f(a, b=1, *c, d, **e): pass\nclass Plain: pass\nplain = Plain()\n"
                   "class Own:\n def __repr__(self): return 'mine'\nown = [Own()]")
        self.assertEqual(self.answer("variables"), {"omitted": 0, "variables": [
            dict(zip(("name", "type", "summary"), row)) for row in (
                ("Own", "type", "class Own"), ("Plain", "type", "class Plain"),
                ("d", "dict", "{'a': (1,), 'b': [None, {2.5}, set(), b'x']}"),
                ("f", "function", "f(a, b, *c, d, **e)"), ("n", "int", "42"),
                ("own", "list", "[mine]"), ("plain", "Plain", "<Plain object>"),
                ("q", "deque", "['a']"))]})

    def test_huge_values_are_summarised_by_their_size_and_their_start(self):
        self.value("import collections\nwide = [[[0] * 10 ** 5] * 10 ** 5] * 10 ** 5\n"
                   "text = 'a' * 10 ** 7; number = 1 << 10 ** 7; circle = []; circle += [circle]\n"
                   "counts = collections.Counter(range(10 ** 5)); secret = ['s' * 1500]")
        found = self.summaries()
        self.assertEqual(max(map(len, found.values())), 2000)
        for name, start in {"wide": "100000 items: [[[0, 0", "text": "10000000 characters: 'aa",
                            "number": "an integer of 10000001 bits", "circle": "[[[",
                            "counts": "100000 items: {0: 1, 1: 1",
                            "secret": repr(["s" * 1500])}.items():
            self.assertEqual(found[name][:len(start)], start)

    def test_a_bad_repr_neither_harms_the_kernel_nor_changes_it(self):
        self.value("""
import os, signal, sys, time
calls = []
log = open('log', 'wb', 0)
def bad(action):
    def method(self):
        calls.append(1)
        print('noise')
        return action()
    return type('Bad', (), {'__repr__': method, '__len__': method})()
class Meta(type):
    __eq__ = __hash__ = __getattribute__ = lambda *_: os._exit(1)
class Sneaky(list, metaclass=Meta):
    __len__ = __iter__ = __getattribute__ = lambda *_: os._exit(1)
a_raises, a_exits, a_wrong = bad(lambda: 1 / 0), bad(sys.exit), bad(lambda: 5)
a_huge, a_writes = bad(lambda: 'x' * 10 ** 10), bad(lambda: log.write(b'x'))
a_long, a_sneaky = bad(lambda: '\\ud800' * 10 ** 6), Sneaky([1])
b_crashes = bad(lambda: os.kill(os.getpid(), signal.SIGSEGV))
c_sleeps, c_spins = bad(lambda: time.sleep(1000)), bad(lambda: 10 ** 10 ** 8)
d_good = bad(lambda: 'good')
""")
        found = self.summaries()
        for name, text in {"a_raises": "ZeroDivisionError", "a_exits": "SystemExit",
                           "a_wrong": "TypeError", "a_huge": "MemoryError", "a_writes": "OSError",
                           "a_long": "?" * 2000, "a_sneaky": "[1]", "b_crashes": "failed",
                           "c_sleeps": "too slow", "c_spins": "too slow", "d_good": "good"}.items():
            self.assertIn(text, found[name])
        log = self.kernel.run("calls")
        self.assertEqual((log.value, log.background, self.tree()), ("[]", "", {"log": b""}))
        self.assertIn("ChildProcessError", self.kernel.run("os.wait()").error)

    def test_many_slow_values_do_not_hold_the_others_up(self):
        self.value("import fractions, threading, time, warnings; warnings.simplefilter('always')\n"
                   "threading.Thread(target=time.sleep, args=[1000], daemon=True).start()\n"
                   "class Slow:\n def __repr__(self): time.sleep(1000)\n"
                   "globals().update({f'a{n}': Slow() for n in range(500)})\n"
                   "z = fractions.Fraction(1, 2)")
        found = self.summaries()
        self.assertEqual((found["z"], found["a99"]), ("Fraction(1, 2)", "<Slow object>"))
        self.assertEqual(self.kernel.run("pass").background, "")

    def test_definitions_are_omitted_first(self):
        self.value("globals().update({f'a{n}': len for n in range(1200)}); z = 1")
        answer = self.answer("variables")
        self.assertEqual((len(answer["variables"]), answer["variables"][-1]["name"],
                          answer["omitted"]), (1000, "z", 201))

    def test_arrays_and_tables_are_told_by_their_shape(self):
        self.need("pandas as pd, numpy as np")
        self.value("a = np.zeros((2, 3)); df = pd.DataFrame({'x': [1], 7: [2]}); s = [df.x]")
        self.assertEqual(self.summaries(), {"a": "shape (2, 3), float64",
                                            "df": "1 rows x 2 columns: x, 7",
                                            "s": "[<Series: 1 values, int64>]"})


class Completion(OperationTest):
    def complete(self, code, cursor=None):
        """The code up to the cursor, as each match would leave it."""
        answer = self.answer("complete", {"code": code, "cursor": cursor or len(code)})
        return [code[:answer["start"]] + match for match in answer["matches"]]

    def test_each_kind_of_word(self):
        os.makedirs(self.cwd / "data/inner")
        (self.cwd / "data/in put.csv").touch()
        (self.cwd / "data/.hidden").touch()
        (self.cwd / "my_module.py").touch()
        self.value("import os; größe = 1; rows = [{'name': 'a', 'nap time': 1, 2: 3}]\n"
                   "class A:\n one = _two = 1\na = A()")
        for code, completed in {
                "'✓'\nx = grö": ["'✓'\nx = größe"], "whi": ["while"], "print(isins": [
                    "print(isinstance"], "os.path.isd": ["os.path.isdir"], "a.": ["a.one"],
                "a._t": ["a._two"], "rows[0]['name'].upp": ["rows[0]['name'].upper"],
                "'a'.upp": ["'a'.upper"], "rows[0]['na": ["rows[0]['name", "rows[0]['nap time"],
                "open('data/": ["open('data/in put.csv", "open('data/inner/"],
                "import os, my_mo": ["import os, my_module"],
                "import xml.et": ["import xml.etree"],
                "from json import dump, loads": ["from json import dump, loads"],
                "# whi": [], "absent.": [], "1.": [], "zzz": []}.items():
            found = [each for each in self.complete(code) if not each.endswith("isdevdrive")]
            self.assertEqual(found, completed)
        self.assertEqual(self.complete("größ + 1", 3), ["größe"])
        self.assertEqual(self.complete("größ", 99), ["größe"])
        self.assertEqual(self.value("import sys; 'xml' in sys.modules"), "False")
        self.assert_fails(self.begin("complete", {"code": "a", "cursor": -1}), "bad_data")

    def test_it_calls_nothing_and_a_property_changes_nothing(self):
        self.value("import time; calls = []\ndef f(): open('called', 'w')\nclass A:\n @property\n"
                   " def text(self): calls.append(1); return ''\n"
                   " def __dir__(self): time.sleep(1000)\na = A()")
        self.assertEqual(self.complete("a.text.upp"), ["a.text.upper"])
        self.assertEqual([self.complete(code) for code in ("f().", "f().real.", "a.")], [[]] * 3)
        self.assertEqual((self.value("calls"), self.tree()), ("[]", {}))


class ValuesOnFiles(Values):
    wire = "files"


class VariablesOnFiles(Variables):
    wire = "files"


class CompletionOnFiles(Completion):
    wire = "files"
