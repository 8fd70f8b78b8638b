"""Libraries that would otherwise draw in a browser, or look for Jupyter's names of cells."""
from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import displays

if TYPE_CHECKING:
    from ..common.codec import Json

Record: Any = type(sys.implementation)


def summarise(figure: Json) -> str:
    title = figure.get("layout", {}).get("title") or ""
    title = title.get("text") if isinstance(title, dict) else title
    kinds = [str(trace.get("type", "scatter")) for trace in figure.get("data", ())]
    traces = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)) or "none"
    return (f"<plotly figure{f' {title!r}' if title else ''}, traces: {traces}. "
            "With kaleido installed, fig.show('png') gives an image>")


def adapt_plotly(module: Any) -> None:
    """`module` is `plotly.io._renderers`. Its default would wait until a browser connects."""
    def to_mimebundle(_: object, figure: Json) -> Json:
        text = sys.modules["plotly.io"].to_json(figure, validate=False)
        return {"application/vnd.plotly.v1+json": text, "text/plain": summarise(figure)}

    renderer = type("HoldfastRenderer", (module.MimetypeRenderer,),
                    {"to_mimebundle": to_mimebundle})()
    # The page-drawing renderers send all of plotly.js, which takes megabytes.
    for name in ("plotly_mimetype jupyterlab nteract vscode notebook notebook_connected colab "
                 "kaggle azure browser firefox chrome chromium").split():
        module.renderers[name] = renderer
    if not module.os.environ.get("PLOTLY_RENDERER"):
        module.renderers.default = "plotly_mimetype"
    # plotly refuses to show a bundle without these two, and needs nothing else of them.
    module.ipython_display = Record(display=lambda bundle, **_: displays.publish(bundle))
    module.nbformat = module.nbformat or Record(__version__="5.0.0")


def adapt_altair(module: Any) -> None:
    """Its `show` needs IPython, and its renderer `browser` waits until one connects."""
    module.TopLevelMixin.show = lambda chart, *_, **__: displays.show(chart)
    module.renderers.register("browser", module.renderers.get())


def adapt_pillow(module: Any) -> None:
    """`module` is `PIL.ImageShow`, whose own viewers need a screen."""
    def show(image: Any, **_: object) -> bool:
        # PNG has no place for modes such as CMYK and F.
        fits = image.mode in ("1", "L", "LA", "I", "I;16", "P", "RGB", "RGBA")
        displays.show(image if fits else image.convert("RGB"))
        return True

    module.register(Record(show=show), 0)


def adapt_tqdm(module: Any) -> None:
    """`module` is `tqdm.notebook`, whose widget would stay at its first state."""
    text = sys.modules["tqdm.std"]

    def start(self: Any, *arguments: Any, display: bool = True, **options: Any) -> None:
        # A widget's width may be given as "100%", or in pixels.
        text.tqdm.__init__(self, *arguments, **{**options, "ncols": None})

    module.tqdm = module.tqdm_notebook = type("tqdm", (text.tqdm,), {"__init__": start})


def adapt_line_profiler(module: Any) -> None:
    """It shows the lines only of a file, or of a cell whose name it knows."""
    for name in "is_ipython_kernel_cell", "is_generated_code":
        if plain := getattr(module, name, None):
            setattr(module, name, lambda file, plain=plain: file.startswith("<cell") or plain(file))


ADAPTERS = {"altair": adapt_altair, "plotly": adapt_plotly, "tqdm": adapt_tqdm,
            "line_profiler": adapt_line_profiler, "PIL": adapt_pillow}
