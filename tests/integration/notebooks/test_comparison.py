import json
import os
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[3] / "tools"
IN_JUPYTER = "import sys, warnings; jupyter = 'ipykernel' in sys.modules"
IMAGE = "display({'image/svg+xml': '<svg/>'}, raw=True)"


@unittest.skipUnless(find_spec("ipykernel"), "ipykernel is not installed")
class Comparison(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.notebook = self.folder / "a.ipynb"

    def compare(self, *cells):
        if cells:
            self.notebook.write_text(json.dumps(
                {"cells": [{"cell_type": "code", "source": [code]} for code in cells]}))
        return subprocess.run(
            [sys.executable, "-B", "-m", "notebook_check", "--program",
             os.environ["HOLDFAST_PROGRAM"], self.notebook], capture_output=True, text=True,
            env={**os.environ, "PYTHONPATH": f"{TOOLS}:{TOOLS / 'python'}"})

    def test_cells_that_do_as_well_are_only_counted(self):
        (self.folder / "data").write_text("7")
        done = self.compare(IN_JUPYTER, "lines = !cat data; rm data\nassert lines == ['7']", IMAGE,
                            "warnings.warn('careful')", "1 / 0", "%no_such_magic")
        self.assertEqual((done.returncode, done.stdout), (0, (
            "1 notebooks: 4 cells succeed in ipykernel, with 1 images and 1 warnings. "
            "0 fall short in Holdfast.\n")), done.stderr)
        self.assertTrue((self.folder / "data").exists())

    def test_a_failure_a_lost_image_and_a_lost_warning_are_reported(self):
        done = self.compare(IN_JUPYTER, "assert jupyter", f"if jupyter: {IMAGE}",
                            "if jupyter: warnings.warn('careful')")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stdout, r"cell 2 .*\n +fails: AssertionError.*\n"
                                      r".*cell 3 .*\n +shows 0 of 1 images\n"
                                      r".*cell 4 .*\n +loses the warning UserWarning: careful\n")

    def test_a_file_that_is_no_notebook_is_named(self):
        self.notebook.write_text("[]")
        self.assertIn("a.ipynb is not a notebook", self.compare().stderr)
