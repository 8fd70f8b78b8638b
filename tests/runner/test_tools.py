"""Tool stubs, and who may call them when."""
import resource

from wire import RunnerTest, frame

SEARCH = {"name": "get-weather", "description": 'Says """hi""" \\n {x}', "parameters": {
    "type": "object", "required": ["from"], "properties": {
        "days": {"type": "integer", "default": 3, "description": "How many."},
        "from": {"type": "string"}, "a b": True, "from_": {"enum": [1, 2]}}}}
ATTEMPT = """import holdfast_tools
def attempt():
    try: return holdfast_tools.echo()
    except holdfast_tools.ToolError: return 'refused'
"""


class Stream(RunnerTest):
    def refusal(self, code, **terms):
        log = self.kernel.run(code, **terms)
        self.assertRegex(log.error, "^holdfast_tools.ToolError: ")
        return log

    def test_a_call_carries_the_cells_token_and_returns_the_reply(self):
        log = self.kernel.run("from holdfast_tools import echo; len(echo(a='é' * 500_000)['a'])",
                              tools=["echo"])
        self.assertEqual(log.calls, [{"id": 1, "token": "token-1", "tool": "echo",
                                      "args": {"a": "é" * 500_000}}])
        self.assertEqual(log.value, "500000")

    def test_threads_get_their_own_replies_in_any_order(self):
        log = self.kernel.begin("from concurrent.futures import ThreadPoolExecutor as Pool\n"
                                "from holdfast_tools import echo\n"
                                "list(Pool(16).map(lambda i: echo(i=i), range(16)))",
                                tools=["echo"])
        self.kernel.until(lambda: len(log.calls) == 16)
        for call in reversed(log.calls):
            self.kernel.reply(call, call["args"]["i"])
        self.assertEqual(self.kernel.finish().value, str(list(range(16))))

    def test_more_callers_than_the_supervisor_may_have_descriptors_are_all_served(self):
        # A caller takes one descriptor or two, so either may be the one too many.
        for soft in (40, 41):
            kernel = self.spawn()
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.prlimit(kernel.supervisor(), resource.RLIMIT_NOFILE, (soft, hard))
            log = kernel.begin("from concurrent.futures import ThreadPoolExecutor as Pool\n"
                               "from holdfast_tools import echo\n"
                               "len(list(Pool(45).map(lambda i: echo(), range(45))))",
                               tools=["echo"])
            kernel.until(lambda: len(log.calls) == 45)
            self.assertEqual(kernel.finish().value, "45")

    def test_a_tools_module_never_hides_a_real_module(self):
        (self.cwd / "mine.py").write_text("x = 1")
        (self.cwd / "folder").mkdir()
        for name in ("json", "sys", "mine"):
            log = self.kernel.run("print('ran')", tools=["echo"], tools_module=name)
            self.assertRegex(log.error, f"tools_module '{name}' would hide")
            self.assertEqual(log.stdout, "")
        for _ in range(2):
            code = "import folder, json, mine; json.dumps(folder.echo(a=mine.x))"
            self.assertEqual(self.value(code, tools=["echo"], tools_module="folder"),
                             """'{"a": 1}'""")

    def test_arguments_reach_a_tool_that_was_imported_early_or_reloaded(self):
        tools = [{"name": "echo", "parameters": {"properties": {"a": {}}}}]
        self.value("import importlib, holdfast_tools; from holdfast_tools import echo")
        self.assertEqual(self.value("echo(1)", tools=tools), "{'a': 1}")
        self.assertEqual(self.value("importlib.reload(holdfast_tools).__all__", tools=tools),
                         "['ToolError', 'echo']")

    def test_names_that_python_respells_and_parameters_of_subschemas_are_accepted(self):
        tool = {"name": "\ufb01t", "parameters": {"properties": {"\xb5": {}},
                                                  "oneOf": [{"properties": {"b": {}}}]}}
        code = "import holdfast_tools as t; t.\ufb01t(\xb5=1, b=2)"
        self.assertEqual(self.value(code, tools=[tool]), "{'\xb5': 1, 'b': 2}")

    def test_a_failed_tool_raises_its_message(self):
        log = self.kernel.begin("import holdfast_tools as t; t.echo()", tools=["echo"])
        self.kernel.until(lambda: log.calls)
        self.kernel.reply(log.calls[0], error="it broke")
        self.assertEqual(self.kernel.finish().error, "holdfast_tools.ToolError: it broke")

    def test_calls_off_the_list_or_past_the_budget_are_not_sent(self):
        log = self.refusal("from holdfast_tools import a; a()")
        self.assertEqual((log.calls, "available: none" in log.error), ([], True))
        self.value("from holdfast_tools import a; x = a(n=1)", tools=["a"])
        log = self.refusal("from holdfast_tools import b; print(b(**x)); a()", tools=["b"])
        self.assertEqual((log.stdout, len(log.calls)), ("{'n': 1}\n", 1))
        log = self.refusal("while True: b()", tools=["b"], max_tool_calls=2)
        self.assertEqual(len(log.calls), 2)
        for bad in ("object()", "float('nan')", "chr(0xd912)", "'x' * 17_000_000"):
            self.assertEqual(self.refusal(f"b(v={bad})", tools=["b"]).calls, [])

    def test_a_call_waits_across_a_drop_and_is_skipped_once_answered(self):
        kernel = self.kernel
        log = kernel.begin("from holdfast_tools import echo; echo(a=1)", tools=["echo"])
        kernel.until(lambda: log.calls)
        kernel.drop()
        self.assertEqual((kernel.finish().value, len(log.calls)), ("{'a': 1}", 1))
        kernel.drop()
        self.assertEqual(kernel.run("", number=1).verbs, ["started", "skip", "value", "finished"])

    def test_an_orphans_calls_raise(self):
        log = self.kernel.begin(ATTEMPT + "attempt(), attempt()", tools=["echo"])
        self.kernel.until(lambda: log.calls)
        self.kernel.send(frame("orphan", 1))
        self.assertEqual(self.kernel.finish().value, "('refused', 'refused')")
        self.assertEqual(len(log.calls), 1)

    def test_a_late_answer_does_not_reach_the_next_call(self):
        kernel = self.kernel
        self.value("from holdfast_tools import echo", tools=["echo"])
        log = kernel.begin("echo()", tools=["echo"], timeout=0.5, on_timeout="interrupt")
        kernel.until(lambda: log.finished)
        self.assertEqual(log.status, "timeout")
        kernel.reply({"id": 1}, "late")
        self.assertEqual(self.value("echo(a=2)", tools=["echo"]), "{'a': 2}")


