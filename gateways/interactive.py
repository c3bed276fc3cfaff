"""The loop of a door where someone types lines: telnet and the page.

Commands run in the order typed. Once one has proved slow, a person's verbs that are marked
`anytime` go ahead of the waiting lines, and `stop` ends it.
"""

import asyncio
from abc import abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context

from toolrooms.engine.failures import Denied, Failure, TooLarge
from toolrooms.engine.tasks import Tasks
from toolrooms.gateways.backlog import Backlog
from toolrooms.world.accounts.accounts import OPERATOR
from toolrooms.world.commands.account import stop, stopped_by_hand
from toolrooms.world.dispatch.command import MAX_LINE_CHARS
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.reply import Event, Reply
from toolrooms.world.session import Session
from toolrooms.world.state.entity import Entity

SLOW_SECONDS = 0.25
MAX_WAITING_LINES = 64
MAX_BESIDE = 8
_OVERLONG = " " * (MAX_LINE_CHARS + 1)  # So that the refusal is a traced reply like any other.
_FIRST_ADMIN = "This world had no admin, so you are now its admin."


class Input:
    """Lines that have come in and wait to be read. None stands for one that was too long."""

    def __init__(self) -> None:
        self.lines: deque[str | None] = deque()
        self.ended = False
        self.on_arrival: Callable[[], None] = lambda: None
        self.on_interrupt: Callable[[], None] = lambda: None
        """For Ctrl-C, or whatever the door has in its place."""
        self.loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None

    def changed(self) -> None:
        """Call it after adding lines, or ending."""
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
        else:
            self.on_arrival()

    def change(self) -> "asyncio.Future[None]":
        self._waiter = self.loop.create_future()
        return self._waiter


class Interactive(Session):
    by_password = True

    def __init__(
        self, entity: Entity, dispatcher: Dispatcher, typed: Input, backlog: Backlog
    ) -> None:
        super().__init__(entity)
        self._dispatcher, self._world = dispatcher, dispatcher.world
        self._input, self._backlog = typed, backlog
        self._began: float | None = None
        """When the command that holds up the waiting lines began, if one does."""
        self._pasted = 0
        """How many waiting lines came before it began. They keep their order."""
        self._warned = False
        self._timer: asyncio.TimerHandle | None = None
        self._beside = Tasks()
        typed.on_arrival, typed.on_interrupt = self._overtake_when_slow, self._interrupted
        backlog.on_caught_up = self._caught_up

    @abstractmethod
    def greet(self) -> None:
        """Show what comes before the first command."""

    @abstractmethod
    def read_line(self) -> Awaitable[str | None]:
        """The next line of the input. Raises EOFError at its end."""

    @abstractmethod
    async def read_answer(self, prompt: str, secret: bool) -> str:
        """Put a question, and wait for its answer."""

    @abstractmethod
    async def show_reply(self, reply: Reply) -> None: ...

    @abstractmethod
    def show_note(self, text: str) -> None:
        """Words for a person that are no reply."""

    def show_progress(self, text: str) -> None:
        self.show_note(text)

    def prompt_again(self) -> None:
        """A command has been answered while another goes on."""

    def forgot(self, lines: Sequence[str | None]) -> None:
        """These lines will get no reply."""

    def dispatch(self, line: str) -> Awaitable[Reply]:
        return self._dispatcher.run(self, line, on_progress=self.show_progress)

    @property
    def attended(self) -> bool:
        return not self.json

    async def play(self, *, new: bool) -> None:
        """Be in the world until `quit` or a kick. Raises EOFError at the end of the input."""
        self._world.attach(self)
        try:
            self.greet()
            if new and self.entity.role == "admin" and self._is_only_admin():
                self.show_note(_FIRST_ADMIN)
            try:
                self._world.mail.hand_over(self)
            except Failure as failure:
                self.show_note(failure.message)
            while not self.leaving:
                if self._backlog.over:  # So a client that does not read cannot pile up replies.
                    await self._backlog.caught_up()
                line = await self.read_line()
                if line is not None and not line.strip():
                    continue
                self._began, self._warned = self._input.loop.time(), False
                self._pasted = len(self._input.lines)
                if self._pasted:
                    self._overtake_when_slow()
                await self._run(line or _OVERLONG)
                self._began = None
                if self._timer:
                    self._timer.cancel()
                    self._timer = None
        finally:
            self._began = None
            self._beside.cancel()
            self._input.on_arrival = self._input.on_interrupt = lambda: None  # Or it is a cycle.
            self._world.detach(self)

    def _is_only_admin(self) -> bool:
        admins = {one.name for one in self._world.entities.values() if one.role == "admin"}
        return admins <= {self.entity.name, OPERATOR}

    async def ask(self, prompt: str, *, secret: bool = False) -> str:
        if not self.attended:
            return await super().ask(prompt)
        entity, fault = self.entity, None
        rights = (entity.role, entity.gates)
        async with entity.command_lock.lent():
            try:
                answer = await self.read_answer(prompt, secret)
            except TooLarge as too_long:  # The command may go on after this, so it needs the lock.
                fault = too_long
            except EOFError:
                return await super().ask(prompt)
        if rights != (entity.role, entity.gates):
            raise Denied("Your rights changed while the question was open. Nothing was changed.")
        if fault:
            raise fault
        return answer

    def keep_order(self) -> None:
        """Let no line go ahead for the rest of this command."""
        self._began = None

    def stop_commands(self, why: Failure) -> int:
        stopped = self.interrupt(why)
        if stopped and self.attended:
            self._forget(len(self._input.lines))
        return stopped

    async def _run(self, line: str) -> None:
        dispatcher = self._dispatcher
        # Input that comes too fast is slowed, not refused, so a paste loses nothing.
        while wait := dispatcher.pause(self, line):
            await self._world.clock.sleep(wait + 0.001)
        if not self.leaving:
            reply = await self.dispatch(line)
            if not self.ended:
                await self.show_reply(reply)

    async def _run_beside(self, line: str) -> None:
        await self._run(line)
        if self._began is not None:
            self.prompt_again()

    def _overtake_when_slow(self) -> None:
        if self._began is not None and self._timer is None and self.attended:
            slow_at = self._began + SLOW_SECONDS
            self._timer = self._input.loop.call_at(slow_at, self._overtake, context=Context())

    def _overtake(self) -> None:
        self._timer, lines, place = None, self._input.lines, 0
        if self._began is None or self.leaving or len(lines) > MAX_WAITING_LINES:
            return
        for line in list(lines):
            verb = self._dispatcher.verb_meant(self.entity, line or "")
            if verb is stop and self.interrupt(stopped_by_hand()):
                del lines[place]
                self.forgot([line])
                self._forget(place)
                return
            has_room = len(self._beside) < MAX_BESIDE and not self._backlog.over
            if line and verb and verb.anytime and place >= self._pasted and has_room:
                del lines[place]
                self._beside.start(self._run_beside(line))
                continue
            place += 1
            if verb and place > self._pasted and not self._warned:
                self._warned = True
                self.show_progress("That waits for the command before it, which stop would end.")

    def _interrupted(self) -> None:
        self.interrupt(stopped_by_hand())
        if self.attended:  # A program counts on one reply for each line.
            self._forget(len(self._input.lines))

    def _forget(self, count: int) -> None:
        lines = [self._input.lines.popleft() for _ in range(count)]
        self._pasted = max(0, self._pasted - count)
        if count:
            self.forgot(lines)
            self.show_note(f"Waiting lines that were not run: {count}.")

    def _caught_up(self, missed: Event | None) -> None:
        if missed:
            self.deliver(missed)
