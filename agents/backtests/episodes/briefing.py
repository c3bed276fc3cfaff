"""The briefing that an agent gets on entering an episode, and the built-in agent's day loop."""

import asyncio
from dataclasses import replace

from toolrooms.agents.backtests import agents
from toolrooms.agents.backtests.episodes.calendar import Participant
from toolrooms.agents.backtests.prompts import Briefing, prompt
from toolrooms.agents.backtests.results import Failed
from toolrooms.engine.bounds import show
from toolrooms.engine.text import duration
from toolrooms.world.runs.forecast import as_typed

MAX_FAILED_TURNS = 5
_TASK = (
    "It is {today}, and you will live through each step of {step} up to {end}. `questions` lists "
    "what is open. Research them, and give a `forecast` for each `item`. A forecast stands until "
    "you replace it. It is scored both on its question's last day and over all of its days, and a "
    "day with none scores 0. Call `next_day` to move on, until it says that the episode is over. "
    "What you write with `notebook note` stays in your `notebook`."
)
_TEAM = " You are {name}, in a team with {others}. Use `say` and `listen`, `note` and `board`."
_RESUMED = " You have lived through the days since {start}: your forecasts and notes are kept."


def briefing(agent: Participant, team: bool) -> Briefing:
    """An agent's briefing. Outside a team all get the same one, which mentions no other agent."""
    calendar, timetable = agent.calendar, agent.calendar.timetable
    today, start, end = map(show, (calendar.today, timetable.start, timetable.end))
    seconds = round(timetable.step.total_seconds())
    others = [one.name for one in calendar.participants if one is not agent] if team else []
    text = _TASK.format(today=today, step=duration(seconds), end=end)
    if others:
        text += _TEAM.format(name=agent.name, others=", ".join(others))
    if today != start:
        text += _RESUMED.format(start=start)
    data = {
        "episode": {"start": start, "end": end, "step_seconds": seconds},
        "asof": today,
        "name": agent.run.visitor.name,
        "team": others,
        "prompt": text,
        "items": [item.for_agent() | {"asof": today} for item in calendar.open.values()],
    }
    return Briefing(data, text)


async def builtin_days(agent: Participant, timeout: float) -> str:
    """A turn for each open question on each day. Raises Failed if several in a row fail."""
    calendar, run, failures = agent.calendar, agent.run, 0
    while not calendar.over:
        for item in list(calendar.open.values()):
            asked = [replace(item, asof=calendar.today)]
            text = f"Item {item.item}\n\n{prompt(asked)}"
            if made := run.forecasts.made.get(item.item):
                text += f"\n\nYour forecast so far: {as_typed(made[-1].forecast.belief)}"
            try:
                async with asyncio.timeout(timeout):
                    await agents.builtin(asked, run, Briefing({}, text))
                failures = 0
            except (Failed, TimeoutError) as error:
                slow = Failed("timeout", f"A turn took over {duration(timeout)}.")
                failed, failures = error if isinstance(error, Failed) else slow, failures + 1
                if failures == MAX_FAILED_TURNS:
                    raise failed from None
                agent.gaps.append(f"{item.item}: {failed.detail}")
        await run.dispatcher.run(run.session, "next_day")
    return ""
