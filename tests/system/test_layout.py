"""CI's check of the includes, on small trees that are made to break each rule."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import ROOT

GOOD = {
    "common/text.h": [],
    "schema/batch/batch.h": ['"text.h"'],
    "schema/batch/batch.c": ['"batch.h"', "<string.h>", '"generated.inc"'],
    "daemon/db/db.h": ['"batch.h"'],
    "daemon/db/db.c": ['"db.h"', "<sqlite3.h>"],
    "daemon/query/rank.h": ['"db/db.h"'],
    "daemon/query/rank.c": ['"rank.h"'],
    "daemon/daemon.h": ['"query/rank.h"'],
    "cli/commands/serve.c": ['"daemon.h"'],
    "web/page/static/base/dom.js": [],
    "web/page/static/views/run.js": ["'../base/dom.js'"],
}


def check(changes):
    with tempfile.TemporaryDirectory() as root:
        for name, includes in {**GOOD, **changes}.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            start = "import { a } from" if name.endswith(".js") else "#include"
            path.write_text("".join(f"{start} {include}\n" for include in includes))
        result = subprocess.run([sys.executable, ROOT / ".ci" / "layout.py", root], text=True,
                                capture_output=True)
    return result.returncode, result.stderr.strip()


class LayoutTest(unittest.TestCase):
    def test_a_tree_that_keeps_the_rules_passes(self):
        self.assertEqual(check({}), (0, ""))

    def test_each_broken_rule_is_named(self):
        for file, includes, words in [
                ("daemon/db/open.c", ['"query/rank.h"'], "may not include daemon/query/rank.h"),
                ("daemon/db/open.c", ['"../daemon.h"'], "may not include daemon/daemon.h"),
                ("common/times.c", ['"batch.h"'], "may not include schema/batch/batch.h"),
                ("cli/commands/top.c", ['"daemon.h"'], "may not include daemon/daemon.h"),
                ("daemon/query/sum.c", ["<sqlite3.h>"], "only daemon/db/ may include sqlite3.h"),
                ("web/page/static/base/api.js", ["'../views/run.js'"],
                 "may not include web/page/static/views/run.js"),
                ("daemon/misc/things.c", [], "its folder is not in the layout"),
                ("web/loose.c", [], "its folder is not in the layout")]:
            with self.subTest(file):
                self.assertEqual(check({file: includes}), (1, f"{file}: {words}"))

    def test_a_circle_through_source_files_is_found(self):
        status, said = check({"daemon/query/sum.h": [], "daemon/query/sum.c": ['"rank.h"'],
                              "daemon/query/rank.c": ['"sum.h"']})
        self.assertEqual(status, 1)
        self.assertRegex(said, r"^these include each other in a circle: .*sum -> .*rank")

    def test_a_name_with_two_meanings_is_refused(self):
        status, said = check({"schema/kernels/text.h": [], "daemon/db/open.c": ['"text.h"']})
        self.assertEqual(status, 1)
        self.assertIn("text.h may be common/text.h or schema/kernels/text.h", said)
