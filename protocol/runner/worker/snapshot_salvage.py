"""Loads what it can of a stream in which something fails.

A record can't be skipped, since later ones refer to its objects. So this unpickler goes on with a
stand-in for what failed, and notes which objects hold which, to find all that reach a failure.
"""
from __future__ import annotations

from io import BytesIO
from typing import Any, Callable

from .snapshot_builders import MODULE, Lost, check_version, package_of, table
from .standard_library import StandardLibrary

with StandardLibrary():
    import pickle
    import pickletools
    import re

TOO_SLOW = "took too long to load"
UNPICKLABLE = re.compile(r"cannot pickle '([\w.]{1,100})' (?:object|instances)")
ATOM_IDS = set(map(id, (str, bytes, int, float, bool, type(None))))
# For each opcode that combines objects: how many it takes from the stack, or None for all since the
# mark, and whether it puts them into the object below them.
OPERANDS = {
    pickle.REDUCE: (2, False), pickle.NEWOBJ: (2, False), pickle.NEWOBJ_EX: (3, False),
    pickle.STACK_GLOBAL: (2, False), pickle.TUPLE1: (1, False), pickle.TUPLE2: (2, False),
    pickle.TUPLE3: (3, False), pickle.TUPLE: (None, False), pickle.FROZENSET: (None, False),
    pickle.BUILD: (1, True), pickle.APPEND: (1, True), pickle.SETITEM: (2, True),
    pickle.APPENDS: (None, True), pickle.SETITEMS: (None, True), pickle.ADDITEMS: (None, True)}
CALLS = pickle.REDUCE, pickle.NEWOBJ, pickle.NEWOBJ_EX
TUPLES = pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3
# In the record of a name that hung or crashed, only these run. Other names may share their objects.
SAFE_PACKAGES = MODULE, "builtins", "collections", "copyreg", "datetime", "numpy", "pandas"
PythonUnpickler: Any = getattr(pickle, "_Unpickler")


def reason_for(error: BaseException, verb: str) -> str:
    """An error's own message may hold a value, so it is never shown."""
    if isinstance(error, Lost):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"needs the module {error.name}, which can't be imported"
    if isinstance(error, TimeoutError) and verb == "load":
        return TOO_SLOW
    if isinstance(error, MemoryError):
        return f"not enough memory to {verb} it"
    if isinstance(error, RecursionError):
        return f"nested too deeply to {verb}"
    if kind := isinstance(error, TypeError) and UNPICKLABLE.fullmatch(str(error)):
        return f"an object of the type {kind[1]}"
    return f"an object that raised {type(error).__name__} at the {verb}"


def as_holder(reason: str) -> str:
    """The reason for what holds an object that failed to load."""
    return "holds " * reason.startswith("an object ") + reason


class Loader(pickle.Unpickler):
    """The fast way, which gives up at the first failure."""

    def find_class(self, module: str, name: str) -> Any:
        if module == MODULE:
            return getattr(table, name)
        found = super().find_class(module, name)
        check_version(module.partition(".")[0])
        return found


class StandIn:
    """Takes the place of an object that could not be made."""


