"""Rich output: `display()`, final values with a `_repr_html_` or the like, and matplotlib."""
from __future__ import annotations

import sys
from binascii import b2a_base64
from io import BytesIO
from os import environ, write
from typing import TYPE_CHECKING, Any, Callable

from ..common.codec import DOCUMENT_BYTES, to_json
from . import context
from .supervisor_client import ask
from .tracebacks import shorten

if TYPE_CHECKING:
    from ..common.codec import Json

MIME_TYPES = {"png": "image/png", "jpeg": "image/jpeg", "svg": "image/svg+xml",
              "html": "text/html", "markdown": "text/markdown", "latex": "text/latex",
              "json": "application/json", "javascript": "application/javascript"}
BACKEND = "holdfast_matplotlib"
# The host cuts a text to fit an answer, and can do so within a line, since it masks first.
PLAIN_CHARACTERS = 1_000_000
# Figures that this cell has displayed by name, which its end repeats only if they have changed.
shown: list[Any] = []
# Set once IPython has a shell.
registered_forms: Callable[[object], Json] | None = None


def warn(problem: object) -> None:
    write(2, f"A display was left out: {problem}\n".encode("utf-8", "replace"))


def as_text(kind: str, content: object) -> str:
    if isinstance(content, (bytes, bytearray)):
        return b2a_base64(content, newline=False).decode()
    if isinstance(content, str) and kind.startswith("image/") and not kind.endswith("+xml"):
        # IPython ends its base64 with a newline, and `base64.encodebytes` ends each line so.
        return content.replace("\n", "").replace("\r", "").strip()
    return content if isinstance(content, str) else to_json(content).decode()


def print_instead(forms: Json) -> None:
    """Between cells there is no result to hold a display, but printed text reaches the next."""
    if plain := forms.get("text/plain"):
        print(plain)
    if not plain or any(kind.startswith("image/") for kind in forms):
        warn("no cell was running; display it from a cell")


def send(bundle: Json) -> None:
    try:
        forms = {str(kind): as_text(str(kind), content) for kind, content in bundle.items()}
        data = to_json(forms)
        taken = len(data) <= DOCUMENT_BYTES and ask("display", data)[0]
        if taken is None:
            print_instead(forms)
        elif not taken:
            warn("a cell's displays may take 16 MiB in all")
    except (OSError, ValueError, TypeError, LookupError) as error:
        warn(error)


# `live_displays` takes this over once a cell updates, clears or captures displays.
publish: Callable[[Json], None] = send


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
        # Every figure has a background.
        if not value.get_children()[1:]:
            return {}
        shown.append(value)
        image = BytesIO()
        try:
            value.savefig(image, format="png", bbox_inches="tight")
            return {"image/png": image.getvalue()}
        except Exception as error:
            warn(f"drawing a figure raised {error!r}")
            return {}
        finally:
            # matplotlib sets this again at the next change.
            value.stale = False
    given = represent(value, "mimebundle")
    bundle = dict(given) if isinstance(given, dict) else {}
    if registered_forms:
        bundle = {**registered_forms(value), **bundle}
    for kind, mime in MIME_TYPES.items():
        if mime not in bundle and (content := represent(value, kind)) is not None:
            bundle[mime] = content
    return bundle


def bundle_of(value: Any, only_rich: bool = False) -> Json:
    """Empty for a value that has displayed itself."""
    if callable(getattr(type(value), "_ipython_display_", None)):
        try:
            value._ipython_display_()
            return {}
        except NotImplementedError:
            pass
        except Exception as error:
            warn(f"_ipython_display_ raised {error!r}")
    bundle = rich_forms(value)
    if bundle or not only_rich:
        bundle.setdefault("text/plain", shorten(repr(value), PLAIN_CHARACTERS, value))
    return bundle


def show(value: Any, raw: bool = False, only_rich: bool = False) -> None:
    if bundle := value if raw else bundle_of(value, only_rich):
        publish(bundle)


def show_figures(*_: object, **__: object) -> None:
    """Displays and closes pyplot's figures, at `plt.show()` and at the end of a cell."""
    try:
        if helpers := sys.modules.get("matplotlib._pylab_helpers"):
            try:
                for _number, manager in sorted(helpers.Gcf.figs.items()):
                    figure = manager.canvas.figure
                    if figure.stale or figure not in shown:
                        show(figure, only_rich=True)
            finally:
                helpers.Gcf.destroy_all()
    except Exception as error:
        warn(repr(error))
    shown.clear()


def adapt_matplotlib(matplotlib: Any) -> None:
    """Picks a backend that needs no screen, unless the user has named one."""
    context.plotting = True
    if not environ.get("MPLBACKEND"):
        backend = sys.modules[BACKEND] = type(sys)(BACKEND)
        agg = __import__("matplotlib.backends.backend_agg", {}, {}, ["FigureCanvasAgg"])
        vars(backend).update(show=show_figures, FigureCanvas=agg.FigureCanvasAgg)
        matplotlib.rcParams["backend"] = "module://" + BACKEND
