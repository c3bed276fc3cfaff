"""Bytes to lines: any line ending, backspace, bad UTF-8, and a cap on length."""

import re

MAX_LINE_BYTES = 8192
TOO_LONG = f"That line is too long: the limit is {MAX_LINE_BYTES:,} bytes."
_SPECIAL = re.compile(rb"[\r\n\0\x08\x7f\x15]")
_ONE_LINE = re.compile(rb"([^\r\n\0\x08\x7f\x15]+)\r?\n")


class LineEditor:
    def __init__(self, limit: int = MAX_LINE_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._after_cr = False
        self._discarding = False

    def feed(self, data: bytes) -> list[str | None]:
        """The lines that these bytes finish. None stands for one that went over the limit."""
        whole = None if self._line or self._discarding else _ONE_LINE.fullmatch(data)
        if whole and whole.end(1) <= self._limit:  # Nearly every packet is exactly one line.
            self._after_cr = False
            return [whole[1].decode(errors="replace")]
        lines: list[str | None] = []
        start = 0
        for special in _SPECIAL.finditer(data):
            self._add(data[start : special.start()], lines)
            start, byte = special.end(), special[0]
            if byte == b"\0":
                continue
            if byte == b"\r" or (byte == b"\n" and not self._after_cr):
                if not self._discarding:
                    lines.append(self._line.decode(errors="replace"))
                self._line.clear()
                self._discarding = False
            elif byte == b"\x15":  # Ctrl-U
                self._line.clear()
            elif byte != b"\n":
                self._erase()
            self._after_cr = byte == b"\r"
        self._add(data[start:], lines)
        return lines

    def finish(self) -> list[str | None]:
        """A last line with no ending still counts."""
        return self.feed(b"\r") if self._line else []

    def _add(self, text: bytes, lines: list[str | None]) -> None:
        if not text:
            return
        self._after_cr = False
        if self._discarding:
            return
        if len(self._line) + len(text) > self._limit:
            self._line.clear()
            self._discarding = True
            lines.append(None)
        else:
            self._line += text

    def _erase(self) -> None:
        """Remove one character, however many bytes it has."""
        for size in (4, 3, 2):
            tail = self._line[-size:]
            text = tail.decode(errors="ignore")
            if len(text) == 1 and len(text.encode()) == size:
                del self._line[-size:]
                return
        del self._line[-1:]
