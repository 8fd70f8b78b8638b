"""The timeline, in a real browser."""

import json
import shutil
import unittest

from browser import Browser
from sim_harness import GET, SCENARIOS, SET, SimTest, cell

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OOM = [{"at": "cell_started", "after": 1, "fault": "oom"}]


@unittest.skipUnless(CHROMIUM, "chromium is not installed")
class Page(SimTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser(CHROMIUM)
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.browser.value("0")
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        requests = self.browser.seen("Network.requestWillBeSent")
        self.assertEqual([request["request"]["url"] for request in requests],
                         [(self.work / "page.html").as_uri()])

    def show(self, *words, code=0):
        self.sim(*words, "--html", "page.html", code=code)
        self.browser.open(self.work / "page.html")

    def show_oom(self, code=0, **keys):
        steps = cell(SET, {"sleep": 1}), cell({"sleep": 9}, during=OOM, **keys), cell(GET)
        self.show("replay", self.scenario(*steps), code=code)

    def details(self):
        return self.browser.texts("#details")[0]

    def test_cells_are_bars_in_the_colours_of_the_legend(self):
        self.show_oom()
        self.assertEqual(self.browser.texts("#verdict"), ["All nine promises held."])
        self.assertEqual([text for text in self.browser.texts(".label *") if text],
                         ["faults", "host", "ssh://box", "backend", "a",
                          "session", "kernel", "machine"])
        colour = "getComputedStyle(node).backgroundColor"
        colours = set()
        for outcome in ("success", "failed", "exception"):
            colours.add(bar := self.browser.each(f".cell.{outcome}", colour)[0])
            self.assertEqual([bar], self.browser.each(f"#legend .{outcome}", colour))
        self.assertEqual(len(colours), 3)

    def test_a_click_on_a_cell_a_fault_or_a_loss_shows_its_details(self):
        self.show_oom()
        self.browser.click(".cell.failed")
        self.assertRegex(self.details(), r"(?s)^Step 2: cell of a.*kernel_died.*cause\s+oom")
        self.browser.click(".track .fault")
        self.assertRegex(self.details(), r"fault\s+oom")
        self.browser.click(".session .loss")
        self.assertIn("kernel lost (oom)", self.details())

    def test_the_view_zooms_moves_and_fits_again(self):
        self.show_oom()
        self.browser.value("document.getElementById('even').checked && even.click()")
        whole = self.browser.box(".cell.failed")
        self.browser.click("#zoom-in")
        near = self.browser.box(".cell.failed")
        self.assertGreater(near["width"], whole["width"])
        self.browser.click(".heading .track", drag=-50)
        self.assertAlmostEqual(self.browser.box(".cell.failed")["x"], near["x"] - 50, delta=1)
        self.browser.click("#fit")
        self.assertEqual(self.browser.box(".cell.failed"), whole)

    def test_what_broke_comes_first_and_is_chosen(self):
        self.show_oom(code=1, expect={"status": "success"})
        self.assertIn('wanted "success", got "error"', self.browser.texts("#verdict")[0])
        self.assertLess(self.browser.box("#verdict")["y"], self.browser.box("#chart")["y"])
        self.assertIn("Step 2", self.details())

    def test_of_several_files_the_broken_one_opens_also_from_its_trace(self):
        name = self.scenario(cell(expect={"ran": "no"}), name="wrong")
        self.sim("replay", name, "--trace", "trace.jsonl", code=1)
        self.assertIn("promise_broken", self.sim("timeline", "trace.jsonl").stdout)
        self.show("replay", SCENARIOS[0], name, code=1)
        self.assertEqual(self.browser.texts("h1"), ["wrong"])
        self.browser.value("runs.selectedIndex = 1; runs.dispatchEvent(new Event('change'))")
        self.assertEqual(self.browser.texts("h1"), [json.loads(SCENARIOS[0].read_text())["name"]])

    def test_machines_of_a_trace_are_numbered_since_it_holds_no_address(self):
        steps = [{"cell": {"session": "a", "backend": uri, "do": []}}
                 for uri in ("ssh://one", "docker://two", "ssh://three")]
        self.sim("replay", self.scenario(*steps), "--trace", "trace.jsonl")
        self.show("timeline", "trace.jsonl")
        self.assertEqual(self.browser.texts(".heading b"),
                         ["ssh machine 1", "docker machine 1", "ssh machine 2"])

    def test_names_from_the_file_stay_text(self):
        odd = "</script><!--<img src=x onerror=hacked=1>RUNS_AS_JSON"
        steps = cell({"print": odd}, session=odd, expect={"output": ""}), cell(session="__proto__")
        self.show("replay", self.scenario(*steps, name=odd), code=1)
        self.assertEqual(self.browser.texts("h1"), [odd])
        self.assertLessEqual({odd, "__proto__"}, set(self.browser.texts(".label b")))
        self.assertIn(odd, self.details())
        self.assertEqual(self.browser.value("[document.images.length, typeof hacked]"),
                         [0, "undefined"])

    def test_a_cut_production_trace_shows_its_hosts_in_the_order_of_time(self):
        for code in ("x = 1", "1 / 0", "import os; os._exit(1)"):
            self.exec_json(code)
        with open(self.state / "traces/trace.jsonl", "a") as trace:
            trace.write('{"t": 0.1, "ho')
        self.show("timeline", self.state)
        self.assertRegex(self.browser.texts("#summary")[0], "3 cells.*3 hosts.*1 damaged line")
        self.assertEqual(self.browser.texts("#verdict"), [""])
        places = [self.browser.box(f".cell.{kind}")["x"]
                  for kind in ("success", "exception", "failed")]
        self.assertEqual(places, sorted(places))

    def test_among_tens_of_thousands_of_events_one_loss_is_seen_and_reached(self):
        crowd = [cell(SET)] * 2000
        self.show("replay", self.scenario(*crowd, cell({"sleep": 9}, during=OOM), *crowd))
        self.assertRegex(self.browser.texts("#summary")[0], r"\d\d,\d{3} events")
        self.assertLess(self.browser.value("document.querySelectorAll('*').length"), 3000)
        self.assertEqual(len(self.browser.texts(".session .loss")), 1)
        self.browser.click("#incidents .row")
        self.browser.click(".cell.failed")
        self.assertIn("Step 2001", self.details())
