"""What `--team` adds: talk and a board, used in an order that a replay can repeat."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import permutations
from typing import Any

from pydantic import Field

from toolrooms.agents.backtests.episodes.calendar import Calendar, Participant
from toolrooms.agents.backtests.episodes.verbs import EPISODE_VERBS
from toolrooms.world.call import Call
from toolrooms.world.commands.talking import say
from toolrooms.world.reply import Event
from toolrooms.world.rooms.board.entries import BoardId
from toolrooms.world.rooms.board.verbs import board_commands
from toolrooms.world.session import Session
from toolrooms.world.verb import Args, Verb, verb
from toolrooms.world.view import Line, Result

TEAM = "team"
TEAM_BOARD = BoardId("named", TEAM)


class Team:
    """Orders a team's turns (each use of its talk or board), so that a replay can repeat them."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._members = {one.name: one for one in calendar.participants}
        self.turns: list[str] = []
        """The agent that took each of today's turns, in order."""
        self.recorded_turns: list[str] = []
        """In a replay, today's recorded turns that have not yet been taken."""
        self._taking = asyncio.Lock()
        self._listening: set[Participant] = set()
        for member in calendar.participants:
            member.run.visitor.name = member.name
            member.run.world.attach(_Hearing(member))
            member.run.dispatcher.provide(self)
        for member, other in permutations(calendar.participants, 2):
            member.run.world.introduce(other.run.visitor)

    @asynccontextmanager
    async def turn(self, member: Participant) -> AsyncIterator[None]:
        await member.wait_for_team(lambda: self._may_go(member))
        async with self._taking:
            try:
                yield
            finally:
                self.turns.append(member.name)
                if member.name in self.recorded_turns:
                    self.recorded_turns.remove(member.name)
                self._calendar.changed()

    async def wait_for_talk(self, member: Participant) -> None:
        """Wait until something is said, or until nobody is left who could speak today."""
        if member.name in self.recorded_turns:
            return  # In a replay, the recorded order of turns already puts it after what it heard.

        def all_are_silent() -> bool:
            waiting = {one for one in self._listening if not one.unheard}
            return all(one.finished or one in waiting for one in self._members.values())

        self._listening.add(member)
        try:
            await member.wait_for_team(lambda: bool(member.unheard) or all_are_silent())
        finally:
            self._listening.remove(member)

    def _may_go(self, member: Participant) -> bool:
        """Whether it is this member's turn. Recorded turns of agents that are done are skipped."""
        if member.name not in self.recorded_turns:
            return True
        due = (self._members.get(name) for name in self.recorded_turns)
        return next((one for one in due if one and not one.finished), member) is member


class _Hearing(Session):
    """Keeps talk for `listen` and `next_day`, since a model's tools carry no events."""

    door = "run"

    def __init__(self, member: Participant) -> None:
        super().__init__(member.run.visitor)
        self._member = member

    def deliver(self, event: Event) -> None:
        if event.type == "say":
            self._member.unheard.append(event.text)


class ListenArgs(Args):
    wait: bool = Field(False, description="true waits until someone speaks, if anyone still can.")


class TeamTalk(Result):
    heard: list[str]

    def lines(self) -> Sequence[Line]:
        return [Line(said) for said in self.heard or ["Nothing new has been said."]]


@verb("listen", safe=True)
async def listen(call: Call, args: ListenArgs, member: Participant, team: Team) -> TeamTalk:
    """Hear what your team has said since you last listened."""
    if args.wait:
        await team.wait_for_talk(member)
    async with team.turn(member):
        return TeamTalk(heard=member.take_unheard())


def _in_turn(shared: Verb) -> Verb:
    async def handler(call: Call, args: Any, member: Participant, team: Team, **parts: Any) -> Any:
        async with team.turn(member):
            return await shared.handler(call, args, **parts)

    parts = {**shared.parts, "member": Participant, "team": Team}
    return replace(shared, handler=handler, parts=parts, safe=True)


_SHARED = (say, *(one for one in board_commands(TEAM) if one.name != "board export"))
TEAM_VERBS = (*EPISODE_VERBS, listen, *map(_in_turn, _SHARED))
