"""How often something recurs, as people write it: 30m, 6h, 1d or 2w."""

import re

from pydantic import AfterValidator

_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_INTERVAL = r"(?i)([0-9]{1,6}(?:\.[0-9]{1,3})?) ?(m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"


def seconds_in(every: str) -> float:
    """Raises ValueError."""
    if found := re.fullmatch(_INTERVAL, every.strip()):
        return float(found[1]) * _UNITS[found[2][0].lower()]
    raise ValueError("write minutes, hours, days or weeks, as in 30m, 6h, 1d or 2w")


def interval(shortest: str) -> AfterValidator:
    def checked(every: str) -> str:
        if not seconds_in(shortest) <= seconds_in(every) <= seconds_in("52w"):
            raise ValueError(f"it must be from {shortest} to 52w")
        return every.strip()

    return AfterValidator(checked)
