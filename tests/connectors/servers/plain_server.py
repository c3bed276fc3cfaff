"""An MCP server of revision 2025-06-18 with no SDK. It starts at once, and can misbehave."""

import json
import os
import signal
import subprocess
import sys
import time

ECHO = {
    "q": {"type": "string", "description": "What to say back."},
    "n": {"type": "integer", "maximum": 10},
    "loud": {"type": "boolean"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "code": {"type": "string"},
}
SCHEMAS = {
    "echo": {"properties": ECHO, "required": ["q"]},
    "zip": {"properties": {"code": {"type": "string", "pattern": "^[0-9]{5}$"}}},
    "far": {"properties": {"q": {"$ref": os.environ.get("FAR", "#")}}},
    **{name: {} for name in ("count", "fail", "hang", "die", "flood", "self", "look", "Mixed.Bag")},
}
MORE = int(os.environ.get("MORE_TOOLS", 0))
SCHEMAS |= {f"more{n}": {"properties": ECHO} for n in range(MORE)}
calls = 0


def text(said, **more):
    return {"content": [{"type": "text", "text": said}], **more}


def call(tool, arguments):
    global calls
    calls += 1
    if tool == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(200)"])
        with open("hanging.tmp", "w") as pids:
            pids.write(f"{os.getpid()} {child.pid}")
        os.rename("hanging.tmp", "hanging")
        time.sleep(200)
    if tool == "die":
        sys.exit(f"out of tea {os.environ.get('TEA_KEY', '')}")
    if tool == "Mixed.Bag":
        picture = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
        page = {"type": "resource", "resource": {"uri": "file:///a", "text": "\x1b[2Jinside"}}
        return {"content": [picture, page]}
    if tool == "self":
        about = {"pid": os.getpid(), "env": dict(os.environ), "argv": sys.argv[1:]}
        return {"content": [], "structuredContent": about}
    if tool == "flood":
        return text("x" * arguments["size"])
    if tool == "fail":
        return text("the shelf is empty", isError=True)
    return text(f"call {calls}" if tool == "count" else json.dumps(arguments, ensure_ascii=False))


def answer(message):
    method, params = message["method"], message.get("params") or {}
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if method == "initialize":
        us = {"name": "plain", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": us}
    elif method == "tools/list":
        at, page = int(params.get("cursor", 0)), 4 + MORE // 2
        tools = [
            {
                "name": name,
                "description": f"The {name} tool.",
                "inputSchema": {"type": "object"} | s,
            }
            for name, s in SCHEMAS.items()
        ]
        result = {"tools": tools[at : at + page]} | (
            {"nextCursor": str(at + page)} if tools[at + page :] else {}
        )
    elif method == "tools/call":
        result = call(params["name"], params.get("arguments", {}))
    else:
        return reply | {"error": {"code": -32601, "message": "Method not found"}}
    return reply | {"result": result}


if __name__ == "__main__":
    print("Starting up, with a stray print.", flush=True)
    with open("starts", "a") as starts:
        starts.write(".")
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            assert message["method"] != "server/discover"  # Early SDKs died of it.
            print(json.dumps(answer(message)), flush=True)
