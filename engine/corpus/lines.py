"""The lines of a file as people save it: any BOM or line ending, UTF-16, gzip, or a pipe."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.failures import SetupError
from engine.text import saved_encoding

MAX_LINE_CHARS = 16_000_000
MAX_PROBLEMS = 20
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_PACKED = {
    b"PK\3\4": "zip",
    b"BZh9": "bzip2",
    b"\xfd7zX": "xz",
    b"(\xb5/\xfd": "zstd",
    b"PAR1": "Parquet",
}


class Report:
    """Hears how reading goes. Problems are gathered, so that one run names many."""

    def __init__(
        self,
        *,
        skip_bad: bool = False,
        warn: Callable[[str], None] = lambda message: None,
        progress: Callable[[str, int, int | None], None] = lambda stage, done, total: None,
    ) -> None:
        self.warn, self.progress, self._skip_bad = warn, progress, skip_bad
        self.problems: list[str] = []

    def problem(self, place: str, message: str) -> None:
        if self._skip_bad:
            self.warn(f"Skipped {place}: {message}")
            return
        self.problems.append(f"{place}: {message}")
        if len(self.problems) >= MAX_PROBLEMS:
            raise SetupError("\n".join([*self.problems, f"Stopped after {MAX_PROBLEMS} problems."]))

    def check(self) -> None:
        if self.problems:
            raise SetupError("\n".join(self.problems))


def read_lines(path: Path, report: Report) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number. The path `-` is standard input."""
    number, guessed = 0, False
    try:
        with ExitStack() as opened:
            raw: Any = (
                sys.stdin.buffer if str(path) == "-" else opened.enter_context(path.open("rb"))
            )
            size = path.stat().st_size if path.is_file() else None
            text = opened.enter_context(_as_text(raw, path))
            while line := text.readline(MAX_LINE_CHARS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARS:
                    report.problem(f"{path}, line {number}", f"over {MAX_LINE_CHARS:,} characters")
                    while line and not line.endswith("\n"):
                        line = text.readline(2**20)
                    continue
                if not line.isascii() and _NOT_UTF8.search(line):
                    line = line.encode(errors="surrogateescape").decode("cp1252", errors="replace")
                    if not guessed:
                        report.warn(f"{path}, line {number}: not UTF-8, so read as Windows-1252.")
                    guessed = True
                if number % 64 == 1:
                    report.progress("Reading", raw.tell() if size else number, size)
                # Joined files have a BOM at each seam, and DOS tools end a file with Ctrl-Z.
                if line := line.strip().strip("\ufeff\x1a").strip():
                    yield number, line
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        place = f"{path} after line {number}" if number else path
        raise SetupError(
            f"Cannot read {place}: {getattr(error, 'strerror', '') or error}"
        ) from None


def _as_text(raw: Any, path: Path) -> io.TextIOWrapper:
    if raw.peek(2)[:2] == b"\x1f\x8b":
        raw = gzip.GzipFile(fileobj=raw)
    head = raw.peek(4)[:4]
    if head in _PACKED:
        raise SetupError(f"{path} is a {_PACKED[head]} file. Give plain or gzipped text.")
    if (encoding := saved_encoding(head)).startswith(("utf-16", "utf-32")):
        return io.TextIOWrapper(raw, encoding)
    return io.TextIOWrapper(raw, "utf-8-sig", errors="surrogateescape")
