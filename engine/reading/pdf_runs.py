"""What is drawn on a PDF page and where, from PDFium. Runs in a worker process."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import atan2, hypot, pi
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from toolrooms.engine.reading.markdown import superscript

SOFT_HYPHEN = "\x02"
_CELL_GAP = 0.9
"""In font sizes: more than this between two words, and they are not one phrase."""
_MARKER = re.compile(r"[•◦▪■●○·\uf000-\uf8ff]|\[\d+\]|[$£€]")
_BOLD = re.compile(rb"bold|black|heavy|-medi|cmbx", re.IGNORECASE)
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)


class Word(NamedTuple):
    text: str
    left: float
    right: float


@dataclass(slots=True, eq=False)
class TextRun:
    """Words that were drawn one after another along a line."""

    left: float
    right: float
    y: float
    """The position of its baseline, measured down the page."""
    size: float
    bold: bool = False
    words: list[Word] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()

    def level_with(self, other: "TextRun") -> bool:
        return abs(self.y - other.y) < 0.55 * max(self.size, other.size)

    def gap_to(self, other: "TextRun") -> float:
        """The horizontal gap between two runs. Negative if they overlap."""
        return max(other.left - self.right, self.left - other.right)


class Rule(NamedTuple):
    x: float
    top: float
    bottom: float


class _Piece(NamedTuple):
    """Characters with no space between them, and the index of the first."""

    start: int
    text: str
    box: list[float]
    space: str


def runs_of(page: Any) -> tuple[list[TextRun], int]:
    """The runs in the order of drawing, and the quarter turns that set most of them upright."""
    textpage = page.get_textpage()
    raw = textpage.raw
    pieces = [(piece, *_placing(raw, piece.start)) for piece in _pieces(raw)]
    tally = Counter(turn for _, turn, *_ in pieces)
    turns = max(tally, key=tally.__getitem__, default=0)
    runs: list[TextRun] = []
    for piece, turn, origin, size in pieces:
        left, _, right, _ = _turned(piece.box, turns)
        run = TextRun(left, right, _turned(origin, turns)[1], size, _is_bold(raw, piece.start))
        run.words.append(Word(piece.space + piece.text, left, right))
        if turn != turns and runs and piece.space != "\n":
            runs[-1].words += run.words  # Sideways text keeps PDFium's own lines.
        elif not (runs and _extend(runs[-1], run)):
            runs.append(run)
    for value in _filled_in(page, turns):
        runs.insert(_after_label(runs, value), value)
    return runs, turns


def upright_rules(page: Any, turns: int) -> list[Rule]:
    paths = page.get_objects([pdfium.FPDF_PAGEOBJ_PATH], max_depth=1)
    boxes = (_turned(path.get_bounds(), turns) for path in paths)
    return [Rule((a + b) / 2, top, end) for a, top, b, end in boxes if b - a < 3.5 < end - top]


def _pieces(raw: Any) -> Iterator[_Piece]:
    rect, space = pdfium.FS_RECTF(), ""
    start, text, box = 0, "", [0.0] * 4
    for index in range(pdfium.FPDFText_CountChars(raw)):
        char = chr(min(pdfium.FPDFText_GetUnicode(raw, index), 0x10FFFF))
        if char.isspace() or char == "\0":
            if text:
                yield _Piece(start, text, box, space)
            text, space = "", "\n" if char in "\r\n" else " "
            continue
        pdfium.FPDFText_GetLooseCharBox(raw, index, rect)
        left, bottom, right, top = rect.left, rect.bottom, rect.right, rect.top
        if text:
            across = max(left - box[2], box[0] - right, bottom - box[3], box[1] - top)
            shifted = left > box[0] and bottom - box[1] > 0.25 * (box[3] - box[1])
            if across > 0.5 * (top - bottom) or shifted or text[-1] == SOFT_HYPHEN:
                yield _Piece(start, text, box, space)
                text = space = ""
        if text:
            box = [min(box[0], left), min(box[1], bottom), max(box[2], right), max(box[3], top)]
        else:
            start, box = index, [left, bottom, right, top]
        text += SOFT_HYPHEN if char == "\ufffe" else char
    if text:
        yield _Piece(start, text, box, space)


def _placing(raw: Any, index: int) -> tuple[int, list[float], float]:
    """A character's direction in quarter turns, its origin as a box, and its size."""
    matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetMatrix(raw, index, matrix)
    pdfium.FPDFText_GetCharOrigin(raw, index, x, y)
    size = pdfium.FPDFText_GetFontSize(raw, index)
    turn = round(atan2(matrix.b, matrix.a) / (pi / 2)) + (2 if size < 0 else 0)
    return turn % 4, [x.value, y.value] * 2, max(abs(size) * hypot(matrix.c, matrix.d), 1.0)


