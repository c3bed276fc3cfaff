"""Running a script in a Monty worker process, within its limits. Monty loads on first use."""

import ast
import asyncio
import contextvars
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from toolrooms.world.scripts.prelude import PRELUDE

if TYPE_CHECKING:
    from pydantic_monty import AsyncMonty, OSPolicy, ResourceLimits

CPU_SECONDS = 1
MEMORY_BYTES = 32 * 2**20
MAX_PRINTED_BYTES = 65536
MAX_WORKERS = 32
_PATIENCE_SECONDS = 15
_SCRIPT = "<python-input-1>"  # Monty's name for a session's second feed; the prelude is the first.
_LIMITS: "ResourceLimits" = {
    "max_feed_duration_secs": CPU_SECONDS,
    "max_memory": MEMORY_BYTES,
    "max_total_sleep_secs": 1,
    "max_suspensions": 2000,
}


class ScriptError(Exception):
    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.cause, self.line = cause, line


class Outcome(NamedTuple):
    value: Any
    printed: str


class Sandbox:
    def __init__(self) -> None:
        self._pool: asyncio.Task[AsyncMonty] | None = None

    async def run(
        self,
        code: str,
        given: dict[str, Any],
        host: Mapping[str, Callable[..., Any]],
        now: datetime | None,
    ) -> Outcome:
        """Raises ScriptError. `now` stops the script's clock at that moment."""
        if self._pool is None:
            self._pool = asyncio.create_task(_open(), context=contextvars.Context())
        pool = await asyncio.shield(self._pool)
        import pydantic_monty as monty

        printed, lookup = monty.CollectString(MAX_PRINTED_BYTES), dict(host)
        policy: OSPolicy = {"datetime": now} if now else {}
        try:
            async with pool.checkout(limits=_LIMITS, os_policy=policy) as session:
                await session.feed_run(PRELUDE, inputs={"_given": given}, external_lookup=lookup)
                value = await session.feed_run(code, external_lookup=lookup, print_callback=printed)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            lines = [frame.line for frame in error.traceback() if frame.filename == _SCRIPT]
            raise ScriptError(
                _cause(error.display("type-msg")), lines[-1] if lines else 0
            ) from None
        except monty.MontyCrashedError as error:
            cause = "it ran too long, and its worker was stopped"
            raise ScriptError(cause if error.timed_out else "its worker process died") from None
        except monty.MontyError as error:
            raise ScriptError(str(error)) from None
        except TimeoutError:
            raise ScriptError(f"all {MAX_WORKERS} script workers are busy") from None
        return Outcome(value, printed.output)

    async def close(self) -> None:
        if self._pool:
            opening, self._pool = self._pool, None
            await (await opening).__aexit__(None, None, None)


async def _open() -> "AsyncMonty":
    monty = await asyncio.to_thread(import_module, "pydantic_monty")
    pool: AsyncMonty = monty.AsyncMonty(
        min_processes=0,
        max_processes=MAX_WORKERS,
        checkout_timeout=_PATIENCE_SECONDS,
        request_timeout=_PATIENCE_SECONDS,
        # By the wall clock, a busy machine would fail an innocent script.
        execution_clock="cpu" if sys.platform == "linux" else "wall",
    )
    return await pool.__aenter__()


def _cause(message: str) -> str:
    if message.startswith("TimeoutError: feed time limit"):
        return f"it used more than {CPU_SECONDS} s of processor time"
    if message.startswith("MemoryError: memory limit"):
        printing = message.endswith(f" {MAX_PRINTED_BYTES} bytes")
        if printing:
            return f"it printed more than {MAX_PRINTED_BYTES >> 10} KiB"
        return f"it used more than {MEMORY_BYTES >> 20} MiB of memory"
    return message


@lru_cache(maxsize=256)
def syntax_error(code: str) -> ScriptError | None:
    """The code's syntax error, if any. It blocks to start Monty only if `ast.parse` fails."""
    try:
        tree = ast.parse(code)
    except SyntaxError as error:
        # Monty reads newer syntax than this Python may, so it has the last word.
        found = _monty_syntax_error(code)
        same = found and found.line == error.lineno
        return ScriptError(error.msg, error.lineno or 0) if same else found
    except (ValueError, RecursionError, MemoryError):
        return ScriptError("it nests too deeply, or holds a NUL", 1)
    for node in ast.walk(tree):
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return ScriptError("the sandbox has no yield", node.lineno)
    return None


def _monty_syntax_error(code: str) -> ScriptError | None:
    import pydantic_monty as monty

    try:
        with (
            monty.Monty(request_timeout=_PATIENCE_SECONDS) as pool,
            pool.checkout(limits=_LIMITS) as session,
        ):
            session.feed_run(f"return\n{code}")  # All is parsed, and nothing is run.
    except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
        line = next((frame.line - 1 for frame in error.traceback()), 1)
        return ScriptError(error.display("msg"), min(line, len(code.splitlines())))
    except monty.MontyError as error:
        return ScriptError(str(error), 1)
    return None
