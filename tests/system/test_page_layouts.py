"""What run --explain found, on a kernel's page."""

from harness import PADDING, TRANSPOSE, launch
from page.case import RecentRunsTestCase

PLACE = {"file": "/src/<b>tiles.cu", "line": 17}


class LayoutsTest(RecentRunsTestCase):
    def test_the_worst_request_is_drawn_before_and_after(self):
        self.send([launch(32)], kernels=[{
            **TRANSPOSE, "fixes": [{**PADDING, **PLACE}, {"kind": "of a later release"}],
            "races": [{**PLACE, "certain": True}],
            "lines": [{**PLACE, "access": "load", "wavefronts": 32, "excess_wavefronts": 31}]}])
        self.browser.resize(390, 800)
        self.open(f"kernels/{self.daemon.items('kernels')[0]['id']}")
        race, fix = self.browser.texts("#lines .advice")
        self.assertIn("A lost update at <b>tiles.cu:17:", race)
        self.assertIn("Pad each row of 128 bytes by 4", fix)
        self.assertEqual(self.browser.run(
            "return [...document.querySelectorAll('.banks')].map(({children}) => [...children]"
            ".flatMap((cell, at) => cell.className ? [[cell.className, at % 32]] : []))"),
            [[["waits", 0]] * 32, [["served", lane] for lane in range(32)]])
        self.assert_fits()