class Files(Stream):
    wire = "files"


class Callers(RunnerTest):
    def test_what_an_ended_cell_started_cannot_call(self):
        self.value(ATTEMPT + """
import asyncio, os, subprocess, sys, threading
seen, go = [], threading.Event()
def inner(): seen.append(attempt())
def outer(): go.wait(); inner(); t = threading.Thread(target=inner); t.start(); t.join()
async def later():
    while not go.is_set(): await asyncio.sleep(0)
    inner()
thread = threading.Thread(target=outer); thread.start()
task = asyncio.create_task(later())
child = subprocess.Popen([sys.executable, '-c', 'input()\\n' + %r + 'print(attempt())'],
                         stdin=-1, stdout=-1, text=True)
await asyncio.sleep(0)""" % ATTEMPT, tools=["echo"])
        log = self.kernel.run("go.set(); thread.join(); await task\n"
                              "seen + child.communicate('\\n')[0].split()", tools=["echo"])
        self.assertEqual((log.value, log.calls), (str(["refused"] * 4), []), log.stderr)

    def test_a_thread_pool_serves_later_cells(self):
        self.value(ATTEMPT + "import concurrent.futures as f\npool = f.ThreadPoolExecutor(1)")
        self.assertEqual(self.value("pool.submit(attempt).result()"), "'refused'")
        self.assertEqual(self.value("pool.submit(attempt).result()", tools=["echo"]), "{}")

    def test_child_processes_can_call(self):
        self.value("import multiprocessing, subprocess, sys\nfrom kit import echo\n"
                   "def f(i): return echo(i=i)['i']", tools=["echo"], tools_module="kit")
        for method in ("fork", "spawn", "forkserver", "forkserver"):
            self.assertEqual(self.value(
                f"echo()\nwith multiprocessing.get_context({method!r}).Pool(2) as p:\n"
                "    r = p.map(f, range(3))\nr", tools=["echo"], tools_module="kit"), "[0, 1, 2]")
        log = self.kernel.run("subprocess.run([sys.executable, '-c', 'from kit import *; "
                              "print(echo(a=1))'])", tools=["echo"], tools_module="kit")
        self.assertEqual(log.stdout, "{'a': 1}\n", log.stderr)


class Stubs(RunnerTest):
    def stub(self, code):
        return self.value("import inspect, holdfast_tools as t; f = t.get_weather\n" + code,
                          tools=[SEARCH])

    def test_the_signature_and_docstring_come_from_the_schema(self):
        self.assertEqual(self.stub("str(inspect.signature(f))"),
                         "'(from__: str, days: int = 3, a_b=None, from_=None)'")
        self.assertEqual(self.stub("f.__doc__.splitlines()[0]"), repr(SEARCH["description"]))
        self.assertIn("days: How many.", self.kernel.run("help(t)", tools=[SEARCH]).stdout)

    def test_arguments_go_by_their_own_names_and_only_if_given(self):
        for call in ("f('x', a_b=None)", "getattr(t, 'get-weather')(**{'from': 'x', 'a b': None})"):
            self.assertEqual(self.stub(call), "{'from': 'x', 'a b': None}")

    def test_a_wrong_call_is_a_type_error(self):
        self.stub("")
        for call in ("f()", "f('x', nope=1)"):
            log = self.kernel.run(call, tools=[SEARCH])
            self.assertRegex(log.error, r"^TypeError: get_weather\(\)")

    def test_odd_names_and_schemas_stay_callable(self):
        schemas = (None, [], {"properties": 5, "required": "x"}, {"required": ["", "1", "kwargs"]})
        for schema in schemas:
            tools = [{"name": name, "description": None, "parameters": schema}
                     for name in ("a-b", "a_b", "import", "9", "ToolError")]
            log = self.kernel.run(
                "import holdfast_tools as t\nfor name in t.__all__[1:]:\n"
                "    getattr(t, name)(**{'': 1, '1': 2, 'kwargs': 3})", tools=tools)
            self.assertEqual([call["tool"] for call in log.calls], [tool["name"] for tool in tools],
                             log.stderr)
