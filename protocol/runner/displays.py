"""Rich output: `display()`, final values with a `_repr_html_` or the like, and matplotlib."""
from __future__ import annotations

import sys
from binascii import b2a_base64
from io import BytesIO
from os import environ, write
from typing import TYPE_CHECKING, Any

from . import imports
from .asking import ask
from .codec import DOCUMENT_BYTES, to_json
from .failures import shorten

if TYPE_CHECKING:
    from .codec import Json

MIME_TYPES = {"png": "image/png", "jpeg": "image/jpeg", "svg": "image/svg+xml",
              "html": "text/html", "markdown": "text/markdown", "latex": "text/latex",
              "json": "application/json"}
BACKEND = "holdfast_matplotlib"
PLAIN_CHARACTERS = 10_000
# Figures that this cell has displayed by name, which its end should not repeat.
shown: list[Any] = []


def warn(problem: object) -> None:
    write(2, f"A display was left out: {problem}\n".encode("utf-8", "replace"))


def as_text(content: object) -> str:
    if isinstance(content, (bytes, bytearray)):
        return b2a_base64(content, newline=False).decode()
    return content if isinstance(content, str) else to_json(content).decode()


def publish(bundle: Json) -> None:
    try:
        data = to_json({str(kind): as_text(content) for kind, content in bundle.items()})
        if len(data) > DOCUMENT_BYTES or not ask("display", data)[0]:
            warn("a cell's displays may take 16 MiB in all")
    except (OSError, ValueError, TypeError, LookupError) as error:
        warn(error)


def is_figure(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("matplotlib.figure"), "Figure", ()))


def represent(value: object, kind: str) -> Any:
    # Asking the type keeps out classes, and objects that claim to have every attribute.
    if not hasattr(type(value), f"_repr_{kind}_"):
        return None
    try:
        options = {"include": None, "exclude": None} if kind == "mimebundle" else {}
        content = getattr(value, f"_repr_{kind}_")(**options)
    except Exception as error:
        if not isinstance(error, NotImplementedError):
            warn(f"_repr_{kind}_ raised {error!r}")
        return None
    # The second of a pair is metadata.
    return content[0] if isinstance(content, tuple) and content else content


def rich_forms(value: Any) -> Json:
    if is_figure(value):
        shown.append(value)
        image = BytesIO()
        try:
            value.savefig(image, format="png", bbox_inches="tight")
            return {"image/png": image.getvalue()}
        except Exception as error:
            warn(f"drawing a figure raised {error!r}")
            return {}
    given = represent(value, "mimebundle")
    bundle = dict(given) if isinstance(given, dict) else {}
    for kind, mime in MIME_TYPES.items():
        if mime not in bundle and (content := represent(value, kind)) is not None:
            bundle[mime] = content
    return bundle


def show(value: Any, raw: bool = False, only_rich: bool = False) -> None:
    bundle = value if raw else rich_forms(value)
    if not raw and (bundle or not only_rich):
        bundle.setdefault("text/plain", shorten(repr(value), PLAIN_CHARACTERS, value))
    if bundle:
        publish(bundle)


def show_figures(*_: object, **__: object) -> None:
    """Displays and closes pyplot's figures, at `plt.show()` and at the end of a cell."""
    try:
        if helpers := sys.modules.get("matplotlib._pylab_helpers"):
            try:
                for _number, manager in sorted(helpers.Gcf.figs.items()):
                    figure = manager.canvas.figure
                    if figure not in shown and figure.get_children()[1:]:
                        show(figure, only_rich=True)
            finally:
                helpers.Gcf.destroy_all()
    except Exception as error:
        warn(repr(error))
    shown.clear()


def adapt_matplotlib(matplotlib: Any) -> None:
    """Picks a backend that needs no screen, unless the user has named one."""
    imports.plotting = True
    if not environ.get("MPLBACKEND"):
        backend = sys.modules[BACKEND] = type(sys)(BACKEND)
        agg = __import__("matplotlib.backends.backend_agg", {}, {}, ["FigureCanvasAgg"])
        vars(backend).update(show=show_figures, FigureCanvas=agg.FigureCanvasAgg)
        matplotlib.rcParams["backend"] = "module://" + BACKEND
