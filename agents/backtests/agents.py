"""The kinds of agent: a command in any language, a Python function, and the residents' own loop."""

import inspect
import json
import os
import re
import subprocess
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol

from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.prompts import Briefing, for_program, prompt, task
from toolrooms.agents.backtests.results import Cause, Failed
from toolrooms.agents.backtests.rollout import Rollout
from toolrooms.agents.backtests.shell import run_command
from toolrooms.agents.backtests.variables import SECRET_NAME
from toolrooms.agents.residents.turn import AgentTurn, Question, TurnState, excuse
from toolrooms.connectors.secrets import Secrets
from toolrooms.engine.failures import Failure, SetupError, TimedOut
from toolrooms.engine.scope import within
from toolrooms.engine.text import clean
from toolrooms.world.call import Call
from toolrooms.world.runs.run import MAX_CALLS, Run
from toolrooms.world.spec.agents import AgentSpec

BUILTIN = "builtin"
OUTPUT_BYTES = 2000
_SECRET_WORD = re.compile(rf"({SECRET_NAME})[= ]\S{{6,}}", re.IGNORECASE)
_PERSONA = "You are a forecaster. {task} You must call forecast within your first {steps} replies."

AgentFunction = Callable[[Rollout], Awaitable[object]]
GivenAgent = str | AgentFunction
"""An agent as the user gives it: a shell command, `builtin` or an async function."""


class Agent(Protocol):
    async def __call__(
        self, items: Sequence[BacktestItem], run: Run, briefing: Briefing | None = None
    ) -> str:
        """Run the agent. Returns its final output, shown if it gave no forecast. Raises Failed."""


def name_of(given: GivenAgent) -> str:
    """A name for the agent that is stable across processes, so that a backtest can resume."""
    return given if isinstance(given, str) else getattr(given, "__qualname__", type(given).__name__)


def without_secrets(command: str) -> str:
    return _SECRET_WORD.sub(r"\1=[key]", command)


def check_command(command: str) -> None:
    """Check up front that the program exists, so that a typo does not fail every item."""
    if not command.strip():
        raise SetupError("--agent needs a command, or builtin.")
    if program := re.match(r"\s*([\w./+-]+)(?:\s|$)", command):
        found = subprocess.run(f"command -v {program[1]}", shell=True, capture_output=True)
        if found.returncode or (os.path.isfile(program[1]) and not os.access(program[1], os.X_OK)):
            raise SetupError(
                f"--agent: {program[1]} is no program that can be run. "
                "Give a whole command, as in --agent 'python agent.py'."
            )


class ShellAgent:
    """An agent that is a shell command. Its process group is killed when its item ends."""

    def __init__(
        self, command: str, url: str, environment: Mapping[str, str], ours: Mapping[str, str]
    ) -> None:
        """The command runs with `environment`. Secrets in `ours` are redacted from its output."""
        self._command, self._url = command, url
        direct = ",".join(
            filter(None, [environment.get("no_proxy", environment.get("NO_PROXY")), "127.0.0.1"])
        )
        self._environment = {**environment, "no_proxy": direct, "NO_PROXY": direct}
        self._secrets = Secrets(v for k, v in ours.items() if re.fullmatch(SECRET_NAME, k))

    async def __call__(
        self, items: Sequence[BacktestItem], run: Run, briefing: Briefing | None = None
    ) -> str:
        ours = {
            "TOOLROOMS_URL": self._url,
            "TOOLROOMS_MCP_URL": self._url + run.mcp_path,
            "TOOLROOMS_TOKEN": run.token,
        }
        given = (briefing.data if briefing else for_program(items)) | {"max_calls": run.max_calls}
        line, environment = json.dumps(given).encode() + b"\n", self._environment | ours
        status, output = await run_command(self._command, line, environment, 2 * OUTPUT_BYTES)
        said = output.decode(errors="replace").replace(run.token, "[token]")
        said = clean(self._secrets.redact(said))[-OUTPUT_BYTES:].strip()
        if status:
            ended = f"signal {-status}" if status < 0 else f"status {status}"
            raise Failed("crash", f"The agent ended with {ended}.\n{said}".strip())
        return said


class FunctionAgent:
    def __init__(self, function: AgentFunction) -> None:
        self._function = function

    async def __call__(
        self, items: Sequence[BacktestItem], run: Run, briefing: Briefing | None = None
    ) -> str:
        try:
            if inspect.isawaitable(work := self._function(Rollout(items, run, briefing))):
                said = await work
                return clean(said)[-OUTPUT_BYTES:] if isinstance(said, str) else ""
        except Exception:
            trace = clean(traceback.format_exc())[-OUTPUT_BYTES:].strip()
            raise Failed("crash", f"The agent raised an exception.\n{trace}") from None
        raise SetupError(f"The agent {name_of(self._function)} must be an async function.")


async def builtin(items: Sequence[BacktestItem], run: Run, briefing: Briefing | None = None) -> str:
    world, visitor, earlier = run.world, run.visitor, run.forecast
    settings, room = world.settings, world.layout.rooms[run.room]
    persona = _PERSONA.format(task=task(items), steps=max(1, settings.agent_steps - 1))
    if run.max_calls != MAX_CALLS:
        persona += f" You may make {run.max_calls} other tool calls."
    spec = AgentSpec(name=visitor.name, persona=persona, budget=settings.entity_spend_cap)
    question = Question(briefing.text if briefing else prompt(items), run.asof)
    # `forecast` makes `answer` redundant, and the episode calls `next_day` for this agent.
    own = [verb for verb in run.own_verbs if verb.name not in ("answer", "next_day")]
    call = Call(run.dispatcher, world, run.session, visitor, room, own[0])
    state = TurnState.of(call, spec, question, settings.agent_tools)
    turn = AgentTurn(call, spec, state, own_verbs=own, as_steps=False)
    patient = world.clock.monotonic() + settings.agent_seconds
    try:
        with within(run.asof, entity=visitor.id, locked=run.asof is not None, complete_by=patient):
            return await turn.answer()
    except Failure as failure:
        if run.forecast is not earlier:
            return ""  # It gave a forecast, so only its final message is missing.
        cause: Cause = "timeout" if isinstance(failure, TimedOut) else "crash"
        raise Failed(cause, excuse(failure, settings)) from None
