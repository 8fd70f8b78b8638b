"""Turns the namespace into bytes and back. A name comes back whole, or is listed as lost.

All names go into one pickle stream, a record each, so that they keep the objects they share.
"""
from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import context, snapshot_arrays, snapshot_builders, snapshot_code
from .snapshot_builders import MODULE, version_of
from .snapshot_modules import assign_attributes, assigned_attributes, watch_imports
from .snapshot_pickler import PRELUDE, PROTOCOL, Saver, module_values
from .snapshot_process import load_process, load_random, save_process
from .snapshot_resources import handle_reason, names_a_handle, resource_reason
from .snapshot_salvage import TOO_SLOW, Loader, Salvager, reason_for
from .snapshot_stream import Output, SinkFailed, open_stream, read_into
from .standard_library import StandardLibrary

with StandardLibrary():
    import pickle
    from functools import partial

if TYPE_CHECKING:
    from ..common.codec import Json

FORMAT = 1
TOO_LARGE = "too large for the checkpoint"
# What Python, the runner and IPython keep among the variables.
NOT_VARIABLES = {"__name__", "__doc__", "__package__", "__loader__", "__spec__", "__builtins__",
                 "__file__", "__cached__", "__annotations__", "__annotate__", "__warningregistry__",
                 "__conditional_annotations__", "__builtin__", "_exit_code", "_dh", "_ih", "_oh"}
# Pickle recurses several times for each link of a chain. The main thread's stack has room for this.
RECURSION_LIMIT = 12_000


def listing(lost: dict[str, str]) -> list[Json]:
    return [{"name": name, "reason": reason} for name, reason in lost.items()]


def rank(value: Any) -> int:
    """An object may run its class's code as it loads, and that code may use these globals."""
    order: Any = type(sys), (str, int, float), (type, type(rank))
    return next((at for at, kinds in enumerate(order) if issubclass(type(value), kinds)), 3)


def variables(lost: dict[str, str]) -> dict[str, Any]:
    """Those that may be saved. Finding plain cases here spares a second pass over the others."""
    found = {}
    for name, value in sorted(context.namespace.items(), key=lambda item: rank(item[1])):
        if type(name) is not str or name in NOT_VARIABLES or name in lost:
            continue
        is_stream = any(value is each for each in (sys.__stdin__, sys.__stdout__, sys.__stderr__))
        reason = "" if is_stream else resource_reason(value)
        if reason := reason or names_a_handle(name) and handle_reason(name, value) or "":
            lost[name] = reason
        else:
            found[name] = value
    return found


def write_records(values: dict[str, Any], output: Output, sink: Any, owned: Any,
                  lost: dict[str, str]) -> dict[str, tuple[int, int]]:
    """Returns each record's length, and its size with its buffers.

    A failure spoils the stream, so the rest is then only tried, to find all that fail in one pass.
    """
    saver, records = Saver(output, owned), {}
    output.write(PRELUDE)
    for name, value in values.items():
        sink.working_on(name)
        saver.name, saver.latest, length, size = name, value, output.length, output.size
        try:
            saver.dump(value)
            records[name] = output.length - length, output.size - size
        except (Exception, SystemExit) as error:
            reason = reason_for(error, "save")
            is_part = saver.latest is not value and reason.startswith(("a ", "an "))
            lost[name] = "holds " * is_part + reason
            output = Output()
            saver = Saver(output, owned)
    sink.working_on("")
    return records


