"""The examples, and tools made with pydantic 2 and LangChain, in the frameworks' environments."""

import os
import subprocess
from pathlib import Path

from fixture import CHECKOUT, PATIENCE, HostTest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "holdfast-tests"


class Frameworks(HostTest):
    def run_with(self, framework, *arguments):
        prefix = CACHE / framework
        if not (prefix / "installed").exists():
            self.skipTest(f"needs {framework}, which 'tools/test --all' installs with micromamba")
        # With these, LangChain would send traces to its service.
        env = {name: value for name, value in self.env.items()
               if not name.startswith(("LANGSMITH_", "LANGCHAIN_"))}
        done = subprocess.run([prefix / "bin/python", *arguments], env=env, text=True,
                              cwd=Path(__file__).parent, capture_output=True, timeout=4 * PATIENCE)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.host.sessions(), [])
        return done

    def test_the_langchain_example(self):
        done = self.run_with("langchain-1.2", CHECKOUT / "examples/langchain_agent.py")
        self.assertRegex(done.stdout, r"\ntool: .*\b650\nai: That is the total.\n$")

    def test_the_openai_agents_example(self):
        done = self.run_with("openai-agents-0.10", CHECKOUT / "examples/openai_agent.py")
        self.assertRegex(done.stdout, r"^Total: .*\b650\n")

    def test_tools_made_with_pydantic_2_and_langchain(self):
        done = self.run_with("langchain-1.2", "-m", "unittest", *(
            "test_tool_libraries." + name for name in ("Pydantic", "Pydantic1", "LangChain")))
        self.assertTrue(done.stderr.endswith("\nOK\n"), done.stderr)
