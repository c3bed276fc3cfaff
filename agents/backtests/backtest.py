"""Carrying out a backtest: its folder, its recorder, its embedded world and its results."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolrooms.agents.backtests import agents, format_1, selection, variables
from toolrooms.agents.backtests.agents import BUILTIN, GivenAgent
from toolrooms.agents.backtests.episodes.days import read_days
from toolrooms.agents.backtests.episodes.runner import EpisodeRunner, agent_names, for_each_agent
from toolrooms.agents.backtests.evidence import corpora_of
from toolrooms.agents.backtests.folder import (
    DAYS,
    FORMAT,
    PLAN,
    RECORDING,
    BacktestPlan,
    Folder,
    opened,
    read_plan,
)
from toolrooms.agents.backtests.held_corpora import HeldCorpora
from toolrooms.agents.backtests.items import BacktestItem, BacktestItems
from toolrooms.agents.backtests.judge import judge_rows
from toolrooms.agents.backtests.questions import read_items
from toolrooms.agents.backtests.replayed import Replayed
from toolrooms.agents.backtests.request import Backtest
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.runner import Runner
from toolrooms.agents.backtests.scoring import write_scores
from toolrooms.agents.backtests.scratch import is_closed, room_for_runs, scratch_settings
from toolrooms.connectors.secrets import VARIABLE
from toolrooms.engine.bounds import earliest
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import Settings, load_settings, settings_in
from toolrooms.engine.storage.append_log import AppendLog
from toolrooms.engine.upstream import recording
from toolrooms.engine.upstream.recording import Recorder, Recording
from toolrooms.server import Server
from toolrooms.world.layout import Room
from toolrooms.world.rooms.search.corpus_world import corpus_world

Warn = Callable[[str], None]
Progress = Callable[[int, int], AbstractContextManager[Callable[[ItemResult], None]]]


async def carry_out(request: Backtest, progress: Progress, warn: Warn) -> dict[str, Any]:
    """Run a backtest and return its scores. Raises SetupError or OSError."""
    now = Clock().now()
    items = read_items(
        request.questions, request.resolutions, now, request.encoding, request.date_format
    )
    for warning in items.warnings:
        warn(warning)
    for command in request.commands:
        agents.check_command(command)
    # Loads `.env` into the environment, which the agent inherits, before a replay adds stand-in
    # keys.
    load_settings()
    own_variables, was, replayed = dict(os.environ), None, None
    environment = own_variables
    if request.replay:
        was, replayed = read_plan(request.replay), Recording(request.replay / RECORDING)
        environment = variables.replaying(own_variables, replayed.variables, request.offline)
        if missing := variables.missing_keys(environment, replayed.variables):
            warn(f"Set when the recording was made, and not now: {', '.join(missing)}.")
    if was:
        request = request.as_recorded(was)
    settings = settings_in(environment, world=request.world)
    earlier = read_plan(request.out) if (request.out / PLAN).exists() else was
    asked_in_format = earlier.asked_in_format if earlier else FORMAT
    if asked_in_format == 1:
        items = format_1.as_first_asked(items)
    dates = request.timetable(now)
    span = (dates.start, dates.end) if dates else None
    episode = None if request.every else dates
    if request.every:
        items = selection.on_each_date(items, request.every, now, span)
    elif episode:
        items = episode.place(items)
    else:
        items = selection.on_open_dates(items, now)
    chosen = _chosen(request, items, shuffled=asked_in_format > 1 and bool(items.question_set))
    plan, asked = _plan(request, items, settings, asked_in_format), chosen
    if dates:
        plan.episode, plan.team = dates.span, request.team
    if episode:
        plan.step = request.step or "1d"
        plan.choice_of_questions = sha256(ascii([one.item for one in asked]).encode()).hexdigest()
        items = replace(items, kept=for_each_agent(items.kept, len(request.agents)))
        chosen = for_each_agent(asked, len(request.agents))
    world = corpus_world(*plan.corpora) if plan.corpora else None
    with ExitStack() as held:
        folder = held.enter_context(opened(request.out, plan))
        extension = None
        if replayed and request.extend:
            extension = held.enter_context(closing(AppendLog(replayed.path, recording.FORMAT)))
        scratch = Path(held.enter_context(TemporaryDirectory(prefix="toolrooms-")))
        settings = _embedded(settings, request, folder, scratch)
        configure_logging(settings, in_library=request.in_library)
        recorder = Recorder(folder.recording, settings.redact, replayed, extension)
        recorded = Replayed.read(replayed, exactly=request.offline)
        recorded.same_task = bool(was and request.offline and plan.same_task(was))
        if request.offline:
            chosen = list(map(recorded.as_recorded, chosen))
        due = [item for item in chosen if _is_due(folder.rows.get(item.item), request)]
        if len(due) < len(chosen):
            warn(f"Resuming {request.out}: {len(chosen) - len(due):,} of {len(chosen):,} are done.")
        async with Server(settings, world, recorder=recorder, runs_only=True) as server:
            room = await _ready(server, request, chosen, warn)
            last_date = episode.end if episode else max(item.lock or now for item in items.kept)
            last_date = (
                earliest(last_date, room.spec.asof, server.world.layout.spec.asof) or last_date
            )
            corpora = server.tools.corpora.held = HeldCorpora(server.tools, last_date, held)
            if not request.offline:
                await corpora.hold(corpora_of(room) if room.engines else None)
                if due:
                    await corpora.check_resumable(folder.earlier)
            if replayed and due:
                await corpora.check_replayable(replayed, warn)
            keys = server.tools.key_variables()
            await folder.recording.append({"variables": variables.in_force(environment, keys)})
            each = [_agent(given, server, own_variables) for given in request.agents]
            runner = Runner(
                server.runs,
                server.tools,
                folder,
                each[0],
                room.id,
                request.timeout,
                inf if request.budget is None else request.budget,
                recorded,
                request.max_calls,
            )
            if episode and due:
                named = dict(zip(agent_names(len(each)), each, strict=True))
                days = read_days(request.replay / DAYS) if request.replay else {}
                living = EpisodeRunner(runner, named, episode, asked, request.team, warn, days)
                await living.run(request.retry_failed)
            else:
                folder.begin(again={item.item for item in due})
                with progress(len(chosen) - len(due), len(chosen)) as on_row:
                    groups = selection.grouped(due) if request.group else [[item] for item in due]
                    await runner.run(groups, request.parallel, on_row)
            rows = _rows(folder, items)
            if request.judge:
                recorded.repeat_verdicts(rows)
                await judge_rows(rows, server.tools, folder, warn)
        if recorder.reworded:
            warn(
                "The built-in agent's prompt or tools have changed since the recording, so "
                f"{recorder.reworded:,} of its model's answers were replayed in their order. "
                "--extend would ask the model afresh."
            )
        facts = _counts(request, folder, items, chosen) | {"room": room.id}
        return write_scores(folder, plan, rows, facts, request.cutoff, items.round_resolved)


def _chosen(request: Backtest, items: BacktestItems, shuffled: bool) -> list[BacktestItem]:
    """The items to run, ordered so that stopping early still leaves a fair sample."""
    chosen = selection.of_sources(items.kept, request.sources)
    if shuffled:
        chosen = selection.shuffled_across_sources(chosen)
    if request.group:
        chosen = list(chain.from_iterable(selection.grouped(chosen)))
    return chosen[: request.limit]


def _agent(command: GivenAgent, server: Server, own_variables: Mapping[str, str]) -> agents.Agent:
    if not isinstance(command, str):
        return agents.FunctionAgent(command)
    if command == BUILTIN:
        return agents.builtin
    connectors = server.world.layout.spec.connectors.values()
    named = VARIABLE.findall("".join(connector.model_dump_json() for connector in connectors))
    given = variables.for_agent(own_variables, [*server.tools.key_variables(), *named])
    return agents.ShellAgent(command, f"http://127.0.0.1:{server.http_port}", given, own_variables)


def _plan(
    request: Backtest, items: BacktestItems, settings: Settings, asked_in_format: int
) -> BacktestPlan:
    file = Path(settings.world)
    world = str(file.resolve()) if file.is_file() else settings.world
    return BacktestPlan(
        questions=items.digest,
        asked_in_format=asked_in_format,
        question_set=items.question_set,
        round_items=items.round_items,
        every=request.every,
        group=request.group,
        max_calls=request.max_calls,
        judge=request.judge,
        agent=agents.without_secrets(
            settings.redact(" · ".join(map(agents.name_of, request.agents)))
        ),
        model=settings.llm_model if BUILTIN in request.agents else "",
        world="" if request.corpora else world,
        room=request.room,
        corpora=request.corpora,
        replay=str(request.replay.resolve()) if request.replay else None,
    )


def _embedded(settings: Settings, request: Backtest, folder: Folder, scratch: Path) -> Settings:
    changes: dict[str, Any] = {
        "agent_seconds": 2 * request.timeout,  # So that --timeout is the one limit.
        "agent_locked_answers": "prose",
    }
    if request.budget is not None:
        changes["spend_cap"] = max(0.0, request.budget - sum(folder.spent.values()))
    one_run = request.episode and not request.every
    if one_run and "entity_spend_cap" not in settings.model_fields_set:
        # An agent's whole episode is a single run, which may therefore use the whole budget.
        changes["entity_spend_cap"] = changes.get("spend_cap", settings.spend_cap)
    return scratch_settings(settings, scratch, **changes)


def _is_due(row: ItemResult | None, request: Backtest) -> bool:
    return row is None or row.failure == "budget" or bool(row.failure and request.retry_failed)


async def _ready(
    server: Server, request: Backtest, items: Sequence[BacktestItem], warn: Warn
) -> Room:
    """Check the room and the model, start listening if needed, and return the room."""
    try:
        if BUILTIN in request.agents or (request.judge and not request.offline):
            await server.tools.chat.prepare()
    except Failure as failure:
        raise SetupError(failure.message) from None
    room = await room_for_runs(server, items, request.world, request.room, offline=request.offline)
    if not (request.offline or is_closed(room) or server.settings.contact):
        warn("TOOLROOMS_CONTACT is unset: Wikipedia allows 10 requests a minute, or none.")
    if request.commands:
        await server.listen()
    return room


def _rows(folder: Folder, items: BacktestItems) -> list[ItemResult]:
    """The rows in the file's order, with its outcomes; then rows for items no longer in it."""
    rows = {one.item: folder.rows[one.item] for one in items.kept if one.item in folder.rows}
    for one in items.kept:
        if row := rows.get(one.item):
            row.resolve(one.outcome)
    return list((rows | folder.rows).values())


def _counts(
    request: Backtest, folder: Folder, items: BacktestItems, chosen: Sequence[BacktestItem]
) -> dict[str, Any]:
    def without_row(some: Sequence[BacktestItem]) -> int:
        return sum(one.item not in folder.rows for one in some)

    wanted = without_row(selection.of_sources(items.kept, request.sources))
    passed_over = {
        "of another --source": without_row(items.kept) - wanted,
        "beyond --limit": wanted - without_row(chosen),
    }
    return {"not_run": without_row(chosen), "left_out": dict(items.left_out + Counter(passed_over))}
