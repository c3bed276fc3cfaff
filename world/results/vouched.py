"""The connectors that the operator says keep to a time bound, as entries of `sources`."""

from world.call import Call
from world.results.sources import NO_BOUND_RULE, Source, Sources
from world.spec import Dating, WorldSpec
from world.verb import Args, verb


def vouched_sources(world: WorldSpec) -> list[Source]:
    found = []
    for name, spec in world.connectors.items():
        parts: dict[str, Dating] = {name: spec} if spec.vouched else {}
        parts |= {f"{name} {tool}": dating for tool, dating in spec.tools.items()}
        for shown, dating in parts.items():
            rule = NO_BOUND_RULE
            if dating.dated:
                rule = f"the operator vouches for it: the bound is sent as {dating.dated.param}"
            elif dating.timeless:
                rule = "the operator vouches for it: its answers do not depend on the date"
            found.append(
                Source(
                    name=shown,
                    category="connector",
                    health="see connect list",
                    date_strict=dating.vouched,
                    bound_rule=rule,
                )
            )
    return found


@verb("sources", yields=True, safe=True)
async def sources(call: Call, args: Args) -> Sources:
    """List the connectors that work under a time lock, and how each keeps to it."""
    return Sources(sources=vouched_sources(call.world.layout.spec))
