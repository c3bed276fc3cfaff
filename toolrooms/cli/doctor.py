"""`toolrooms doctor`: which outside services work from this machine."""

from functools import partial
from typing import Annotated

import typer

from toolrooms.cli.flags import new_app
from toolrooms.cli.reporting import with_tools
from toolrooms.engine.doctor import examine
from toolrooms.engine.text import clean

app = new_app()


@app.command()
def doctor(
    paid: Annotated[bool, typer.Option("--paid", help="Ask paid services too, once each.")] = False,
    wait: Annotated[int, typer.Option(min=0, max=3600, help="Seconds to wait out a fault.")] = 10,
) -> None:
    """Ask each configured free service a question whose answer is known. Exit 1 on a fault."""
    checks = with_tools(partial(examine, paid=paid, wait=wait))
    for check in checks:
        state = "FAULT" if check.state == "degraded" else check.state
        print(clean(f"{check.name:18}{state:7}{check.detail.rstrip('.')}. {check.fix}".rstrip()))
    states = [check.state for check in checks]
    faults = states.count("degraded")
    print(f"Working: {states.count('ok')}. Faults: {faults}. Not asked: {states.count('off')}.")
    raise typer.Exit(1 if faults else 0)
