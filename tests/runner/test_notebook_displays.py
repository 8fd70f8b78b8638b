"""IPython's display protocol, its other magics, and libraries that look for a notebook."""
import base64
import json

from wire import RunnerTest, wait_until

PNG = b"\x89PNG\r\n\x1a\nimage"


class DisplayTest(RunnerTest):
    def need(self, *modules):
        for name in modules:
            if self.value(f"import importlib.util as u; bool(u.find_spec({name!r}))") != "True":
                self.skipTest(f"this interpreter has no {name}")

    def shown(self, code, mime="text/plain"):
        log = self.kernel.run(code)
        self.assertEqual((log.status, log.stderr), ("success", ""), code)
        return [each.get(mime) for each in log.displays]


class Builtin(DisplayTest):
    def test_a_handle_shows_its_last_state(self):
        self.assertEqual(self.shown("h = display(0, display_id=True)\n"
                                    "for i in range(500): h.update(i)"), ["499"])
        self.assertEqual(self.shown("h.update(1); h.update(2)"), ["2"])

    def test_a_handle_keeps_its_place_among_other_displays(self):
        self.assertEqual(self.shown("display(1, display_id='a'); display(2)"), ["1", "2"])

    def test_clearing_leaves_the_last_frame_even_if_the_cell_fails(self):
        log = self.kernel.run("for i in range(3): display(i, clear=True); display(-i)\n1 / 0")
        self.assertEqual(log.displays, [{"text/plain": "2"}, {"text/plain": "-2"}])

    def test_an_object_may_display_itself(self):
        self.value("class A:\n def _ipython_display_(self): display('own')\n"
                   " def _repr_html_(self): return 'unused'")
        self.assertEqual(self.shown("display(A()); A()"), ["'own'", "'own'"])

    def test_base64_may_come_in_lines(self):
        lines = base64.encodebytes(PNG * 20).decode()
        for mime in "image/png", "image/gif":
            self.assertEqual(self.shown(f"display({{{mime!r}: {lines!r}}}, raw=True)", mime),
                             [base64.b64encode(PNG * 20).decode()])

    def test_between_cells_a_display_is_printed(self):
        self.value("import os, threading, time\n"
                   "def later():\n"
                   "    while not os.path.exists('go'): time.sleep(0.01)\n"
                   "    display([1, 2]); display({'image/png': b'x'}, raw=True)\n"
                   "    open('done', 'w').close()\n"
                   "threading.Thread(target=later).start()")
        (self.cwd / "go").touch()
        wait_until((self.cwd / "done").exists)
        background = self.kernel.run("1").background
        self.assertIn("[1, 2]\n", background)
        self.assertEqual(background.count("no cell was running"), 1)

    def test_a_long_line_is_displayed_whole(self):
        self.assertEqual(self.shown("display(list(range(5000)))"), [repr(list(range(5000)))])

    def test_a_displayed_figure_comes_again_only_if_it_has_changed(self):
        self.need("matplotlib")
        start = "import matplotlib.pyplot as plt; f, a = plt.subplots(); a.plot([1]); display(f)\n"
        for rest, count in (("", 1), ("plt.show()", 1), ("a.plot([2, 3]); plt.show()", 2),
                            ("a.set_title('t');", 2), ("a.set_title('t'); f", 2)):
            images = self.shown(start + rest, "image/png")
            self.assertEqual((len(images), len(set(images))), (count, count), rest)

    def test_pillow_shows_an_image_as_a_display(self):
        self.need("PIL")
        for mode in "RGB", "L", "CMYK", "F":
            (image,) = self.shown(f"from PIL import Image; Image.new({mode!r}, (2, 2)).show()",
                                  "image/png")
            self.assertEqual(base64.b64decode(image)[:8], PNG[:8])

    def test_an_empty_figure_is_no_image(self):
        self.need("matplotlib")
        self.assertEqual(self.shown("import matplotlib.pyplot as plt; plt.figure()"), [])