def save_namespace(sink: Any, max_bytes: int, leave_out: dict[str, str]) -> Json:
    """Changes the process, so it is only for a copy of the worker."""
    sink.working_on("")
    sys.modules[MODULE] = snapshot_builders.table
    sys.setrecursionlimit(RECURSION_LIMIT)
    versions = {name: version for name in list(sys.modules)
                if "." not in name and (version := version_of(name))}
    # What is lost and is no variable.
    others: dict[str, str] = {}
    process, attributes = save_process(others), assigned_attributes(others)
    context.namespace.update(attributes)
    header: Json = {"process": process, "code": snapshot_code.save_cells(), "versions": versions,
                    "attributes": list(attributes)}
    lost = {name: reason for name, reason in leave_out.items() if name in context.namespace}
    values, owned = variables(lost), module_values(attributes)
    while True:
        output = Output(sink.open(), max_bytes + len(PRELUDE))
        try:
            records = write_records(values, output, sink, owned, lost)
        except SinkFailed as failure:
            raise failure.__cause__ or failure from None
        stream = output.writer.close()
        if len(records) == len(values):
            excess = output.size - output.limit
            if excess <= 0:
                break
            for name in sorted(records, key=lambda each: -records[each][1]):
                if excess > 0:
                    lost[name] = TOO_LARGE
                    excess -= records[name][1]
        values = {name: value for name, value in values.items() if name not in lost}
    buffers = []
    for data in output.buffers:
        # Storing all of them may take longer than one step is allowed to.
        sink.working_on("")
        buffers.append(sink.put(data))
    header.update(stream=stream, buffers=buffers,
                  splices=[(at, buffers[number]) for at, number in output.splices],
                  records={name: length for name, (length, _) in records.items()},
                  order=[name for name in context.namespace if name in records])
    writer = sink.open()
    writer.write(pickle.dumps(header, PROTOCOL))
    key = writer.close()
    return {"format": FORMAT, "names": len(records), "lost": listing({**lost, **others}),
            "header": key, "keys": list(dict.fromkeys([key, stream, *buffers]))}


def load_whole(header: Json, source: Any, lost: dict[str, str]) -> bool:
    """Returns False at the first failure."""
    with open_stream(source, header["stream"], header["splices"]) as file:
        records = Loader(file)
        records.load()
        for name in header["records"]:
            try:
                source.working_on(name)
                context.namespace[name] = records.load()
            except (Exception, SystemExit) as error:
                source.working_on("")
                if isinstance(error, TimeoutError):
                    lost[name] = TOO_SLOW
                return False
    return True


def load_rest(header: Json, source: Any, lost: dict[str, str]) -> None:
    salvager, values = Salvager(), {}
    with open_stream(source, header["stream"], header["splices"]) as file:
        salvager.load_record(file.read(len(PRELUDE)), "", lambda: None)
        for name, length in header["records"].items():
            source.working_on("")
            values[name] = salvager.load_record(file.read(length), lost.get(name, ""),
                                                partial(source.working_on, name))
            if name not in lost and not salvager.reason(values[name]):
                context.namespace[name] = values[name]
    source.working_on("")
    for name, value in values.items():
        if reason := lost.get(name) or salvager.reason(value):
            lost[name] = reason
            context.namespace.pop(name, None)


def load_namespace(description: Json, source: Any, leave_out: dict[str, str]) -> Json:
    if description.get("format") != FORMAT:
        raise ValueError("the variables were saved by another version of Holdfast")
    source.working_on("")
    with source.open(description["header"]) as file:
        header = pickle.loads(file.read())
    namespace, before = context.namespace, dict(context.namespace)
    lost = {name: reason for name, reason in leave_out.items() if name in header["records"]}

    def reset() -> None:
        for name in set(namespace) - set(before):
            del namespace[name]
        namespace.update(before)

    others = load_process(header["process"])
    watch_imports()
    snapshot_code.load_cells(header["code"])
    snapshot_builders.saved_versions = header["versions"]
    snapshot_arrays.read_buffer = lambda number, memory: read_into(
        source, header["buffers"][number], memory)
    try:
        if lost or not load_whole(header, source, lost):
            reset()
            load_rest(header, source, lost)
        assign_attributes(header.get("attributes", []), source.working_on, lost)
        source.working_on("")
        load_random(header["process"]["random"])
    except BaseException:
        reset()
        raise
    finally:
        snapshot_code.compiled.clear()
    for name in header["order"]:
        if name in namespace:
            namespace[name] = namespace.pop(name)
    return {"names": len(header["records"]) - len(lost),
            "lost": listing(others) + description["lost"] + listing(lost)}
