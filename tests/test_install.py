"""The package as a user gets it, away from the checkout."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.clients import Player
from tests.support.process import ROOT, execute, need, serving

COMMON = ["agents", "connectors", "engine", "gateways", "macros", "server", "world", "worlds"]


async def checked(*command, **options):
    done = await execute(*command, **options)
    assert done.status == 0, done.err
    return done.out


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "sdist", "git", "checkout"])
async def test_an_installed_copy_owns_one_name_and_runs_beside_a_users_files(tmp_path, source):
    uv, git, copy = os.environ.get("UV") or need("uv"), need("git"), tmp_path / "copy"
    listed = await checked(git, "ls-files", "-co", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: os.path.lexists(ROOT / name), listed.splitlines()):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    if source in ("wheel", "sdist"):
        await checked(uv, "build", f"--{source}", cwd=copy)
        package = next(copy.glob("dist/toolrooms*"))
    elif source == "checkout":
        package = f"--editable={copy}"
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
            await checked(git, *step, cwd=copy)
        package = f"git+{copy.as_uri()}"
    await checked(uv, "venv", "--python", sys.executable, "env")
    await checked(uv, "pip", "install", "--python", "env", package)
    if source != "checkout":
        shutil.rmtree(copy)
    python = tmp_path / "env/bin/python"
    found = f"from importlib.util import find_spec; print([n for n in {COMMON} if find_spec(n)])"
    assert (await checked(python, "-c", found)).strip() == "[]"
    for name in COMMON:
        Path(f"{name}.py").write_text("raise SystemExit('the user wrote this file')")
    Path("mine.py").write_text(
        "from toolrooms import Server\n\nprint(Server.__module__)\nServer(1)"
    )
    assert (await checked(python, "mine.py")).strip() == "toolrooms.server"
    if source == "wheel":
        typed = await execute(
            sys.executable, "-m", "mypy", "--python-executable", python, "mine.py"
        )
        assert 'incompatible type "int"; expected "Settings"' in typed.out

    command = tmp_path / "env/bin/toolrooms"
    assert "Research Lab" in await checked(command, "run", "--world", "showcase", "north")
    assert "manual" in await checked(command, "corpus", "search", "manual", "manual")
    async with serving(tmp_path / "w", command=(command, "serve")) as server:
        ada = await Player.join(server.telnet_port, "Ada")
        assert (await ada("north")).data["room"] == "library"
