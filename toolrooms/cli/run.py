"""`toolrooms run`: play lines as an admin, with no server."""

import asyncio
import sys
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Annotated, cast

import typer

from toolrooms.cli.embedded import embedded
from toolrooms.cli.flags import DataFlag, EncodingFlag, WorldFlag, new_app, warn
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import encoding_of, saved_lines
from toolrooms.world.reply import Event
from toolrooms.world.session import Session

PATIENCE_SECONDS = 86400.0

app = new_app()


class _Terminal(Session):
    door = "run"

    def deliver(self, event: Event) -> None:
        warn(event.text)  # Standard output holds only replies.


@app.command()
def run(
    lines: Annotated[
        list[str] | None, typer.Argument(help="Commands; else standard input.")
    ] = None,
    world: WorldFlag = None,
    data: DataFlag = None,
    as_json: Annotated[bool, typer.Option("--json", help="One reply object per line.")] = False,
    encoding: EncodingFlag = "",
) -> None:
    """Play lines as an admin, waiting out rate limits. Exit 1 if any reply failed.

    Without --data, the world is a scratch one.
    """
    all_ok = asyncio.run(
        _play(iter(lines) if lines else _standard_input(encoding), world, data, as_json)
    )
    raise typer.Exit(0 if all_ok else 1)


def _standard_input(encoding: str) -> Iterator[str]:
    stream = cast(BufferedReader, sys.stdin.buffer)
    try:
        yield from saved_lines(stream, encoding or encoding_of(stream.peek()))
    except UnicodeError as error:
        raise SetupError(f"Cannot read standard input: {error}") from None


async def _play(lines: Iterator[str], world: str | None, data: Path | None, as_json: bool) -> bool:
    all_ok = True
    async with embedded(world, data, batch=True) as server:
        session = _Terminal(await server.world.accounts.operator())
        session.json = as_json
        server.world.attach(session)
        for line in filter(str.strip, lines):
            reply = await server.dispatcher.run_patiently(session, line, PATIENCE_SECONDS)
            print(reply.json().decode() if session.json else reply.text, flush=True)
            all_ok &= reply.ok
            for other in [s for one in server.world.online.values() for s in one.sessions]:
                await other.answered()
            if session.leaving:
                break
        server.world.detach(session)  # Or it would hear the residents leave as the world stops.
    return all_ok
