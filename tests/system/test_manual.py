"""The manual's links, and the paths that its pages for contributors name."""

import re
import unittest

from harness import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them of the headings."""
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)]


def links(page):
    """Each link within the project, as a file and an anchor."""
    return [((page.parent / (path or page.name)).resolve(), anchor)
            for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page))]


class ManualTest(unittest.TestCase):
    def test_every_link_leads_to_a_file_and_its_heading(self):
        self.assertEqual([f"{page.name}: {file.name}#{anchor}"
                          for page in [*ROOT.glob("*.md"), *DOCS] for file, anchor in links(page)
                          if not file.exists() or (anchor and anchor not in anchors(file))], [])

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(DOCS) - {file for file, _ in links(ROOT / "README.md")}, set())

    def test_the_pages_for_contributors_name_paths_that_exist(self):
        parts = "common|schema|collectors|daemon|web|cli|tests|deploy|\\.ci"
        for name in ("architecture.md", "contributing.md", "testing.md"):
            paths = re.findall(f"`((?:{parts})/[\\w./-]*)", prose(ROOT / "docs" / name))
            self.assertTrue(paths, name)
            self.assertEqual([path for path in paths if not (ROOT / path).exists()], [], name)
