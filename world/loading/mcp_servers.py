"""Connectors from an `mcpServers` JSON file, as desktop clients and editors write it."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from toolrooms.engine.text import one_line, saved_text, shorten
from toolrooms.engine.validation import explain
from toolrooms.world.problems import Problem
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.connectors import ConnectorSpec

MAX_BYTES = 2**20
MAX_SERVERS = 200
_URL_KEYS = ("url", "serverUrl", "httpUrl")
_EDITOR_FOLDERS = (".vscode", ".cursor", ".roo", ".gemini")

Servers = dict[str, ConnectorSpec | str]
"""Each enabled server by connector name: its spec, or why it cannot be used."""


def with_listed(spec: WorldSpec, folder: Path) -> tuple[WorldSpec, list[Problem]]:
    """The world with its `connectors_from` read. A name under `connectors:` wins."""
    found: Servers = {}
    problems = []
    for n, name in enumerate(spec.connectors_from):
        try:
            servers = from_file(folder / Path(name).expanduser())
        except (ValueError, RuntimeError) as error:
            problems.append(Problem(("connectors_from", n), f"{name}: {error}.", "Correct it."))
            continue
        for server, entry in servers.items():
            if isinstance(entry, str) and server not in spec.connectors:
                cause = f"{name}: {server} cannot be used: {entry}."
                problems.append(Problem(("connectors_from", n), cause, "Correct or disable it."))
        found = servers | found
    good = {name: entry for name, entry in found.items() if not isinstance(entry, str)}
    update = {"connectors": good | spec.connectors, "connectors_from": []}
    return spec.model_copy(update=update) if spec.connectors_from else spec, problems


def from_file(path: Path) -> Servers:
    """Raises ValueError, with a cause that quotes no value."""
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise ValueError(f"it must be a file of at most {MAX_BYTES >> 20} MiB")
        folder = path.absolute().parent
        workspace = folder.parent if folder.name in _EDITOR_FOLDERS else folder
        return from_text(saved_text(path.read_bytes()), workspace)
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None


def from_text(text: str, workspace: Path) -> Servers:
    """`workspace` is the folder that an editor would have open."""
    import pyjson5

    try:
        data = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error.message))
        line = f" near line {text.count(chr(10), 0, int(near[1])) + 1}" if near else ""
        raise ValueError(f"it is not valid JSON{line}") from None
    listed = data.get("mcpServers", data.get("servers")) if isinstance(data, dict) else None
    if not isinstance(listed, dict):
        raise ValueError("it has no `mcpServers` object")
    if len(listed) > MAX_SERVERS:
        raise ValueError(f"it has more than {MAX_SERVERS} servers")
    servers: Servers = {}
    for title, entry in listed.items():
        name = "-".join(re.findall(r"[\w-]+", title.lower())).lstrip("-")[:40] or "server"
        if name in servers:
            raise ValueError(f"two of its servers would both be called {name}")
        if not isinstance(entry, dict):
            servers[name] = "it is no JSON object"
        elif not entry.get("disabled") and entry.get("enabled", True):
            servers[name] = _connector(entry, workspace)
    return servers


def _connector(entry: dict[str, Any], workspace: Path) -> ConnectorSpec | str:
    """One entry as a connector, or why it cannot be one. Client-specific keys are ignored."""
    kind = str(entry.get("type") or entry.get("transport") or "").lower()
    fields: dict[str, Any]
    if url := next((entry[key] for key in _URL_KEYS if entry.get(key)), None):
        if kind and kind != "sse" and "http" not in kind:
            return f"its type {shorten(one_line(kind), 20)} is not supported"
        transport = "sse" if kind == "sse" else None
        fields = {"url": url, "headers": entry.get("headers") or {}, "transport": transport}
    elif entry.get("command") and isinstance(arguments := entry.get("args") or [], list):
        command = [entry["command"], *arguments]
        fields = {"command": command, "env": entry.get("env") or {}, "cwd": entry.get("cwd")}
        if isinstance(file := entry.get("envFile"), str) and file:
            fields["env_file"] = file if file.startswith(("$", "~")) else str(workspace / file)
    else:
        return "it needs a `url`, or a `command` with a list of `args`"
    excluded = [entry.get(key) or [] for key in ("disabledTools", "excludeTools")]
    if not all(isinstance(names, list) for names in excluded):
        return "its `disabledTools` and `excludeTools` must be lists"
    fields["exclude_tools"] = [name for names in excluded for name in names]
    fields["include_tools"] = entry.get("includeTools")
    if "${input:" in str(fields):
        return "it uses ${input:...}, which only an editor can ask for; write ${VARIABLE}"
    try:
        return ConnectorSpec(**_as_ours(fields, _editor_variables(workspace)))
    except ValidationError as error:
        return explain(error)


def _editor_variables(workspace: Path) -> dict[str, str]:
    return {
        "${workspaceFolder}": str(workspace),
        "${workspaceRoot}": str(workspace),
        "${workspaceFolderBasename}": workspace.name,
        "${userHome}": os.path.expanduser("~"),
        "${pathSeparator}": os.sep,
        "${/}": os.sep,
    }


def _as_ours(value: Any, known: dict[str, str]) -> Any:
    """An editor's variables are filled in. The environment's are read when the server starts."""
    if isinstance(value, dict):
        return {key: _as_ours(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_ours(item, known) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    filled = re.sub(r"\$\{[\w/]+\}", lambda name: known.get(name[0], name[0]), value)
    return filled.replace("${env:", "${")
