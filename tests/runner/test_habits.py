"""What people expect of a notebook holds in a cell."""
import ast
import os
import shutil
import signal
import subprocess
from unittest import mock

import wire
from wire import PYTHON, RunnerTest


class Values(RunnerTest):
    def test_a_final_semicolon_hides_the_value(self):
        for code in ("1+1;", "(1 +\n 1) ;  # why", "x = 1\r\n'é€';\n\n", "\f1;",
                     "import asyncio; await asyncio.sleep(0, 1);"):
            self.assertEqual(self.value(code), "", code)
        for code in ("1; 2", "2 # no;", "len(';;')", "1;\n2", "'éé;'; 2"):
            self.assertEqual(self.value(code), "2", code)

    def test_underscores_are_the_last_three_values(self):
        self.assertRegex(self.kernel.run("_").error, "^NameError")
        for code in ("1", "2", "None", "x = 9", "9;", "3"):
            self.value(code)
        self.assertEqual(self.value("_, __, ___"), "(3, 2, 1)")
        self.assertEqual(self.value("'_' in globals()"), "False")

    def test_an_underscore_of_the_users_is_left_alone(self):
        self.value("_ = 'mine'; 1")
        self.assertEqual(self.value("_"), "'mine'")
        self.value("del _; 2")
        self.assertEqual(self.value("_"), "2")
        for code in ("import gettext; gettext.install('none'); _('text')", "_('text')"):
            self.assertEqual(self.value(code), "'text'")

    def test_cells_and_values_can_be_named_by_number(self):
        for code in ("10", "x = 1", "'a'"):
            self.value(code)
        self.assertEqual(self.value("Out, _1, _3"), "({1: 10, 3: 'a'}, 10, 'a')")
        self.assertEqual(self.value("In[:3], In[-1][:6], _i2, _ii, _iii"),
                         repr((["", "10", "x = 1"], "In[:3]", "x = 1", "'a'", "x = 1")))

    def test_only_small_values_outlast_three_later_ones(self):
        self.value("import weakref\nclass A: pass\na = A(); seen = weakref.ref(a); a")
        for code in ("del a; 1.5", "'x' * 5000", "seen() is None"):
            self.value(code)
        self.assertEqual(self.value("_, seen() is None"), "(False, True)")
        self.value("0")
        self.assertEqual(self.value("list(Out)"), "[2, 4, 5, 6]")
        self.assertIn("no value of cell 1 is kept", self.kernel.run("Out[1]").error)

    def test_a_reset_of_the_output_frees_the_values(self):
        self.value("import weakref\nclass A: pass\na = A(); seen = weakref.ref(a); a")
        self.value("del a\n%reset -f out")
        self.assertEqual(self.value("seen(), len(Out)"), "(None, 0)")

    def test_pandas_prints_ten_columns(self):
        if self.kernel.run("import pandas").status != "success":
            self.skipTest("pandas is not installed")
        names = [f"long_column_{number}" for number in range(10)]
        text = self.kernel.run(f"print(pandas.DataFrame([range(10)], columns={names}))").stdout
        self.assertEqual([name for name in names if name not in text], [])


class Warnings(RunnerTest):
    def test_a_warning_shows_once_in_each_cell(self):
        (self.cwd / "library.py").write_text("import warnings\ndef f(): warnings.warn('careful')")
        self.value("import library, warnings")
        for code in 2 * ["library.f(); library.f()"] + 2 * ["warnings.warn('careful')"]:
            self.assertEqual(self.kernel.run(code).stderr.count("UserWarning: careful"), 1)

    def test_a_warning_from_c_shows_again_where_nothing_imported_warnings(self):
        for _ in range(2):
            self.assertIn("never awaited", self.kernel.run("async def f(): pass\nf();").stderr)

    def test_a_filter_lasts(self):
        self.value("import warnings; warnings.simplefilter('ignore')")
        self.assertEqual(self.kernel.run("warnings.warn('careful')").stderr, "")


