"""Which names a macro or a mounted tool may not take."""

from collections.abc import Collection

from engine.failures import Usage
from world.commands import BUILT_IN
from world.dispatch.resolver import DIRECTIONS, SHORT
from world.spec import WorldSpec
from world.verb import VERB_NAME


def built_in(world: WorldSpec, everywhere: Collection[str] = ()) -> set[str]:
    """The first words that already mean something in every room."""
    verbs = [*(verb.name for verb in BUILT_IN), *everywhere, "build", "connect", "macro"]
    verbs += [name for kit in world.everywhere for name in (kit.use, *kit.verbs.values())]
    return {name.partition(" ")[0] for name in verbs} | {*SHORT, *DIRECTIONS, *DIRECTIONS.values()}


def check_name(name: str, reserved: Collection[str]) -> None:
    if name in reserved:
        raise Usage(f"A macro cannot be called {name}, which is a built-in verb.")
    if " " in name or not VERB_NAME.fullmatch(name):
        raise Usage("A macro's name is one word of up to 40 letters, digits, _ and -.")
