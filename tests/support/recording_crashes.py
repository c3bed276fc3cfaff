"""Rounds of `kill -9` while answers are being recorded. Every answer that was used must replay."""

import asyncio
import multiprocessing
import random
from contextlib import closing, suppress
from itertools import count

from toolrooms.engine.storage.append_log import AppendLog
from toolrooms.engine.upstream.recording import FORMAT, Recorder, Recording

ASKERS = 4


def _answer(question):
    return question * random.Random(question).choice([1, 100, 10_000])


def _record(path, name, pipe):
    async def ask_forever(recorder, asker):
        for n in count():
            question = f"{name}-{asker}-{n}"
            await recorder.answer(
                "s", question, str, lambda q=question: asyncio.sleep(0, _answer(q))
            )
            pipe.send(question)

    async def run():
        recorder = Recorder(AppendLog(path, FORMAT))
        await asyncio.gather(*(ask_forever(recorder, asker) for asker in range(ASKERS)))

    asyncio.run(run())


def _used_before_kill(path, name, after):
    forks = multiprocessing.get_context("forkserver")
    ours, theirs = forks.Pipe()
    process = forks.Process(target=_record, args=(path, name, theirs))
    process.start()
    theirs.close()
    try:
        used = [ours.recv() for _ in range(after)]
    finally:
        process.kill()
        process.join()
    with ours, suppress(EOFError):
        while True:
            used.append(ours.recv())
    return used


async def crash_recording(folder, rounds, seed=0):
    """The number of answers that were used. Each round goes on with the last one's file."""
    path, chance, used = folder / "recording.jsonl", random.Random(seed), []
    for number in range(rounds):
        used += await asyncio.to_thread(_used_before_kill, path, number, chance.randint(1, 30))
    with closing(AppendLog(folder / "replay.jsonl", FORMAT)) as log:
        replay = Recorder(log, replayed=Recording(path))
        for question in used:
            assert await replay.answer("s", question, str, None) == _answer(question)
    return len(used)
