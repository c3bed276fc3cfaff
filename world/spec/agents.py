"""An entry of `agents`: a resident, and what wakes it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from toolrooms.engine.intervals import interval
from toolrooms.world.spec.fields import NAME_LIST, ONE_OR_MORE, Id, Prose, Spec, VerbName

MAX_STEPS = 100


class WakeSpec(Spec):
    """A task that a resident is given by a timer, or by each new entry on a board."""

    every: Annotated[str, interval("1m")] | None = Field(None, description="As in 10m, 6h or 1d.")
    board: Id | None = Field(None, description="A board's name, or the id of a room with its own.")
    do: Annotated[Prose, Field(min_length=1)]

    @model_validator(mode="after")
    def _one_cause(self) -> Self:
        if (self.every is None) == (self.board is None):
            raise ValueError("a wake has either `every` or `board`")
        return self


class AgentSpec(Spec):
    name: Annotated[str, StringConstraints(strip_whitespace=True)]
    persona: Prose = ""
    model: str | None = None
    budget: float | None = Field(None, ge=0, description="Dollars for one task.")
    tools: Annotated[list[VerbName], ONE_OR_MORE] | None = Field(
        None, description="The only verbs that it is offered; by default, its room's."
    )
    rooms: Annotated[list[Id], Field(max_length=50), NAME_LIST] = Field(
        [], description="Where it may walk. At the top of the file, the first is its home."
    )
    steps: int | None = Field(None, ge=1, le=MAX_STEPS, description="Model replies in one task.")
    delegates: Annotated[list[str], Field(max_length=50), NAME_LIST] = Field(
        [], description="The residents to whom it may hand work."
    )
    wakes: Annotated[list[WakeSpec], Field(max_length=20)] = []


def _agents_by_name(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("name"), str):
        return [value]
    return [
        {"name": name, **(agent if isinstance(agent, dict) else {"persona": agent})}
        for name, agent in value.items()
    ]


Agents = Annotated[
    list[AgentSpec],
    BeforeValidator(_agents_by_name, json_schema_input_type=list[AgentSpec] | dict[str, Any]),
]
