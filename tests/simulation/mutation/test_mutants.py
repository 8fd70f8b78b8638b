"""The mutants that tools/mutants makes of a small program, and what each then does."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from mutation.mechanical import mutants_of
from mutation.mutant import sample, with_switches
from mutation.named import NamedBug, Outdated

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = """
#include <cstdio>
template <class Number> struct Box { Number value; };
void note(const char*) {}
int count(int limit) {
  Box<int> box{0}; // if (a < b) is only a comment
  const auto add = [&](int amount) { box.value += amount; };
  if (const int half = limit / 2)
    add(100);
  else
    add(200);
  if (limit < 4 && limit != 0) {
    add(10);
  }
  if (limit == 9) {
    note("a < b;");
  }
  return box.value + (limit == 4 ? 1 : 2);
}
int main() { return std::printf("%d", count(4)) == 0; }
"""


class Mutants(unittest.TestCase):
    def test_each_switch_turns_on_its_own_change_and_no_other(self):
        mutants = [mutant for mutant in mutants_of("a.cpp", PROGRAM) if not mutant.only_history]
        mutants.append(NamedBug("named", "a.cpp", "box{ 0 }", "box{5}").as_mutant(PROGRAM))
        with tempfile.TemporaryDirectory() as directory:
            program = Path(directory) / "program"
            subprocess.run([os.environ["CXX"], "-std=c++20", f"-I{ROOT}", "-xc++", "-", "-o",
                            program], input=with_switches(PROGRAM, mutants), text=True, check=True)
            self.assertEqual(subprocess.check_output(program, env={}), b"101")
            printed = {mutant.change: int(subprocess.check_output(
                program, env={"HOLDFAST_MUTANT": mutant.id})) for mutant in mutants}
        self.assertEqual(printed, {
            "drop `box.value += amount;`": 1,
            "drop `add(100);`": 1,
            "drop `add(200);`": 101,
            "drop `add(10);`": 101,
            "negate `const int half = limit / 2`": 201,
            "negate `limit < 4`": 111,
            "negate `limit != 0`": 101,
            "negate `limit < 4 && limit != 0`": 111,
            "negate `limit == 4`": 102,
            "use `<=` in `limit < 4`": 111,
            "named": 106})

    def test_what_only_writes_the_history_is_set_aside(self):
        self.assertEqual(
            {mutant.change for mutant in mutants_of("a.cpp", PROGRAM) if mutant.only_history},
            {'drop `note("a < b;");`', "negate `limit == 9`"})

    def test_a_sample_depends_on_its_seed_and_not_on_lines(self):
        def ids(text, seed):
            return [mutant.id for mutant in sample(mutants_of("a.cpp", text), seed, 5)]

        moved = "int unrelated() { return 1; }\n" + PROGRAM.replace(" && ", " &&\n      ")
        self.assertEqual(ids(moved, 1), ids(PROGRAM, 1))
        self.assertNotEqual(ids(PROGRAM, 2), ids(PROGRAM, 1))

    def test_a_named_bug_must_match_once_and_outside_a_body_has_no_switch(self):
        for old in ("absent", "add("):
            with self.assertRaises(Outdated):
                NamedBug("named", "a.cpp", old, "").as_mutant(PROGRAM)
        outside = NamedBug("named", "a.cpp", "Number value;", "char value;")
        self.assertIsNone(outside.as_mutant(PROGRAM))
