"""What is asked of the pipeline."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from toolrooms.engine.bounds import Instant
from toolrooms.engine.research.publishers import Publisher
from toolrooms.engine.text import OneLine

MAX_QUESTION_CHARS = 2000


class Brief(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    question: Annotated[OneLine, Field(pattern=r"\S", max_length=MAX_QUESTION_CHARS)]
    before: Instant | None = None
    retriever: str = ""
    """A spec. By default `asof` under a cutoff, else the setting."""
    queries: list[Annotated[OneLine, Field(min_length=1, max_length=MAX_QUESTION_CHARS)]] = Field(
        [], max_length=12
    )
    """Used in place of a plan."""
    read_first: list[str] = Field([], max_length=10)
    exclude: list[str] = Field([], max_length=50)
    require_date_strict: bool = False
    rounds: int | None = Field(None, ge=0, le=3)
    """Follow-up rounds; by default the setting."""
    authority: bool = False
    publishers: list[Publisher] = Field([], max_length=10)
    """Naming one turns authority mode on."""
