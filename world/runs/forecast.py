"""`forecast`, with which a visitor gives its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, Field

from toolrooms.engine.failures import Usage
from toolrooms.world.call import Call
from toolrooms.world.verb import Args, Positional, Text, verb
from toolrooms.world.view import Line, Result

_PER_CENT = re.compile(r"%|per ?cent\b", re.IGNORECASE)


class Forecast(Result):
    probability: float
    reason: str

    def lines(self) -> Sequence[Line]:
        return [Line(f"Your forecast is {self.probability:.12g}. A later one would replace it.")]


@dataclass(slots=True)
class Forecasts:
    last: Forecast | None = None


def _probability(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("give a number from 0 to 1, or a percentage such as 35%")
    if isinstance(given, str) and (given := given.strip().rstrip(".,:;")).endswith("%"):
        try:
            return float(Decimal(given[:-1]) / 100)
        except ArithmeticError:
            raise ValueError("write a percentage as in 35%") from None
    return given


class ForecastArgs(Args):
    probability: Annotated[
        float,
        Positional(rest=False),
        Field(ge=0, le=1, description="That the answer is yes, from 0 to 1."),
        BeforeValidator(_probability),
    ]
    reason: Text = Field("", description="Why, in a few sentences.")


@verb("forecast", changes=True, safe=True)
async def forecast(call: Call, args: ForecastArgs, forecasts: Forecasts) -> Forecast:
    """Give your probability that the question resolves yes. The last one counts."""
    if _PER_CENT.match(args.reason):  # Or `forecast 1 %` would be certainty.
        raise Usage("Write a percentage with no blank, as in 35%.")
    forecasts.last = Forecast(probability=args.probability, reason=args.reason)
    return forecasts.last
