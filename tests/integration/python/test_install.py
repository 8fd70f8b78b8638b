"""The package as users get it, away from the checkout and with no package index."""

import re
import shutil
import subprocess

from fixture import CHECKOUT, PACKAGE, PATIENCE, PYTHON, HostTest

OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir"]


class Install(HostTest):
    def run_program(self, *argv):
        done = subprocess.run(argv, env=self.env, cwd=self.root, text=True, capture_output=True,
                              timeout=3 * PATIENCE)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def setUp(self):
        super().setUp()
        del self.env["PYTHONPATH"]
        probe = [PYTHON, "-Wignore", "-c", "import setuptools, wheel, venv, pip"]
        if subprocess.run(probe).returncode:
            self.skipTest("pip, setuptools, venv or wheel is missing")
        self.source = self.root / "source"
        shutil.copytree(PACKAGE, self.source / "tools/python")
        self.run_program(PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", "venv")
        self.python = self.root / "venv/bin/python"

    def install_and_run_two_cells(self, requirement):
        self.run_program(self.python, "-m", "pip", "install", *OFFLINE, requirement)
        shutil.rmtree(self.source)
        self.assertEqual(len(list(self.root.glob("venv/lib/*/*/holdfast/py.typed"))), 1)
        self.assertEqual(self.script("""if 1:
            import holdfast
            with holdfast.Session() as session:
                session.execute("x = 41")
                print(session.execute("x + 1").value)""", self.python), "42\n")

    def test_from_a_wheel(self):
        self.run_program(self.python, "-m", "pip", "wheel", *OFFLINE, self.source / "tools/python")
        version = re.search(r"holdfast VERSION (\S+)", (CHECKOUT / "CMakeLists.txt").read_text())[1]
        self.install_and_run_two_cells(self.root / f"holdfast-{version}-py3-none-any.whl")

    def test_from_a_git_url(self):
        git = ["git", "-C", self.source, "-c", "user.name=t", "-c", "user.email=t@localhost"]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add it"]):
            self.run_program(*git, *words)
        self.install_and_run_two_cells(f"git+file://{self.source}#subdirectory=tools/python")
