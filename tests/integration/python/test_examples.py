"""The manual's examples print what their comments say."""

import re

from fixture import CHECKOUT, HostTest


class Examples(HostTest):
    def check(self, page):
        blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.S)
        examples = [block for block in blocks if re.search(r"^import holdfast$", block, re.M)]
        self.assertTrue(examples)
        for code in examples:
            promised = re.findall(r"print\(.*\) +# (.*)", code)
            self.assertEqual(self.script(code).splitlines(), promised)

    def test_the_readme(self):
        self.check("README.md")

    def test_the_clients_page(self):
        self.check("docs/python-client.md")

    def test_the_page_on_files_and_values(self):
        self.check("docs/files.md")
