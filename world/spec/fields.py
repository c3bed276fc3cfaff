"""The base model and the field types that the parts of a world file share."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from toolrooms.engine.text import Clean, OneLine

APPROVE_HELP = "Who must agree to an agent's call; `none` lets residents run a destructive one."
_ID = r"^\w[\w-]*$"  # With its length in the pattern, each use would take 2 ms to compile.


def checked_id(name: str) -> str:
    if not re.fullmatch(_ID, name := name.strip().lower()) or len(name) > 40:
        raise ValueError("a name is up to 40 letters, digits, - and _, with no spaces")
    return name


_FOLDED = StringConstraints(to_lower=True, strip_whitespace=True)
Id = Annotated[str, _FOLDED, Field(pattern=_ID, max_length=40)]
VerbName = Annotated[str, _FOLDED]
Title = Annotated[OneLine, Field(min_length=1, max_length=100)]
Prose = Annotated[Clean, Field(max_length=4000)]


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


def short_for(key: str, spec: type[Spec]) -> BeforeValidator:
    """Lets a bare string stand for a mapping with that one key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=str | spec,
    )


ONE_OR_MORE = BeforeValidator(
    lambda value: [value] if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)


NAME_LIST = BeforeValidator(
    lambda value: value.replace(",", " ").split() if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)


def only_in_a_file(value: Any) -> Any:
    """The loader replaces such a key with what the file holds, so none may be left here."""
    if value:
        raise ValueError("only a world file can name another file")
    return value


Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
AnyCaseMethod = Annotated[Method, BeforeValidator(lambda name: str(name).upper())]
