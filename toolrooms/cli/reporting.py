"""Running one piece of research with no world, and printing its report."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import typer

from toolrooms.cli.flags import warn
from toolrooms.engine.failures import SetupError, Trouble, Unconfigured
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.scope import within
from toolrooms.engine.settings import load_settings
from toolrooms.engine.tools import Tools
from toolrooms.world.reply import Reply
from toolrooms.world.rooms.research.replies import Report

T = TypeVar("T")


def with_tools(work: Callable[[Tools], Awaitable[T]]) -> T:
    settings = load_settings()
    configure_logging(settings)

    async def run() -> T:
        tools = Tools(settings)
        try:
            with within(on_progress=warn if sys.stderr.isatty() else None):
                return await work(tools)
        except Unconfigured as failure:
            raise SetupError(failure.message) from None
        finally:
            await tools.close()

    return asyncio.run(run())


def finish(report: Report, errors: list[Trouble], as_json: bool) -> None:
    """Print it, and exit 1 if no search was answered."""
    reply = Reply("", report, trouble=errors)
    print(json.dumps(reply.wire()["data"]) if as_json else reply.text)
    raise typer.Exit(int(report.nothing_answered()))
