"""Where a cell runs: its directory, its variables, and a script's names."""
import gzip
import os
import shutil

from wire import PYTHON, RunnerTest

WHERE = "import os; os.path.basename(os.getcwd())"


class Workspace(RunnerTest):
    def folder(self, name, **modules):
        folder = self.root / name
        folder.mkdir()
        for module, code in modules.items():
            (folder / f"{module}.py").write_text(code)
        return str(folder)

    def test_a_new_cwd_moves_the_kernel_and_a_repeated_one_leaves_a_chdir_alone(self):
        a, b = self.folder("a"), self.folder("b")
        self.assertEqual(self.value(WHERE, cwd=a), "'a'")
        self.value(f"os.chdir({b!r})", cwd=a)
        self.assertEqual(self.value(WHERE, cwd=a), "'b'")
        self.assertEqual(self.value(WHERE, cwd="."), "'cwd'")
        self.assertEqual(self.value("os.environ['PWD']", cwd="../a"), repr(a))

    def test_the_kernel_follows_a_caller_only_when_that_has_moved(self):
        a, b = self.folder("a"), self.folder("b")
        self.assertEqual(self.value(WHERE, cwd=a, caller_cwd=str(self.cwd)), "'a'")
        self.assertEqual(self.value(WHERE, caller_cwd=str(self.cwd)), "'cwd'")
        self.value(f"os.chdir({a!r})")
        self.assertEqual(self.value(WHERE, caller_cwd=str(self.cwd)), "'a'")
        self.assertEqual(self.value(WHERE, caller_cwd=b), "'b'")
        self.assertEqual(self.value(WHERE, cwd=a), "'a'")

    def test_a_directory_that_was_made_anew_is_entered_anew(self):
        self.value("1", caller_cwd=self.folder("a"))
        shutil.rmtree(self.root / "a")
        self.value("open('out', 'w').close()", caller_cwd=self.folder("a"))
        self.assertEqual(os.listdir(self.root / "a"), ["out"])

    def test_a_cell_does_not_run_where_it_was_not_meant_to(self):
        self.value("x = 1")
        for _ in range(2):
            log = self.kernel.run("x = 2", cwd="nowhere")
            self.assertEqual((log.status, log.error), (
                "unstarted", "cannot use the working directory nowhere: No such file or directory"))
        self.assertEqual(self.value("x"), "1")
        self.assertEqual(self.value("import sys; sys._getframe().f_code.co_filename"), "'<cell 3>'")

    def test_a_projects_module_does_not_hide_the_next_projects(self):
        a = self.folder("a", utils="name = 'a'", only_here="")
        b = self.folder("b", utils="name = 'b'")
        self.assertEqual(self.value("import only_here, utils; utils.name", cwd=a), "'a'")
        self.assertEqual(self.value("import only_here, utils; utils.name", cwd=b), "'b'")

    def test_neither_does_a_package_without_an_init(self):
        for name in "ab":
            project = self.folder(name)
            self.folder(name + "/src", config=f"name = {name!r}")
            self.assertEqual(self.value("import src.config; src.config.name", cwd=project),
                             repr(name))

    def test_variables_are_set_when_their_values_change(self):
        read = "import os; os.environ['MY_TOKEN']"
        self.assertEqual(self.value(read, env={"MY_TOKEN": "1"}), "'1'")
        self.value("os.environ['MY_TOKEN'] = 'own'")
        self.assertEqual(self.value(read, env={"MY_TOKEN": "1"}), "'own'")
        self.assertEqual(self.value(read, env={"MY_TOKEN": "2"}), "'2'")
        library = self.folder("library", extra="x = 3")
        self.assertEqual(self.value("import extra; extra.x", env={"PYTHONPATH": library}), "3")

    def test_a_script_has_its_name_arguments_and_siblings_for_as_long_as_it_runs(self):
        folder = self.folder("project", sibling="x = 1", later="x = 2")
        script = {"path": folder + "/run.py", "argv": ["run.py", "-n"], "directory": folder}
        code = ("import sibling, sys\ndef lazy():\n import later\n return later.x\n"
                "print(__name__, __file__, sys.argv, sibling.x)\n1 / 0")
        log = self.kernel.run(code, script=script)
        self.assertEqual(log.stdout, f"__main__ {folder}/run.py ['run.py', '-n'] 1\n")
        self.assertIn(f'File "{folder}/run.py", line 6, in <module>\n    1 / 0', log.stderr)
        self.assertEqual(self.value("sys.argv, '__file__' in globals(), lazy()"),
                         "([''], False, 2)")

    def test_a_scripts_files_are_whole_when_it_ends_and_when_it_has_run_again(self):
        code = ("import gzip, sys; text = 'row\\n' * int(sys.argv[1])\n"
                "plain = open('plain', 'w'); plain.write(text)\n"
                "packed = gzip.open('packed', 'wt'); packed.write(text)")
        self.value("import gzip; kept = gzip.open('kept', 'wb')")
        for rows in (1000, 10):
            self.value(code, script={"path": "w.py", "argv": ["w.py", str(rows)]})
            self.assertEqual((self.cwd / "plain").read_text(), "row\n" * rows)
            self.assertEqual(gzip.decompress((self.cwd / "packed").read_bytes()), b"row\n" * rows)
        self.assertEqual(self.value("kept.closed"), "False")

    def test_a_script_starts_clear_of_the_last_ones_directory_log_and_old_siblings(self):
        folder = self.folder("project")
        code = ("import logging, os, sys, util; logging.basicConfig(filename=sys.argv[1])\n"
                "logging.warning(util.word); os.makedirs('out', exist_ok=True); os.chdir('out')")
        for word in ("one", "three"):
            (self.root / "project/util.py").write_text(f"word = {word!r}")
            self.value(code, script={"path": "r.py", "argv": ["r.py", word], "directory": folder})
            self.assertEqual((self.cwd / word).read_text(), f"WARNING:root:{word}\n")

    def test_a_script_that_is_only_on_the_host_can_spawn_processes(self):
        code = ("import multiprocessing\ndef double(x): return 2 * x\n"
                "with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
                " print(pool.map(double, [4]))")
        log = self.kernel.run(code, script={"path": "far.py", "argv": ["far.py"]})
        self.assertEqual(log.stdout, "[8]\n")

    def test_the_path_keeps_its_order_unless_the_interpreter_is_an_environments(self):
        read = "import os; os.environ['PATH']"
        plain = "import sys;sys.prefix=sys.base_prefix='/nowhere';"
        conda = f"import sys;sys.prefix=sys.base_prefix={str(self.root)!r};"
        virtual = "import sys;sys.prefix='/nowhere';"
        self.folder("conda-meta")
        first = os.path.dirname(PYTHON) + ":"
        for before, front in ((plain, ""), (conda, first), (virtual, first)):
            kernel = self.spawn(env={"PATH": "/mine:/usr/bin"}, before=before)
            self.assertEqual(self.value(read, kernel), repr(front + "/mine:/usr/bin"))
