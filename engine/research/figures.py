"""The figures in a text, as values that can be compared across ways of writing them."""

import re
from decimal import Decimal
from typing import NamedTuple

_FIGURE = re.compile(
    r"(?:(?<![\w%)-])(?P<minus>[-−–]|minus\s|negative\s))?"
    r"(?:(?P<currency>[$€£¥])\s?(?P<inner_minus>[-−–])?)?"
    r"(?P<digits>\d{1,30}(?:[.,]\d{1,30}|[\u00a0\u202f\u2009'’]\d{3}(?!\d)){0,12}|(?<![\w.])\.\d{1,30})"
    r"(?:\s?(?P<unit>%|(?:percentage points?|per ?cent|pct|thousand|[mb]illion|trillion|bn)\b))?",
    re.IGNORECASE,
)
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{2,3})*%s\d{3}"
# The two conventions, by their decimal mark.
_FORMS = {
    ".": re.compile(rf"(?:{_GROUPED % (',', ',')}|\d*)(?:\.\d+)?"),
    ",": re.compile(rf"(?:{_GROUPED % (r'[.]', r'[.]')}|\d+)(?:,\d+)?"),
}


class Figure(NamedTuple):
    written: str
    value: Decimal
    unit: str
    """`%`, `points` or nothing."""
    currency: str

    def equals(self, other: "Figure") -> bool:
        if self.written == other.written:
            return True
        same_money = self.currency == other.currency or not (self.currency and other.currency)
        return (self.value, self.unit) == (other.value, other.unit) and same_money


def figures(text: str) -> list[Figure]:
    """The figures in a text. An ambiguous 1,234 follows the text's other numbers."""
    found = [(match, re.sub(r"[^\d.,]", "", match["digits"])) for match in _FIGURE.finditer(text)]
    readings = [[mark for mark, form in _FORMS.items() if form.fullmatch(d)] for _, d in found]
    usual = "," if readings.count([","]) > readings.count(["."]) else "."
    result = []
    for (match, digits), marks in zip(found, readings, strict=True):
        if not marks:  # A list or a version, such as 1,2,3 or 3.11.7.
            result += [Figure(part, Decimal(part), "", "") for part in re.findall(r"\d+", digits)]
            continue
        mark = usual if usual in marks else marks[0]
        value = Decimal(digits.replace("," if mark == "." else ".", "").replace(",", "."))
        word = (match["unit"] or "").lower()
        unit = "" if not word or word in _SCALES else "points" if "point" in word else "%"
        value = value.scaleb(_SCALES.get(word, 0))
        negative = match["minus"] or match["inner_minus"]
        result.append(
            Figure(match[0], -value if negative else value, unit, match["currency"] or "")
        )
    return result
