"""A Unix socket in the data folder that only its owner may use: one JSON line each way."""

import asyncio
import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolrooms.engine.failures import Failure, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.gateways.operator.orders import ORDERS, Order
from toolrooms.world.accounts.offline import AccountHost

SOCKET = "operator.sock"
MAX_PATH_BYTES = 100  # A socket's address holds 104 on macOS and 108 on Linux.
SECONDS = 30


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A name for the folder's socket that is short enough, through a link if need be."""
    if len(os.fsencode(folder / SOCKET)) <= MAX_PATH_BYTES:
        yield str(folder / SOCKET)
        return
    with TemporaryDirectory(dir="/tmp") as short:  # Not TMPDIR, which may be long itself.
        os.symlink(folder.absolute(), f"{short}/data")
        yield f"{short}/data/{SOCKET}"


class OperatorDoor:
    def __init__(self, host: AccountHost) -> None:
        self._host, self._path = host, host.store.folder.absolute() / SOCKET
        self._server: asyncio.Server | None = None

    async def open(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        try:
            self._path.unlink(missing_ok=True)  # We hold the folder, so it is a dead server's.
            with _address(self._path.parent) as address:
                listener.bind(address)
            self._path.chmod(0o600)  # Nobody can connect until it listens.
            self._server = await asyncio.start_unix_server(self._serve, sock=listener)
        except OSError as error:
            listener.close()
            log.warning("toolrooms account cannot reach this server", cause=str(error))

    async def close(self) -> None:
        if self._server:
            self._server.close()
            with suppress(OSError):
                self._path.unlink()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):
                answer = await self._answer(reader)
                writer.write(json.dumps(answer).encode() + b"\n")
                await writer.drain()
        finally:
            writer.close()

    async def _answer(self, reader: asyncio.StreamReader) -> dict[str, str]:
        try:
            async with asyncio.timeout(SECONDS):
                asked = json.loads(await reader.readline())
            carried_out = ORDERS[asked["order"]](self._host, **asked["arguments"])
        except (ValueError, LookupError, TypeError):
            message = "The server cannot read that order: it is over 64 KB, or of another release."
            return {"code": Usage.code, "text": message}
        try:
            return {"code": "", "text": await carried_out}
        except Failure as failure:
            return {"code": failure.code, "text": failure.message}


def send_order(folder: Path, order: Order, arguments: dict[str, Any]) -> str | None:
    """The running server's answer; None if no server listens in the folder."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(SECONDS)
        try:
            with _address(folder) as address:
                line.connect(address)
        except OSError:
            return None
        try:
            asked = {"order": order.__name__, "arguments": arguments}
            line.sendall(json.dumps(asked).encode() + b"\n")
            with line.makefile("rb") as answers:
                answer = json.loads(answers.readline())
        except (OSError, ValueError):
            message = "The server did not answer. Check with `toolrooms account list`."
            raise Failure(message) from None
    if answer["code"]:
        raise (Usage if answer["code"] == Usage.code else Failure)(answer["text"])
    return str(answer["text"])