def _is_bold(raw: Any, index: int) -> bool:
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(raw, index, name, len(name), None)
    return bool(_BOLD.search(name.value))


def _turned(box: Any, turns: int) -> tuple[float, float, float, float]:
    """From PDF's left, bottom, right and top to left, top, right and bottom as it is read."""
    left, bottom, right, top = box
    for _ in range(turns):
        left, bottom, right, top = bottom, -right, top, -left
    return left, -top, right, -bottom


def _extend(run: TextRun, more: TextRun) -> bool:
    """Add `more` to the run, if it goes on from it."""
    word, gap = more.words[0], run.gap_to(more) / max(run.size, more.size)
    marker = len(run.words) == 1 and more.left > run.left and _MARKER.fullmatch(run.text)
    if not run.level_with(more) or (gap > _CELL_GAP and not marker):
        return False
    if more.size < 0.9 * run.size and run.y - more.y > 0.2 * run.size:
        word = word._replace(text=superscript(word.text.strip(), run.text))
    elif word.text[0] == "\n":  # PDFium takes the end of raised text for the end of a line.
        word = word._replace(text=(" " if gap > 0.1 else "") + word.text[1:])
    elif gap > 0.5:
        word = word._replace(text=" " + word.text.lstrip())
    if more.size > run.size and len(run.text) < 4:  # It began with a note's mark.
        run.y, run.size = more.y, more.size
    run.words.append(word)
    run.left, run.right = min(run.left, more.left), max(run.right, more.right)
    run.bold = run.bold and more.bold
    return True


def _filled_in(page: Any, turns: int) -> Iterator[TextRun]:
    """The values of a form's fields, and what was typed onto the page."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation, rect = pdfium.FPDFPage_GetAnnot(page, index), pdfium.FS_RECTF()
        hidden = pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
        if not hidden and (value := " ".join(_value(page.pdf.formenv, annotation).split())):
            pdfium.FPDFAnnot_GetRect(annotation, rect)
            left, top, right, bottom = _turned(
                (rect.left, rect.bottom, rect.right, rect.top), turns
            )
            size = min(max(bottom - top, 1.0), 10.0)
            y = min((top + bottom + 0.7 * size) / 2, top + 1.6 * size)
            right = min(right, left + len(value) * size / 2)
            yield TextRun(left, right, y, size, words=[Word(value, left, right)])
        pdfium.FPDFPage_CloseAnnot(annotation)


def _value(form: Any, annotation: Any) -> str:
    kind = pdfium.FPDFAnnot_GetSubtype(annotation)
    if kind == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != pdfium.FPDF_ANNOT_WIDGET:
        return ""
    if not form:
        return _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"V")
    if pdfium.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
        return "[x]" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(get: Any, *args: Any) -> str:
    buffer = ctypes.create_string_buffer(get(*args, None, 0))
    get(*args, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", errors="replace")


def _after_label(runs: list[TextRun], value: TextRun) -> int:
    """Where a field's value belongs: beside what is level with it, or else after what is above."""
    level = [n for n, run in enumerate(runs) if abs(run.y - value.y) < 0.8 * value.size]
    above = [n for n, run in enumerate(runs) if run.y < value.y]
    if not (level or above):
        return 0
    label = min(level or above, key=lambda n: abs(value.y - runs[n].y) + value.gap_to(runs[n]))
    value.size = runs[label].size
    if level:
        value.y = runs[label].y
    return label if level and runs[label].left > value.left else label + 1