class WithIPython(DisplayTest):
    def setUp(self):
        super().setUp()
        self.kernel = self.spawn(env={"IPYTHONDIR": str(self.root / "ipython")})
        self.need("IPython")

    def test_it_is_not_imported_for_built_in_magics(self):
        self.assertEqual(self.value("%time 1\n!true\nget_ipython().config\n"
                                    "import sys; 'IPython' in sys.modules"), "False")

    def test_an_image_arrives_by_either_display_and_as_the_value(self):
        (self.cwd / "a.png").write_bytes(PNG)
        self.assertEqual(self.shown("import IPython.display as d; i = d.Image('a.png')\n"
                                    "d.display(i); display(i); i", "image/png"),
                         [base64.b64encode(PNG).decode()] * 3)

    def test_handles_raw_bundles_and_clear_output_work(self):
        self.value("from IPython.display import *")
        self.assertEqual(self.shown("h = display(HTML('a'), display_id=True); h.update(HTML('b'))",
                                    "text/html"), ["b"])
        self.assertEqual(self.shown("display_markdown('*a*', raw=True)", "text/markdown"), ["*a*"])
        log = self.kernel.run("for i in range(3): clear_output(wait=True); display(i)")
        self.assertEqual((log.stdout, log.displays), ("", [{"text/plain": "2"}]))

    def test_its_shell_leaves_the_namespace_and_the_builtins_alone(self):
        self.value("In = 1; import builtins, sys; main = sys.modules['__main__']; own = display\n"
                   "import IPython; before = set(globals())")
        self.assertEqual(self.value(
            "IPython.get_ipython().user_ns is globals(), In, display is own, "
            "sys.modules['__main__'] is main, {n for n in globals() if n[0] != '_'} - before"),
            "(True, 1, True, True, {'before'})")

    def test_its_other_magics_see_and_set_the_cells_variables(self):
        self.assertIn("function calls", self.kernel.run("x = 2\n%prun y = x + 1").stdout)
        self.assertEqual(self.value("y"), "3")
        self.assertIn("%load_ext NAME", self.kernel.run("%nope").error)

    def test_its_magics_that_expect_its_own_history_or_an_editor_work(self):
        (self.cwd / "a.py").write_text("z = 3")
        self.assertEqual(self.value("%pushd /\n%popd\n%pwd"), repr(str(self.cwd)))
        self.assertEqual(self.value("y = 1\n%xdel y\n'y' in globals()"), "False")
        self.assertIn("z = 3", self.kernel.run("%load a.py").stdout)
        log = self.kernel.run("%run -t a.py\nz")
        self.assertEqual((log.value, "Wall time" in log.stdout), ("3", True))

    def test_its_shell_runs_a_cell(self):
        self.assertEqual(self.shown("import IPython\n"
                                    "r = get_ipython().run_cell('a = !echo 1\\na')"), ["['1']"])
        self.assertEqual(self.value("r.success, r.result"), "(True, ['1'])")

    def test_it_can_be_told_to_show_every_expression(self):
        self.value("from IPython.core.interactiveshell import InteractiveShell\n"
                   "InteractiveShell.ast_node_interactivity = 'all'")
        log = self.kernel.run("1\nNone\nx = 2\nx\n3")
        self.assertEqual((log.displays, log.value),
                         ([{"text/plain": "1"}, {"text/plain": "2"}], "3"))

    def test_an_extension_can_add_magics_and_follow_cells(self):
        (self.cwd / "ext.py").write_text(
            "def load_ipython_extension(shell):\n"
            " shell.register_magic_function(lambda line, cell: line + cell, 'cell', 'join')\n"
            " shell.events.register('post_run_cell', lambda result: print(result.success))")
        self.value("x = 1\n%load_ext ext")
        log = self.kernel.run("%%join {x}\nb")
        self.assertEqual((log.value, log.stdout), ("'1b'", "True\n"))

    def test_line_profiler_shows_the_lines_of_a_cell(self):
        self.need("line_profiler")
        self.value("def f():\n    return 6 * 7")
        self.assertIn("return 6 * 7",
                      self.kernel.run("%load_ext line_profiler\n%lprun -f f f()").stdout)

    def test_a_cell_can_register_a_magic(self):
        self.value("from IPython.core.magic import register_line_magic\n"
                   "@register_line_magic\ndef who(line): return line * 2")
        self.assertEqual(self.value("%who a"), "'aa'")

    def test_a_figure_comes_once_whatever_format_is_asked_for(self):
        self.need("matplotlib", "matplotlib_inline")
        self.assertEqual(len(self.shown(
            "%matplotlib inline\nfrom matplotlib_inline import backend_inline\n"
            "backend_inline.set_matplotlib_formats('svg')\nimport matplotlib.pyplot as plt\n"
            "from IPython.display import display\nplt.plot([1]); display(plt.gcf())")), 1)
        self.assertTrue(*self.shown("plt.plot([1]); plt.show()", "image/png"))

    def test_sympy_prints_latex(self):
        self.need("sympy")
        self.value("import sympy; sympy.init_printing(use_latex='mathjax'); x = sympy.Symbol('x')")
        for code in "display([x ** 2])", "[x ** 2]":
            self.assertIn("x^{2}", *self.shown(code, "text/latex"))

    def test_a_data_frame_has_both_forms(self):
        self.need("pandas")
        log = self.kernel.run("import IPython.display as d, pandas\n"
                              "d.display(pandas.DataFrame({'a': [7]}))")
        self.assertEqual(log.displays[0]["text/plain"], "   a\n0  7")
        self.assertIn("<table", log.displays[0]["text/html"])

    def test_progress_bars_stay_text(self):
        self.need("tqdm")
        for module in "auto", "notebook":
            log = self.kernel.run(f"import IPython; from tqdm.{module} import tqdm, trange\n"
                                  "list(tqdm(range(3))), list(trange(4))")
            self.assertRegex(log.stderr, "(?s)3/3.*4/4")
            self.assertEqual(log.displays, [])

    def test_rich_still_prints(self):
        self.need("rich")
        log = self.kernel.run("import IPython, rich; rich.print('[bold]a[/bold]')")
        self.assertEqual((log.stdout, log.displays), ("a\n", []))


class WithoutABrowser(DisplayTest):
    def test_an_altair_chart_is_displayed_with_no_ipython(self):
        self.need("altair")
        self.value("import sys; sys.modules['IPython'] = None\nimport altair as alt\n"
                   "chart = alt.Chart(alt.Data(values=[{'a': 1}])).mark_bar().encode(x='a:Q')")
        for code in "chart", "chart.show()", "alt.renderers.enable('browser'); chart.show()":
            self.assertIn("vega", *self.shown(code, "text/html"))

    def test_a_plotly_figure_is_displayed_with_no_ipython(self):
        self.need("plotly")
        self.value("import sys; sys.modules['IPython'] = sys.modules['nbformat'] = None\n"
                   "import plotly.graph_objects as go\n"
                   "fig = go.Figure(go.Bar(y=[1, 2]), {'title': 'Sales'})")
        for code in "fig.show()", "fig", "fig.show('browser')":
            (bundle,) = self.kernel.run(code).displays
            self.assertIn("'Sales', traces: 1 bar", bundle["text/plain"])
            self.assertEqual(json.loads(bundle["application/vnd.plotly.v1+json"])["data"][0]["y"],
                             [1, 2])