class Salvager(PythonUnpickler):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(BytesIO())
        self.dispatch: Any = {**PythonUnpickler.dispatch, pickle.POP[0]: Salvager.pop}
        self.dispatch.update({code[0]: self.handler(code) for code in OPERANDS})
        # Both are by id, and keep the object so that the id stays its own.
        self.holders: dict[int, list[Any]] = {}
        self.failed: dict[int, tuple[Any, str]] = {}
        self.last_call: Any = None
        # Why this record's own code must not run, if it must not.
        self.barred = ""

    def reason(self, value: Any) -> str:
        return self.failed[id(value)][1] if id(value) in self.failed else ""

    def fail(self, value: Any, reason: str) -> None:
        pending = [value]
        while pending:
            each = pending.pop()
            if id(each) not in self.failed and id(type(each)) not in ATOM_IDS:
                self.failed[id(each)] = each, reason if each is value else as_holder(reason)
                pending += self.holders.get(id(each), ())[1:]

    def link(self, parts: list[Any], holder: Any) -> None:
        for part in parts:
            if id(type(part)) not in ATOM_IDS:
                self.holders.setdefault(id(part), [part]).append(holder)
                if reason := self.reason(part):
                    self.fail(holder, as_holder(reason))

    def find_class(self, module: str, name: str) -> Any:
        if module == MODULE:
            return getattr(table, name)
        if self.barred and module.partition(".")[0] not in SAFE_PACKAGES and (
                module not in table.live_object(3)):
            raise Lost(self.barred)
        try:
            return super().find_class(module, name)
        except AttributeError:
            raise Lost(f"needs {module}.{name}, which this kernel lacks") from None

    def check(self, code: bytes, parts: list[Any], target: Any) -> None:
        if code in TUPLES:
            # The arguments of a call stay whole, so that `pop` finds whose state they were.
            return
        for each in [*parts, target]:
            if reason := self.reason(each):
                raise Lost(as_holder(reason))
        if code in CALLS:
            maker = parts[0]
            for each in maker.__mro__ if isinstance(maker, type) else [maker]:
                check_version(package_of(each))
            if self.barred and (code == pickle.REDUCE or isinstance(
                    maker.__new__, type(reason_for))) and not self.is_safe(maker, parts[1]):
                raise Lost(self.barred)
        elif self.barred and code == pickle.BUILD and hasattr(type(target), "__setstate__") and (
                package_of(type(target)) not in SAFE_PACKAGES):
            raise Lost(self.barred)

    def is_safe(self, maker: Any, arguments: Any) -> bool:
        if maker is table.load_module:
            return arguments[0] in table.live_object(3)
        package = package_of(maker)
        return package in SAFE_PACKAGES and (package != "builtins" or isinstance(maker, type))

    def handler(self, code: bytes) -> Callable[[Any], None]:
        count, fills = OPERANDS[code]
        plain = PythonUnpickler.dispatch[code[0]]

        def handle(self: Any) -> None:
            below = self.stack if count else self.metastack[-1]
            parts = self.stack[-count:] if count else self.stack[:]
            height, marks = len(below) - (count or 0), len(self.metastack) - (not count)
            target = below[height - 1] if fills else None
            try:
                self.check(code, parts, target)
                plain(self)
                if code in CALLS:
                    check_version(package_of(type(self.stack[-1])))
            except (Exception, SystemExit) as error:
                if isinstance(error, TimeoutError):
                    self.barred = TOO_SLOW
                del below[height:], self.metastack[marks:]
                self.stack, self.append = below, below.append
                if not fills:
                    below.append(StandIn())
                self.fail(below[-1], reason_for(error, "load"))
            self.link(parts, self.stack[-1])
            if code == pickle.REDUCE:
                self.last_call = self.stack[-1], parts[1]

        return handle

    def pop(self) -> None:
        """Pickle sets an object's state by calling a function on both, and dropping the result."""
        if self.stack and self.last_call and self.stack[-1] is self.last_call[0]:
            result, arguments = self.last_call
            if type(arguments) is tuple and len(arguments) == 2 and (
                    result is None or type(result) is StandIn):
                self.link([result, arguments[1]], arguments[0])
        self.last_call = None
        self.load_pop()

    def load_record(self, data: bytes, barred: str, begin: Callable[[], None]) -> Any:
        file, known = BytesIO(data), len(self.memo)
        self._file_read, self._file_readline, self.barred = file.read, file.readline, barred
        try:
            begin()
            return self.load()
        except (TimeoutError, MemoryError) as error:
            value = StandIn()
            self.fail(value, reason_for(error, "load"))
        # The record broke off, so none of its objects can be trusted to be whole.
        count = sum(code.name == "MEMOIZE" for code, _, _ in pickletools.genops(data))
        self.memo.update(dict.fromkeys(range(known, known + count), value))
        return value