class ClassSources(RunnerTest):
    def source(self, name):
        return ast.literal_eval(self.value(f"import inspect; inspect.getsource({name})"))

    def test_every_kind_of_class_has_its_source(self):
        data = "@dataclasses.dataclass\nclass Data:\n    x: int\n"
        inner = "    class Inner:\n        pass\n"
        colour = "class Colour(enum.Enum):\n    RED = 1\n"
        self.value(f"import dataclasses, enum\n{data}class Outer:\n{inner}{colour}"
                   f"def make():\n{inner}    return Inner")
        for name, text in (("Data", data), ("Outer.Inner", inner), ("Colour", colour),
                           ("make()", inner)):
            self.assertEqual(self.source(name), text)
        self.assertEqual(self.value("inspect.getsourcefile(Data)"), "'<cell 1>'")

    def test_each_class_of_one_name_has_its_own(self):
        texts = [f"class A:\n    {body}\n"
                 for body in ("def f(self): return 1", "def f(self): return 2", "x = 1", "y = 1")]
        for number, text in enumerate(texts):
            self.value(f"{text}A{number} = A")
        self.assertEqual([self.source(f"A{number}") for number in range(4)], texts)

    def test_a_class_among_magics_has_its_source(self):
        self.kernel.run("%time 1\nclass A:\n    x = 1")
        self.assertEqual(self.source("A"), "class A:\n    x = 1\n")

    def test_other_classes_are_as_ever(self):
        self.value("import fractions, inspect")
        self.assertRegex(self.source("fractions.Fraction"), "^class Fraction")
        self.assertRegex(self.kernel.run("inspect.getsource(type('T', (), {}))").error,
                         "^(OS|Type)Error")


class Crashes(RunnerTest):
    def test_a_crash_names_its_lines_and_none_of_the_runners(self):
        self.value("import ctypes\ndef f():\n    ctypes.string_at(0)")
        log = self.kernel.run("x = 1\ny = 2\nf()")
        self.assertRegex(log.stderr, r'^Traceback .*\n  File "<cell 2>", line 3, in <module>\n'
                                     r'  File "<cell 1>", line 3, in f\n.*string_at\n'
                                     r'Fatal Python error: Segmentation fault\n$')
        self.assertEqual(log.death["detail"], "signal 11 (SIGSEGV)")

    def test_the_thread_that_crashed_is_the_one_shown(self):
        log = self.kernel.run("import os, threading\ndef f(): os.abort()\n"
                              "t = threading.Thread(target=f); t.start(); t.join()")
        self.assertIn('"<cell 1>", line 2, in f\nFatal Python error: Aborted', log.stderr)
        self.assertNotIn("<module>", log.stderr)

    def test_a_deep_stack_is_cut_short(self):
        log = self.kernel.run("import os\ndef f(n): f(n - 1) if n else os.abort()\nf(500)")
        self.assertEqual(log.stderr.count("line 2, in f"), 3)

    def test_a_childs_crash_is_not_the_kernels(self):
        self.value("import os\nif not os.fork(): os.abort()\nos.wait()")
        log = self.kernel.run("os.kill(os.getpid(), 9)")
        self.assertEqual((log.status, log.stderr), ("died", ""))

    def test_a_crash_between_cells_is_in_the_last_output(self):
        self.value("import os, signal; signal.signal(10, lambda *_: os.abort())")
        os.kill(self.kernel.hello["pid"], signal.SIGUSR1)
        self.kernel.death()
        successor = self.spawn({"dispose": [self.kernel.address()]})
        self.assertIn('"<cell 1>", line 1, in <lambda>', successor.run("1").background)


class WithheldVariables(RunnerTest):
    def test_an_error_about_one_names_the_flag(self):
        kernel = self.spawn(env={"MY_API_KEY": "made-up"})
        for code in ("import os; os.environ['MY_API_KEY']",
                     "raise RuntimeError('set the MY_API_KEY variable')",
                     "try: os.environ['MY_API_KEY']\nexcept KeyError: raise ValueError('no')"):
            log = kernel.run(code)
            self.assertRegex(log.stderr, r"\nNote: .*--pass-env MY_API_KEY`.\n$")
            self.assertNotIn("made-up", log.stderr)
        for code in ("os.environ['OTHER_KEY']", "os.environ['MY_API_KEY_2']", "MY_API_KEY",
                     "os.environ['MY_API_KEY'] = 'own'; {}['MY_API_KEY']"):
            self.assertNotIn("--pass-env", kernel.run(code).stderr)


class OtherPythons(RunnerTest):
    def test_another_kind_of_python_is_refused_in_plain_words(self):
        for self.wire in "stream", "files":
            failed = self.spawn(before="import sys; sys.implementation.name = 'pypy';").failed
            self.assertRegex(failed["reason"], "^CPython 3.8 or newer is needed.*PyPy")

    def test_pypy_itself_is(self):
        if not (pypy := shutil.which("pypy3")):
            self.skipTest("PyPy is not installed")
        with mock.patch.object(wire, "PYTHON", pypy):
            self.assertIn("PyPy", self.spawn().failed["reason"])


FINDER = """import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == {0!r}:
            return importlib.util.spec_from_file_location(name, {1!r})
sys.meta_path.{2}Finder())
"""


