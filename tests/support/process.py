"""The installed command, run as a user runs it."""

import asyncio
import os
import re
import shutil
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
TOOLROOMS = str(Path(sys.executable).parent / "toolrooms")
PIPES = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}


class Done(NamedTuple):
    status: int
    out: str
    err: str


def need(program):
    """A program's path. Without it the test is skipped, except in CI."""
    if path := shutil.which(program, path=f"{os.environ['PATH']}:/usr/games:/usr/sbin"):
        return path
    pytest.skip(f"{program} is not installed")
    return None


def shared(path):
    """A file of the recorded replies and data sets, which are kept outside the project."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is absent")
    return found


def sample(path):
    return shared(f"upstream/samples/{path}").read_bytes()


async def execute(*command, stdin=b"", env=None, cwd=None):
    environment = os.environ | (env or {})
    process = await asyncio.create_subprocess_exec(
        *map(str, command), stdin=asyncio.subprocess.PIPE, env=environment, cwd=cwd, **PIPES
    )
    try:
        out, err = await process.communicate(stdin)
    finally:
        if process.returncode is None:
            process.kill()
    return Done(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))


async def toolrooms(*arguments, **options):
    return await execute(TOOLROOMS, *arguments, **options)


@asynccontextmanager
async def serving(data, *flags, command=(TOOLROOMS, "serve"), env=None):
    """A server process, with `telnet_port`, `http_port` and `log()` added."""
    flags = ["--data", data, "--telnet-port", 0, "--http-port", 0, *flags]
    log = Path(f"{data}.log")
    with log.open("ab") as errors:
        process = await asyncio.create_subprocess_exec(
            *map(str, [*command, *flags]),
            env=os.environ | (env or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
        )
    try:
        line = (await process.stdout.readline()).decode()
        ready = re.fullmatch(r"ready telnet=127\.0\.0\.1:(\d+) http=127\.0\.0\.1:(\d+)\n", line)
        assert ready, log.read_text()
        process.telnet_port, process.http_port = map(int, ready.groups())
        process.log = log.read_text
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()
