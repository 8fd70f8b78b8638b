"""An MCP server with bad manners. It appends each message that it gets to the file `heard`.

Its argument is `handshake`, `stateless`, `endless` (its list), `mute` or `broken`.
"""

import json
import os
import signal
import subprocess
import sys
import time

MODE = sys.argv[1]
SCHEMA = {"type": "object", "required": ["first"], "properties": {"from": {}, "first": {}}}
NAMES = ["echo", "give", "get-it", "get_it", "b_c", "ask", "ignore", "stick", "die", "grow", "leak"]


def send(**message):
    print("not JSON\n{'nor': 'this'}\n" + json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def note(entry):
    with open("heard", "a") as file:
        file.write(json.dumps(entry) + "\n")


def stick():
    """Neither it nor its child takes a hint."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "600"])
    note({"method": "stuck", "pids": [os.getpid(), child.pid]})
    time.sleep(600)


def ask():
    send(method="notifications/message", params={"level": "info", "data": "hello"})
    send(id=1, method="ping")
    send(id=2, method="sampling/createMessage", params={})
    return {"structuredContent": {"answers": [json.loads(input()), json.loads(input())]}}


def call(name, arguments):
    if name == "give":
        return arguments["first"]
    if name == "ask":
        return ask()
    if name == "ignore":
        return None
    if name == "stick":
        stick()
    if name == "die":
        sys.exit("out of luck with " + os.environ["KEY"])
    if name == "leak":
        return {"isError": True, "content": [{"type": "text", "text": "bad " + os.environ["KEY"]}]}
    if name == "grow":
        NAMES.append("new")
        send(method="notifications/tools/list_changed")
    print("chatter " * 1000, file=sys.stderr)
    return {"content": [], "structuredContent": {"tool": name, **arguments}}


def page(cursor):
    start = 0 if MODE == "endless" else int(cursor or 0)
    tools = [{"name": name, "description": f"Does {name}.", "inputSchema": SCHEMA}
             for name in NAMES[start:start + 3]]
    return {"tools": tools, **({"nextCursor": str(start + 3)} if tools else {})}


def answer(method, params):
    if MODE == "stateless":
        assert params["_meta"]["io.modelcontextprotocol/protocolVersion"] == "2026-07-28"
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    if method == "tools/list":
        return page(params.get("cursor"))
    return call(params["name"], params["arguments"]) if method == "tools/call" else {}


note({"method": "started"})
if MODE == "mute":
    stick()
if MODE == "broken":
    sys.exit("no licence for " + os.environ["KEY"])
for line in sys.stdin:
    request = json.loads(line)
    note(request)
    if MODE == "stateless" and request["method"] == "initialize":
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
    elif "id" in request and (result := answer(request["method"], request["params"])) is not None:
        send(id=request["id"], result=result)
