"""The manual's links lead somewhere."""
import re
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FOLDERS = ("actors", "docs", "faults", "protocol", "scenarios", "tests", "tools")


def files_of(*suffixes):
    paths = [*ROOT.iterdir(), *(path for name in FOLDERS for path in (ROOT / name).rglob("*"))]
    return [path for path in paths if path.suffix in suffixes and "node_modules" not in path.parts]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors_of(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M)}


def links_of(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [link for link in links if not re.match(r"[a-z]+:", link)]


def broken_links_of(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    return [link for link in links_of(page) if not resolves(link)]


class Links(unittest.TestCase):
    def test_every_relative_link_and_anchor_resolves(self):
        pages = files_of(".md")
        self.assertIn(ROOT / "docs/wire.md", pages)
        self.assertEqual([f"{page}: {link}" for page in pages for link in broken_links_of(page)],
                         [])

    def test_a_missing_page_and_a_missing_anchor_are_found(self):
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "a.md")
            page.write_text("# Is `it` so?\n```\n# comment\n```\n[1](#is-it-so) [2](a.md#is-it-so) "
                            "[3](b.md) [`4`](a.md#comment) [5](https://example.com)")
            self.assertEqual(broken_links_of(page), ["b.md", "a.md#comment"])

    def test_the_readme_lists_every_page(self):
        pages = {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
        self.assertEqual(pages - set(links_of(ROOT / "README.md")), set())

    def test_every_page_that_the_source_names_exists(self):
        self.assertEqual([f"{path}: {name}" for path in files_of(".cpp", ".hpp", ".py")
                          for name in re.findall(r"docs/[a-z-]+\.md", path.read_text())
                          if not (ROOT / name).exists()], [])
