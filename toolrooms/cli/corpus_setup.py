"""What the corpus commands share: the name argument and a progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from toolrooms.cli.flags import warn
from toolrooms.corpus import Corpus
from toolrooms.engine.settings import load_settings

Name = Annotated[str, typer.Argument(help="The corpus.")]


@contextmanager
def opened(name: str, data: Path | None = None) -> Iterator[Corpus]:
    """A corpus that draws a progress bar where standard error is a terminal."""
    settings = load_settings(data=data)
    if not sys.stderr.isatty():
        with Corpus(name, settings, warn=warn) as corpus:
            yield corpus
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True) as bar:
        stages: dict[str, TaskID] = {}

        def progress(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                for task in stages.values():
                    bar.update(task, visible=False)
                stages[stage] = bar.add_task(stage, total=total)
            bar.update(stages[stage], completed=done)

        with Corpus(name, settings, warn=warn, progress=progress) as corpus:
            yield corpus
