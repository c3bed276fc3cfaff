"""Every resident's tasks: the open ones, which are ready to run, and the log of finished ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, TypeVar

from toolrooms.agents.residents.task import AgentTask, Chain, LogEntry, TaskId
from toolrooms.engine.failures import Failure, TooLarge
from toolrooms.engine.storage.store import Key, Store, Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.world.state.records import fields_of, versioned

MAX_LOGGED = 200
_OPEN, _CHAIN = "resident-task", "resident-chain"
_LOG, _TRANSCRIPT = "resident-log", "resident-transcript"
_ONLY_WHILE_OPEN = {
    *("log", "shown", "turn", "text", "traceparent"),
    *("requesting", "calling", "child", "approvals"),
}

T = TypeVar("T")
Write = Callable[[Transaction], Any]


class Inbox:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.open: defaultdict[str, dict[int, AgentTask]] = defaultdict(dict)
        self.on_ready: Callable[[str], None] = lambda agent: None
        self._ready: defaultdict[str, set[int]] = defaultdict(set)
        self._served: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._turns = count(1)
        self._last: dict[str, int] = {}
        chains = (Chain(**fields_of(*pair)) for pair in store.items((_CHAIN,)))
        self.chains = {chain.first: chain for chain in chains}
        self._open_in: Counter[TaskId] = Counter()
        for pair in store.items((_OPEN,)):
            task = AgentTask(**fields_of(*pair))
            self._enter(task)
            self._ready[task.id.agent].add(task.number)

    def __iter__(self) -> Iterator[AgentTask]:
        return iter([task for tasks in self.open.values() for task in tasks.values()])

    def get(self, wanted: TaskId) -> AgentTask | None:
        """An open task, or a finished one with its log."""
        if found := self.open.get(wanted.agent, {}).get(wanted.number):
            return found
        with self._store.reading() as txn:
            head, log = (txn.get(_key(table, wanted)) for table in (_LOG, _TRANSCRIPT))
        if head is None:
            return None
        entries = fields_of(_key(_TRANSCRIPT, wanted), log)["entries"]
        task = _finished(_key(_LOG, wanted), head)
        task.log = [LogEntry(**entry) for entry in entries]
        return task

    def is_open(self, wanted: TaskId) -> bool:
        return wanted.number in self.open[wanted.agent]

    def history(self, agent: str) -> list[AgentTask]:
        """Newest first. The finished ones come without their logs."""
        finished = [_finished(*pair) for pair in self._store.items((_LOG, agent))]
        tasks = {task.number: task for task in finished} | self.open.get(agent, {})
        return [tasks[number] for number in sorted(tasks, reverse=True)]

    def admit(self, task: AgentTask, chain: Chain | None, cap: float) -> None:
        """Number a new task and count it as open. `store` must follow, with nothing awaited first.

        With no `chain`, it begins one that may spend `cap`.
        """
        self._number(task)
        chain = chain or Chain(first=task.id, cap=cap)
        chain.tasks += 1
        task.chain, self.chains[chain.first] = chain.first, chain
        self._enter(task)

    def refusing(self, task: AgentTask, words: str, refusal: Failure) -> Write:
        """Return a store write that logs a task which was refused."""
        self._number(task)
        task.state = "limit" if isinstance(refusal, TooLarge) else "failed"
        task.answer, task.error = refusal.message, refusal.code
        task.record(task.created, task.agent, "asked", task.cause, result=words)
        task.record(task.created, task.agent, "answered", task.state, result=task.answer)
        return _logging(task)

    def _number(self, task: AgentTask) -> None:
        agent = task.id.agent
        if agent not in self._last:
            with self._store.reading() as txn:
                keys = [*txn.keys((_OPEN, agent)), *txn.keys((_LOG, agent))]
            self._last[agent] = max((int(key[2]) for key in keys), default=0)
        task.number = self._last[agent] = self._last[agent] + 1

    def chain_of(self, task: AgentTask) -> Chain:
        return self.chains[task.chain or task.id]

    @shielded
    async def store(self, new: Sequence[AgentTask], also: Callable[[Transaction], T]) -> T:
        """Store admitted tasks in one transaction with the write `also`, then wake them."""
        writes = [self.saving(task) for task in new]

        def write(txn: Transaction) -> T:
            for one in writes:
                one(txn)
            return also(txn)

        try:
            result = await self._store.write(write)
        except Exception:
            for task in new:
                self._leave(task)
            raise
        for task in new:
            self.wake(task.id)
        return result

    def saving(self, task: AgentTask) -> Write:
        """Return a store write of a snapshot of the task, safe to run on the writer thread."""
        chain = self.chain_of(task)
        records = {
            _key(_OPEN, task.id): versioned(task.model_dump(mode="json")),
            _key(_CHAIN, chain.first): versioned(chain.model_dump(mode="json")),
        }

        def write(txn: Transaction) -> None:
            if not txn.get(_key(_LOG, task.id)):  # It may have been ended meanwhile.
                for key, record in records.items():
                    txn.put(key, record)

        return write

    async def save(self, task: AgentTask) -> None:
        await self._store.write(self.saving(task))

    def closing(self, task: AgentTask) -> Write:
        """Return a store write that moves the task to the log. Call `closed` once it is stored."""
        chain, logging = self.chain_of(task), _logging(task)
        shared = self._open_in[chain.first] > 1 and versioned(chain.model_dump(mode="json"))

        def write(txn: Transaction) -> None:
            txn.delete(_key(_OPEN, task.id))
            if shared:
                txn.put(_key(_CHAIN, chain.first), shared)
            else:
                txn.delete(_key(_CHAIN, chain.first))
            logging(txn)

        return write

    def closed(self, task: AgentTask) -> None:
        self._leave(task)
        for related in filter(None, (task.parent, task.child)):
            self.wake(related)

    def wake(self, wanted: TaskId) -> None:
        """Mark a task as ready to run, because what it waited for may have happened."""
        if self.is_open(wanted):
            self._ready[wanted.agent].add(wanted.number)
            self.on_ready(wanted.agent)

    def wake_all(self, agent: str) -> None:
        for number in list(self.open[agent]):
            self.wake(TaskId(agent, number))

    def take(self, agent: str) -> AgentTask | None:
        """The agent's next ready task: round-robin by asker, and each asker's oldest first."""
        ready, served = self._ready[agent], self._served[agent]
        tasks = (self.open[agent][number] for number in ready)
        task = min(tasks, key=lambda one: (served.get(one.asker, 0), one.number), default=None)
        if task:
            ready.remove(task.number)
            served[task.asker] = next(self._turns)
        else:
            served.clear()
        return task

    async def forget(self, account: str) -> None:
        """Delete the finished tasks that a removed account did or asked for."""

        def write(txn: Transaction) -> None:
            for key, head in list(txn.items((_LOG,))):
                if key[1] == account or _finished(key, head).standing.involves(account):
                    txn.delete(key)
                    txn.delete((_TRANSCRIPT, *key[1:]))

        await self._store.write(write)

    def _enter(self, task: AgentTask) -> None:
        self.open[task.id.agent][task.number] = task
        first = task.chain or task.id
        self._open_in[first] += 1
        # A chain's record is gone if its other tasks ended just as this one was stored.
        self.chains.setdefault(first, Chain(first=first, cap=0))

    def _leave(self, task: AgentTask) -> None:
        if self.open[task.id.agent].pop(task.number, None):
            self._ready[task.id.agent].discard(task.number)
            first = task.chain or task.id
            self._open_in[first] -= 1
            if not self._open_in[first]:
                del self._open_in[first], self.chains[first]


def _key(table: str, task: TaskId) -> Key:
    return (table, task.agent, f"{task.number:010d}")


def _logging(task: AgentTask) -> Write:
    head = versioned(task.model_dump(mode="json", exclude=_ONLY_WHILE_OPEN))
    log = versioned({"entries": [entry.model_dump(mode="json") for entry in task.log]})

    def write(txn: Transaction) -> None:
        for table, record in ((_LOG, head), (_TRANSCRIPT, log)):
            txn.put(_key(table, task.id), record)
            if task.number % 20 == 0:  # Trimming reads every key.
                txn.trim((table, task.id.agent), MAX_LOGGED)

    return write


def _finished(key: Key, head: dict[str, Any]) -> AgentTask:
    return AgentTask(**fields_of(key, head), text="")
