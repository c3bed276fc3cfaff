import ipaddress
import logging
import os
import signal
import socket

import pytest
import structlog
from hypothesis import settings

from tests.support.game import Game
from tests.support.services import nothing_found
from tests.support.upstream import Upstream
from toolrooms.engine.settings import Settings
from toolrooms.engine.workers import Workers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which the commands under test inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI nothing may be missing, so a test that would skip fails."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def sealed_off(monkeypatch, tmp_path):
    """No developer's keys or `.env`, no DNS, and child processes pointed at loopback."""
    ours = {Settings.variable(name) for name in Settings.model_fields}
    for name in list(os.environ):
        if name in ours or name.startswith(("TOOLROOMS_", "OTEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOOLROOMS_UPSTREAM_BASE", "http://127.0.0.1:1")
    monkeypatch.chdir(tmp_path)
    resolve = socket.getaddrinfo

    def loopback_only(host, port, family=0, type=0, proto=0, flags=0):
        if host not in (None, "localhost", b"localhost"):
            flags |= socket.AI_NUMERICHOST
        found = resolve(host, port, family, type, proto, flags)
        if host and not all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found):
            raise socket.gaierror(socket.EAI_NONAME, "tests may reach only loopback")
        return found

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(autouse=True)
def plain_logging():
    """An `Environment` sets our log's handler and level, which would hide it from later tests."""
    yield
    ours = logging.getLogger("toolrooms")
    ours.handlers, ours.propagate = [], True
    ours.setLevel(logging.NOTSET)
    structlog.reset_defaults()


@pytest.fixture(scope="session")
def workers():
    pool = Workers()
    yield pool
    pool.close()


@pytest.fixture
async def upstream(monkeypatch, sealed_off):
    async with Upstream() as server:
        monkeypatch.setenv("TOOLROOMS_UPSTREAM_BASE", server.base)
        nothing_found(server)
        yield server


@pytest.fixture
async def game(tmp_path, upstream, workers):
    """Not yet started: `await game.start(...)`."""
    game = Game(tmp_path, upstream, workers)
    yield game
    await game.stop()


@pytest.fixture
async def ada(game):
    """An admin standing in the default world's Library."""
    await game.start()
    return await game.join("Ada", "library")
