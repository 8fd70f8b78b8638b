"""The magics that capture output, display their body, or set up plots."""
from __future__ import annotations

import sys
from io import StringIO
from typing import TYPE_CHECKING

from . import context, displays, live_displays
from .magic_table import UsageError, magic, run_code, say, words

if TYPE_CHECKING:
    from ..common.codec import Json

MARKUP = {"html": "text/html", "HTML": "text/html", "markdown": "text/markdown",
          "latex": "text/latex", "svg": "image/svg+xml", "SVG": "image/svg+xml",
          "javascript": "application/javascript", "js": "application/javascript"}
PYLAB = """import numpy, matplotlib
from matplotlib import pylab, mlab, pyplot
np, plt = numpy, pyplot
def figsize(width, height): matplotlib.rcParams["figure.figsize"] = width, height
"""


class CapturedDisplay:
    def __init__(self, data: Json) -> None:
        self.data = data

    def _repr_mimebundle_(self, **_: object) -> Json:
        return self.data

    def display(self) -> None:
        displays.publish(self.data)


class CapturedIO:
    def __init__(self, stdout: str, stderr: str, bundles: list[Json]) -> None:
        self.stdout, self.stderr = stdout, stderr
        self.outputs = list(map(CapturedDisplay, bundles))

    def __str__(self) -> str:
        return self.stdout

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)
        for output in self.outputs:
            output.display()

    __call__ = show


class Diverted(StringIO):
    """A log handler that was made during the capture goes on to the real stream afterwards."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.plain, self.active = name, getattr(sys, name), True

    def write(self, text: str) -> int:
        return super().write(text) if self.active else int(self.plain.write(text) or 0)


@magic("%%capture", "%%capture [--no-stdout] [--no-stderr] [--no-display] [NAME]: hides the "
       "cell's output, and keeps it in NAME.stdout, .stderr and .outputs")
def capture(line: str, body: str) -> object:
    given = words(line)
    names = [word for word in given if word not in ("--no-stdout", "--no-stderr", "--no-display")]
    if len(names) > 1 or not all(map(str.isidentifier, names)):
        raise UsageError("write `%%capture [--no-stdout] [--no-stderr] [--no-display] [NAME]`")
    streams = Diverted("stdout"), Diverted("stderr")
    bundles: list[Json] = []
    outer, hide = live_displays.captured, "--no-display" not in given
    for stream in streams:
        if "--no-" + stream.name not in given:
            setattr(sys, stream.name, stream)
    live_displays.captured = bundles if hide else outer
    try:
        value = run_code(body, "%%capture")
        if hide and value is not None:
            displays.show(value)
            return None
        return value
    finally:
        if hide:
            displays.show_figures()
        live_displays.captured = outer
        for stream in streams:
            stream.active = False
            setattr(sys, stream.name, stream.plain)
        for name in names:
            context.namespace[name] = CapturedIO(streams[0].getvalue(), streams[1].getvalue(),
                                                 bundles)


def add_markup(name: str, mime: str) -> None:
    magic("%%" + name, f"%%{name}: displays the rest of the cell as {mime}")(
        lambda _, body: displays.publish({mime: body}))


@magic("%matplotlib", "%matplotlib [BACKEND]: figures come as PNG, whichever is named")
def use_matplotlib(_: str) -> None:
    if displays.BACKEND in sys.modules:
        sys.modules["matplotlib"].use("module://" + displays.BACKEND)


@magic("%pylab", "%pylab [--no-import-all]: imports numpy and matplotlib, and all their names")
def pylab(line: str) -> None:
    everything = "from matplotlib.pylab import *\nfrom numpy import *"
    exec(PYLAB + everything * ("--no-import-all" not in line), context.namespace)


magic("%config %xmode %colors %pprint %autosave %gui %automagic %autocall %autoawait %pdb "
      "%clear", "Sets up a notebook's front end, and does nothing here")(lambda _: None)
magic("%connect_info %qtconsole", "Connects a Jupyter client, and only prints a note here")(
    lambda _: say("This is no Jupyter kernel, so a Jupyter client can't connect to it."))
for each_name, each_mime in MARKUP.items():
    add_markup(each_name, each_mime)
