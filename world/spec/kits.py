"""A kit of verbs, as a room mounts it under `tools`."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from toolrooms.engine.search.registry import split_engines
from toolrooms.world.spec.fields import APPROVE_HELP, Spec, short_for
from toolrooms.world.state.entity import Approver, Role


class Mount(Spec):
    """A kit. Any further keys are the kit's own options."""

    model_config = ConfigDict(extra="allow")

    use: str
    verbs: dict[str, str] = Field(default_factory=dict)
    role: Role = Field("player", description="The least role that may use its verbs.")
    approve: Approver | None = Field(None, description=APPROVE_HELP)

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


def listed_engines(kits: Iterable[Mount]) -> tuple[str, ...]:
    """The `engines` option of the search kit, however often and by whichever name it is mounted."""
    given = (
        kit.options.get("engines") or ()
        for kit in kits
        if kit.use == "search" or kit.use.endswith(":search_tool_commands")
    )
    return tuple(dict.fromkeys(name for names in given for name in split_engines(names)))


Mounts = list[Annotated[Mount, short_for("use", Mount)]]
