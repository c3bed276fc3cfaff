"""For `check`: connectors whose program is not installed."""

import shutil
from collections.abc import Iterator

from toolrooms.world.problems import Problem
from toolrooms.world.spec import WorldSpec


def missing_programs(world: WorldSpec) -> Iterator[Problem]:
    """Only warnings, since tests with canned replies run where the servers are not installed."""
    for name, spec in world.connectors.items():
        if not spec.command or "PATH" in spec.env:
            continue
        program = spec.command[0]
        from_path = program != "python" and "/" not in program and "$" not in program
        if from_path and not shutil.which(program):
            cause = f"Warning: {name} cannot start here, since {program} is not on the PATH."
            yield Problem(("connectors", name, "command"), cause, "Install it, or give its path.")
