"""Settings of resident agents."""

from typing import Literal

from pydantic import Field


class AgentSettings:
    """Resident agents"""

    agent_steps: int = Field(6, ge=1, le=50, description="Steps in a turn, the answer included.")
    agent_seconds: float = Field(180, gt=0, description="Time allowed for one turn.")
    agent_tools: Literal["auto", "native", "json"] = Field(
        "auto", description="`native` tool calls, a `json` schema in their place, or find out."
    )
    agent_locked_answers: Literal["prose", "quotes"] = Field(
        "quotes", description="Under a time lock: only the sources' words, or the model's `prose`."
    )
