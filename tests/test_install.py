"""The package as a user gets it, away from the checkout."""

import os
import shutil
import sys

import pytest

from tests.support.clients import Player
from tests.support.process import ROOT, execute, need, serving


async def checked(*command, **options):
    done = await execute(*command, **options)
    assert done.status == 0, done.err
    return done.out


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("source", "neighbour"), [("wheel", "first"), ("git", "last")])
async def test_installed_copy_runs_and_serves_beside_openai_agents(tmp_path, source, neighbour):
    uv, git, copy = os.environ.get("UV") or need("uv"), need("git"), tmp_path / "copy"
    listed = await checked(git, "ls-files", "-co", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.splitlines()):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    if source == "wheel":
        await checked(uv, "build", "--wheel", cwd=copy)
        package = next(copy.glob("dist/*.whl"))
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
            await checked(git, *step, cwd=copy)
        package = f"git+{copy.as_uri()}"
    await checked(uv, "venv", "--python", sys.executable, "env")
    order = ("openai-agents", package) if neighbour == "first" else (package, "openai-agents")
    for one in order:
        await checked(uv, "pip", "install", "--python", "env", one)
    shutil.rmtree(copy)
    both = "from agents import Agent, Runner; from toolrooms import Server, verb"
    await checked(tmp_path / "env/bin/python", "-c", both)

    command = tmp_path / "env/bin/toolrooms"
    assert "Research Lab" in await checked(command, "run", "--world", "showcase", "north")
    async with serving(tmp_path / "w", command=(command, "serve")) as server:
        ada = await Player.join(server.telnet_port, "Ada")
        assert (await ada("north")).data["room"] == "library"
