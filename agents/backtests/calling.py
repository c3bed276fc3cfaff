"""What the public functions for backtests have in common."""

import sys
from os import PathLike

FileName = str | PathLike[str]


def to_stderr(text: str) -> None:
    """Where a warning goes, unless the caller gives `warn`."""
    print(text, file=sys.stderr)
