"""The runner's imports point one way."""
import ast
import graphlib
import unittest

from wire import ROOT

RUNNER = ROOT / "protocol/runner"
# A folder may import from itself and from those after it.
FOLDERS = ("command", "supervisor", "worker", "common")


def imports_of(folder, text):
    """Every module of the runner that `text` imports: for types and inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.level:
            start = [folder] * (node.level == 1) + (node.module.split(".") if node.module else [])
            found |= {".".join([*start, alias.name][:2]) for alias in node.names}
    return found


def faults(sources):
    graph = {name: imports_of(name.split(".")[0], text) for name, text in sources.items()}
    found = []
    for name, imported in graph.items():
        allowed = FOLDERS[FOLDERS.index(name.split(".")[0]):]
        found += [f"{name} may not import {other}" for other in sorted(imported)
                  if other not in graph or other.split(".")[0] not in allowed]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append("a circle: " + ", ".join(sorted(set(error.args[1]))))
    return found


class Layout(unittest.TestCase):
    sources = {".".join(path.relative_to(RUNNER).with_suffix("").parts): path.read_text()
               for path in RUNNER.rglob("[a-z]*.py")}

    def test_no_import_makes_a_circle_or_points_the_wrong_way(self):
        self.assertEqual({name.rpartition(".")[0] for name in self.sources}, set(FOLDERS))
        self.assertEqual(faults(self.sources), [])

    def test_no_module_is_loaded_by_name_where_the_graph_would_miss_it(self):
        for name, text in self.sources.items():
            if name != "common.loader":
                self.assertNotRegex(text, r"loader\.load\b|loader import .*\bload\b", name)

    def test_a_circle_is_found_through_imports_for_types_and_in_functions(self):
        self.assertEqual(faults({"worker.a": "if TYPE_CHECKING:\n from .b import B",
                                 "worker.b": "def f():\n from . import a"}),
                         ["a circle: worker.a, worker.b"])

    def test_an_import_in_the_wrong_direction_is_found(self):
        self.assertEqual(faults({"worker.a": "from ..command import b", "command.b": ""}),
                         ["worker.a may not import command.b"])
