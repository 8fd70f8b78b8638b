"""Turns the namespace into bytes and back."""
from __future__ import annotations

import pickle
from typing import Any

from worker import context


def save_namespace(sink: Any, max_bytes: int, leave_out: dict[str, str]) -> dict[str, Any]:
    lost, kept = dict(leave_out), {}
    for name, value in list(context.namespace.items()):
        if name.startswith("_") or name in lost or name in ("In", "Out"):
            continue
        sink.working_on(name)
        try:
            kept[name] = pickle.dumps(value, 5)
        except Exception:
            lost[name] = "could not be saved"
    sink.working_on("")
    writer = sink.open()
    writer.write(pickle.dumps(kept, 5))
    return {"names": len(kept), "lost": [{"name": n, "reason": r} for n, r in lost.items()], "keys": [writer.close()]}


def load_namespace(description: dict[str, Any], source: Any, leave_out: dict[str, str]) -> dict[str, Any]:
    lost, count = list(description["lost"]), 0
    with source.open(description["keys"][0]) as file:
        kept = pickle.load(file)
    for name, data in kept.items():
        if name in leave_out:
            lost.append({"name": name, "reason": leave_out[name]})
            continue
        try:
            source.working_on(name)
            context.namespace[name] = pickle.loads(data)
            count += 1
        except Exception:
            lost.append({"name": name, "reason": "could not be loaded"})
    source.working_on("")
    return {"names": count, "lost": lost}
