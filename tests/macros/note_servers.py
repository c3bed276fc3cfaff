"""Three MCP servers, chosen by the first argument, with the tools that the macro guide calls."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

files, memory, git = MCPServer("files"), MCPServer("memory"), MCPServer("git")
known = {}


@files.tool()
def write_file(path: str, content: str) -> str:
    folder = Path("notes").resolve()
    if not (target := (folder / path).resolve()).is_relative_to(folder):
        raise ToolError("Access denied: that path is outside the folder")
    target.write_text(content)
    return f"Wrote {path}"


@memory.tool()
def create_entities(entities: list[dict[str, Any]]) -> dict[str, Any]:
    new = {one["name"]: one for one in entities if one["name"] not in known}
    known.update(new)
    return {"entities": list(new.values())}


@memory.tool()
def delete_entities(entityNames: list[str]) -> str:
    for name in entityNames:
        del known[name]
    return "Deleted"


@memory.tool()
def read_graph() -> dict[str, Any]:
    return {"names": list(known)}


def run_git(repository, *words):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    return subprocess.check_output(["git", "-C", repository, *author, *words], text=True)


@git.tool()
def git_add(repo_path: str, files: list[str]) -> str:
    return run_git(repo_path, "add", "--", *files)


@git.tool()
def git_commit(repo_path: str, message: str) -> str:
    run_git(repo_path, "commit", "-m", message)
    return f"Changes committed successfully with hash {run_git(repo_path, 'rev-parse', 'HEAD')}"


if __name__ == "__main__":
    {"files": files, "memory": memory, "git": git}[sys.argv[1]].run()
