"""A real IPython shell, made when something first asks for one. It runs no cells.

It has no `kernel` and is no ZMQ shell, so tqdm, rich and the like go on printing text.
"""
from __future__ import annotations

import builtins
import sys
from typing import TYPE_CHECKING, Any

from . import context, displays, live_displays
from .caller import calling_frame

if TYPE_CHECKING:
    from ..common.codec import Json

Record: Any = type(sys.implementation)
shell: Any = None


def load() -> Any:
    """None where IPython is not installed."""
    try:
        module = __import__("IPython.core.interactiveshell", {}, {}, ["InteractiveShell"])
    except ImportError:
        return None
    return module.InteractiveShell.instance()


def is_redefined(name: str) -> bool:
    """Whether a cell or an extension has registered a magic of this name."""
    found = shell and shell.magics_manager.magics["cell" if name[1:2] == "%" else "line"].get(
        name.lstrip("%"))
    return callable(found) and not str(getattr(found, "__module__", "")).startswith("IPython.")


def adapt(base: Any, magic_calls: type) -> None:
    """Has IPython find a shell. One that a cell makes for itself takes its place."""
    plain = base.instance.__func__

    def instance(cls: Any, *arguments: Any, **options: Any) -> Any:
        if cls is not base or base._instance is not None:
            return plain(cls, *arguments, **options)
        return shell or build(base, magic_calls)

    base.instance = classmethod(instance)
    base.initialized = classmethod(lambda cls: cls is base or cls._instance is not None)
    context.rewrite = lambda tree: show_every_value(tree, shell or base)


def show_every_value(tree: Any, settings: Any) -> None:
    """With `ast_node_interactivity = "all"`, each expression at the top of a cell is shown."""
    if settings.ast_node_interactivity != "all":
        return
    ast = __import__("ast")
    for statement in tree.body[:-1]:
        if isinstance(statement, ast.Expr):
            show = ast.Attribute(ast.Name("__holdfast_shell__", ast.Load()), "show_value",
                                 ast.Load())
            statement.value = ast.Call(show, [statement.value], [])
            ast.fix_missing_locations(statement)


def registered_forms(value: object) -> Json:
    """What the printers that were registered with `for_type` make of the value."""
    formatters, forms = shell.display_formatter.formatters, {}
    for mime, formatter in formatters.items():
        try:
            if mime != "text/plain" and formatter.lookup(value):
                forms[mime] = formatter(value)
        except KeyError:
            pass
    forms = {mime: form[0] if isinstance(form, tuple) else form
             for mime, form in forms.items() if form is not None}
    if forms or hasattr(type(value), "_repr_pretty_"):
        forms["text/plain"] = formatters["text/plain"](value)
    return forms


def format_value(value: object, include: Any = None, exclude: Any = None) -> tuple[Json, Json]:
    return {mime: form for mime, form in displays.bundle_of(value).items()
            if mime in (include or [mime]) and mime not in (exclude or ())}, {}


def publish(data: Json, metadata: object = None, *_: object, transient: Any = None,
            update: bool = False, **__: object) -> None:
    live_displays.publish(data, (transient or {}).get("display_id"), update)


def trigger_around_cells() -> None:
    """Extensions do their work in these events."""
    info = Record(raw_cell="", store_history=False, silent=False, shell_futures=True, cell_id=None)

    def before() -> None:
        shell.events.trigger("pre_execute")
        shell.events.trigger("pre_run_cell", info)

    def after() -> None:
        error = sys.exc_info()[1]
        shell.events.trigger("post_execute")
        shell.events.trigger("post_run_cell", Record(
            info=info, result=None, success=not error, error_before_exec=None, error_in_exec=error,
            execution_count=None))

    context.before_cell["events"], context.after_cell["events"] = before, after


def build(base: Any, magic_calls: type) -> Any:
    global shell
    import atexit
    import warnings

    def run_own_magic(self: Any, name: str, line: str, *body: str) -> Any:
        # IPython's magics expect its history of directories among the variables.
        context.namespace.setdefault("_dh", [])
        return (base.run_cell_magic if body else base.run_line_magic)(self, name, line, *body)

    members: dict[str, Any] = dict.fromkeys(
        ("init_sys_modules", "init_virtualenv", "init_prompts", "enable_gui"),
        lambda *_, **__: None)
    members.update(run_own_magic=run_own_magic, __module__="holdfast",
                   enable_matplotlib=lambda *_, **__: (None, "inline"),
                   get_local_scope=lambda *_: calling_frame().f_locals)
    kind: Any = type(base)("HoldfastShell", (magic_calls, base), members)
    config = sys.modules["traitlets.config"].Config(
        {"HistoryManager": {"enabled": False}, "InteractiveShell": {"colors": "NoColor"}})
    own_display = vars(builtins).get("display")
    # Its constructor asks for the instance, and fills a namespace, which must not be the cells'.
    shell = kind.__new__(kind)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            shell.__init__(config=config, user_module=type(sys)("__main__"))
    except BaseException:
        shell = None
        raise
    finally:
        vars(builtins)["display"] = own_display
        vars(builtins).pop("__IPYTHON__", None)
    # This would empty the namespace before the kernel's orderly end has seen it.
    atexit.unregister(shell.atexit_operations)
    shell.user_module, shell.user_ns = sys.modules["__main__"], context.namespace
    shell.ns_table.update(user_global=context.namespace, user_local=context.namespace)
    shell.last_execution_result = sys.modules[base.__module__].ExecutionResult(None)
    shell.display_formatter.format = format_value
    shell.display_pub.publish, shell.display_pub.clear_output = publish, live_displays.clear
    shell.set_hook("show_in_pager", lambda _, data, *__, **___: print(
        data["text/plain"] if isinstance(data, dict) else data))
    displays.registered_forms = registered_forms
    context.formatting = True
    trigger_around_cells()
    return shell