class Installs(RunnerTest):
    def setUp(self):
        super().setUp()
        home = {"HOME": str(self.root), "PYTHONUSERBASE": ""}
        found = subprocess.run([PYTHON, "-m", "site", "--user-site"], env={**os.environ, **home},
                               stdout=subprocess.PIPE, text=True)
        if found.returncode:
            self.skipTest("this Python has no user site")
        self.site = self.root / found.stdout.strip()
        self.kernel = self.spawn(env=home)
        self.assertRegex(self.kernel.run("import sys, fresh").error, "^ModuleNotFoundError")

    def write(self, path, text="x = 7"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def test_the_first_user_install_imports_and_goes_ahead_of_the_systems(self):
        self.write(self.site / "fresh.py")
        self.assertEqual(self.value("import fresh; fresh.x"), "7")
        self.assertEqual(self.value("[each for each in sys.path if each.endswith('-packages')][0]"),
                         repr(str(self.site)))

    def test_what_pip_installs_for_the_user_imports(self):
        if self.kernel.run("import setuptools, wheel, pip").status != "success":
            self.skipTest("pip, setuptools or wheel is not installed")
        for name in "fresh", "edited":
            self.write(self.root / name / f"source/{name}/__init__.py")
            self.write(self.root / name / "setup.py",
                       f"import setuptools\nsetuptools.setup(name={name!r}, packages=[{name!r}], "
                       "package_dir={'': 'source'})")
        command = [PYTHON, "-m", "pip", "install", "--user", "--no-index", "--no-build-isolation",
                   str(self.root / "fresh"), "-e", str(self.root / "edited")]
        log = self.kernel.run("import os, subprocess\n"
                              "os.environ['PIP_BREAK_SYSTEM_PACKAGES'] = '1'\n"
                              f"subprocess.run({command}, check=True)")
        self.assertEqual(log.status, "success", log.stderr)
        self.assertEqual(self.value("import fresh, edited; fresh.x, edited.x"), "(7, 7)")

    def test_an_install_imports_in_the_cell_that_made_it(self):
        self.assertEqual(self.value(f"import os; os.makedirs({str(self.site)!r})\n"
                                    f"with open('{self.site}/fresh.py', 'w') as f: f.write('x=7')\n"
                                    "import fresh; fresh.x"), "7")

    def test_its_metadata_is_found_before_any_import(self):
        self.value("from importlib.metadata import version")
        self.write(self.site / "fresh-1.5.dist-info/METADATA", "Name: fresh\nVersion: 1.5\n")
        self.assertEqual(self.value("version('fresh')"), "'1.5'")

    def test_an_editable_install_wins_over_the_folder_of_its_checkout(self):
        self.write(self.cwd / "fresh/src/fresh/__init__.py")
        self.write(self.site / "fresh.pth", f"{self.cwd}/fresh/src\n")
        self.assertEqual(self.value("import fresh; fresh.x"), "7")

    def test_a_pth_file_that_grows_is_read_again_and_the_others_are_not(self):
        self.write(self.site / "count.pth", "import sys; sys.reads = getattr(sys, 'reads', 0) + 1")
        lines = ""
        for name in "one", "two":
            self.write(self.root / name / f"{name}.py")
            self.write(self.site / "easy-install.pth", lines := f"{lines}{self.root}/{name}\n")
            self.write(self.site / f"{name}.egg-link")
            self.assertEqual(self.value(f"import {name}; {name}.x, sys.reads"), "(7, 1)")

    def test_an_editable_install_that_brings_a_finder_imports(self):
        self.write(self.root / "elsewhere.py")
        for name, how in ("last", "append("), ("first", "insert(0, "):
            self.write(self.site / f"{name}_finder.py",
                       FINDER.format(name, f"{self.root}/elsewhere.py", how))
            self.write(self.site / f"{name}.pth", f"import {name}_finder")
            self.assertEqual(self.value(f"import {name}; {name}.x"), "7")

    def test_a_target_that_did_not_exist_is_searched_once_it_does(self):
        self.kernel.run(f"sys.path.append('{self.root}/target'); import fresh")
        self.write(self.root / "target/fresh.py")
        self.assertEqual(self.value("import fresh; fresh.x"), "7")

    def test_a_namespace_package_gains_a_part_in_another_directory(self):
        legacy = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
        self.write(self.cwd / "legacy/__init__.py", legacy)
        self.write(self.cwd / "space/inner/old.py")
        self.write(self.site / "other.py")
        self.value("import legacy, space.inner.old")
        self.write(self.site / "space/inner/new.py")
        self.write(self.site / "legacy/new.py")
        self.assertEqual(self.value("import legacy.new, space.inner.new\n"
                                    "legacy.new.x, space.inner.new.x"), "(7, 7)")

    def test_an_ordinary_package_gains_nothing_from_a_namesake(self):
        self.write(self.cwd / "plain/__init__.py")
        self.write(self.site / "plain/stray.py")
        self.assertRegex(self.kernel.run("import plain.stray").error, "^ModuleNotFoundError")
