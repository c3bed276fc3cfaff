"""What the corpus commands share: the name argument and a progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from toolrooms.cli.flags import warn
from toolrooms.engine.corpus.report import Reporter

Name = Annotated[str, typer.Argument(help="The corpus.")]


@contextmanager
def reporting(skip_bad: bool = False) -> Iterator[Reporter]:
    """A report that draws a progress bar where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield Reporter(skip_bad=skip_bad, warn=warn)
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

        yield Reporter(skip_bad=skip_bad, warn=warn, progress=progress)
