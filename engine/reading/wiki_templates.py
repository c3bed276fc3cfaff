"""What a wiki template shows, judged from its name and its own arguments alone.

Arguments are shown unless the template is known to be noise. What only Wikipedia could work out,
such as an age, is named in square brackets.
"""

import calendar
import re
from collections.abc import Callable
from typing import NamedTuple

from toolrooms.engine.reading.markdown import subscript, superscript

_NOISE = re.compile(
    # Citations.
    r"cite\b.*|citation.*|sfn.*|harv.*|r|rp|ref|ref label|note label|reflist|ref(begin|end)"
    r"|notelist.*|webarchive|(subscription|registration)( required)?|(open|closed) access"
    # Navigation.
    r"|main( .*)?|see also.*|further.*|details|for|for multi|about.*|redirect.*|distinguish.*"
    r"|other ?(uses|people|places|ships).*|hatnote.*|.*navbox.*|.*sidebar.*|portal.*|commons.*"
    r"|sister project.*|wik(t|i(quote|source|news|books|voyage|atlas|species|data|versity)).*"
    r"|authority control|taxonbar|.*\btoc\b.*|anchors?|.*-inline|dmoz|curlie|(short )?description"
    # Maintenance.
    r"|use .*|engvar.*|pp(-.*)?|.*stub|.* needed|cn|fact|clarify|when|who|which|where|why|by whom"
    r"|according to whom|dubious|disputed.*|vague|update( .*)?|failed verification|dead ?link"
    r"|cbignore|better source.*|unreliable source.*|verify .*|more .*|refimprove.*|unreferenced.*"
    r"|cleanup.*|multiple issues|expand .*|empty section|pov.*|original research.*|merge.*|split.*"
    r"|(good|featured) (article|list)|italic title|lowercase.*|defaultsort|displaytitle|bots|nobots"
    # Layout, pictures and hidden sort keys.
    r"|0|-|clear.*|clr|col(-.*| .*)?|.* (start|mid)|col(begin|end)|.*/meta/.*|(party )?colou?r ?box"
    r"|party colou?r.*|.* style|float.*|image label.*|location map.*|.* image map|listen|hs|ntsh"
    r"|dtsh|hidden sort key|shy|zwsp|wbr|(.* )?end|sticky header|static row numbers|table alignment"
)
_SETTING = re.compile(
    r"(.*[_ -])?(align|image|img|logo|alt|upright|link|url|refs?"
    r"|padding|border|float|wrap|sortable)\d*"
    r"|(body|title|label|data|row|header|above|below|list|bg)(style|class|colou?r)\d*"
    r"|(image|logo|flag|map|font|symbol|signature|coa)[_ -]?(size|width)\d*|pushpin.*|pattern_.*"
    r"|df|mf|lc|lk|abbr|nolink|embed|child|subbox|collapsed?|expand|bullets|italics?|sort(key)?"
    r"|label\d+|state|alt_.*|(leftarm|rightarm|body|shorts|socks)\d"
)
_CSS = re.compile(r"(?:[a-z-]+: ?[^;:]+; ?)+(?:[a-z-]+: ?\S+)?|[a-z]+-[a-z-]+:\S+|#[\da-fA-F]{6}")
_FILE = re.compile(r"[^\n]*\.(?:jpe?g|png|svg|gif|tiff?|webp|og[gva]|webm)|\d*x?\d+ ?px", re.I)
_NUMBER = re.compile(r"[-−+]?[\d.,]*\d(?:e[-+]?\d+|[-+/\d]*)")
_RANGES = {"-": "–", "–": "–", "x": " × ", "×": " × ", "*": " × ", "+/-": " ± ", ",": ", "}
_JOINING = re.compile(r"(?:to|and|or|by|to about|\+|±|, and|, or)(?:\(-\))?")
_UNITS = {
    "C": "°C",
    "F": "°F",
    "C-change": "°C",
    "F-change": "°F",
    "sqmi": "sq mi",
    "sqft": "sq ft",
}
_SCALES = {"e3": "thousand ", "e6": "million ", "e9": "billion ", "e12": "trillion "}
_CURRENCIES = {"us$": "US$", "usd": "US$", "gbp": "£", "£": "£", "eur": "€", "euro": "€", "€": "€"}
_SIGNS = {
    "–": "ndash|en dash|endash|--",
    "—": "mdash|mdashb|em dash|emdash",
    " – ": "snd|spnd|sndash|spaced ndash|spaced en dash|dash|nbndash",
    " ": "nbsp|sp|space|spaces|thinsp|hsp|nb5|pad|em|en",
    " · ": "·|dot|middot|•|bull|·w",
    "\n": "br|break|pb|paragraph break",
    "-": "nbhyph|hyphen",
    "−": "minus",
    "×": "times",
    "|": "!|pipe",
    "=": "=",
    "’": "'|`",
    "’s": "'s",
    "[": "!(",
    "]": ")!",
    "[[": "!((",
    "]]": "))!",
    "†": "dagger|†|kia",
    "‡": "double dagger|double-dagger",
    "▲": "increase|up|gain|increasenegative|increasepositive|profit",
    "▼": "decrease|down|loss|decreasepositive|decreasenegative",
    "(steady)": "steady|nochange",
    "Yes": "y|ya|aye|tick|check mark",
    "No": "n|na|nay|cross|x mark",
}
_SIGN_OF = {name: sign for sign, names in _SIGNS.items() for name in names.split("|")}


class WikiTemplate(NamedTuple):
    title: str
    """Its name as written."""
    values: list[str]
    named: dict[str, str]

    @property
    def name(self) -> str:
        return self.title.lower()

    def at(self, index: int) -> str:
        return self.values[index] if index < len(self.values) else ""


def is_noise(name: str) -> bool:
    return bool(_NOISE.fullmatch(name))


def is_country(template: WikiTemplate) -> bool:
    return bool(re.fullmatch("[A-Z]{3}", template.title)) and template.title != "KIA"


def known(template: WikiTemplate) -> str | None:
    """The text of a template of a common family; None for any other."""
    if template.name in _SIGN_OF and not is_country(template):
        sign = _SIGN_OF[template.name]
        return sign + template.at(0) if sign in "▲▼" else sign
    return next(
        (show(template) for names, show in _FAMILIES if names.fullmatch(template.name)), None
    )


def facts(template: WikiTemplate) -> tuple[list[str], list[str]]:
    """Its values, and its named arguments as `name: value`, without pictures and settings."""
    named = {key: value for key, value in template.named.items() if _says(value)}
    pairs = []
    for key, value in named.items():
        label = named.get(key.replace("data", "label")) if re.fullmatch(r"data\d+", key) else None
        if not _SETTING.fullmatch(key.lower()):
            pairs.append(f"{(label or key.replace('_', ' ')).rstrip(':')}: {value}")
    return list(filter(_says, template.values)), pairs


def _says(value: str) -> bool:
    return bool(value) and not (_FILE.fullmatch(value) or _CSS.fullmatch(value))


def _convert(template: WikiTemplate) -> str:
    """The measure as written, without its conversion: 6 ft 4 in, 20 by 30 m."""
    rest, text = list(template.values), ""
    while len(rest) > 1 and (not text or _NUMBER.fullmatch(rest[0])) and rest[1]:
        number, word, *rest = rest
        text += re.sub(r"(?<=\d)[+-](?=\d+/)", " ", number)
        if word in _RANGES or _JOINING.fullmatch(word):
            text += _RANGES.get(word) or f" {word.removesuffix('(-)')} "
            continue
        unit = re.sub(r"^e\d+", lambda scale: _SCALES.get(scale[0], scale[0]), word)
        unit = re.sub(r"(?<=[a-z])[23]\b", lambda power: superscript(power[0]), unit)
        text += f" {_UNITS.get(unit, unit)} "
    return text.strip() or template.at(0)


def _value(template: WikiTemplate) -> str:
    number, error, lower = map(template.at, range(3))
    named = template.named
    if error:
        number += f" {error}/{lower}" if lower else error if error[0] == "(" else f" ± {error}"
    if power := named.get("e"):
        number += f"×10{superscript(power)}"
    unit = "/".join(filter(None, map(named.get, ("u", "ul", "up", "upl"))))
    return f"{named.get('p', '')}{number}{named.get('s', '')} {unit}".strip()


def _fraction(template: WikiTemplate) -> str:
    *whole, above, below = template.values if template.values[1:] else ("1", template.at(0))
    return f"{whole[0]} {above}/{below}" if whole else f" {above}/{below}"


def _day(values: list[str]) -> str:
    year, month, day, hour, minute = [*values, "", "", "", "", ""][:5]
    if not year.isdecimal():
        return year
    if month.isdecimal() and 1 <= int(month[:3]) <= 12:
        month = calendar.month_name[int(month)]
    time = f", {hour}:{minute}" if hour.isdecimal() and minute.isdecimal() else ""
    return " ".join(filter(None, [day.lstrip("0"), month, year])) + time


def _date(template: WikiTemplate) -> str:
    values = template.values or [template.named.get(key, "") for key in ("year", "month", "day")]
    if re.match("death.* and age|dda", template.name):  # The date of birth follows.
        size = 1 if "year" in template.name or not template.at(0).isdecimal() else 3
        born = _day(values[size : 2 * size])
        return _day(values[:size]) + (f" (born {born})" if born else "")
    if template.name == "film date":
        days = (f"{_day(values[n : n + 3])} {template.at(n + 3)}" for n in range(0, len(values), 4))
        return "; ".join(map(str.strip, days))
    return _day(values)


def _as_of(template: WikiTemplate) -> str:
    words = "Since" if "since" in template.named else "As of"
    words = "" if "bare" in template.named else words.lower() if "lc" in template.named else words
    said = " ".join(filter(None, [words, template.named.get("pre"), _day(template.values)]))
    return template.named.get("alt") or said + template.named.get("post", "")


def _coordinates(template: WikiTemplate) -> str:
    if template.named.get("display") in ("title", "t"):
        return ""
    text, marks = "", iter("°′″")
    for value in template.values:
        if value in ("N", "S", "E", "W"):
            text, marks = f"{text}{value} ", iter("°′″")
        elif _NUMBER.fullmatch(value):
            text += value + next(marks, "")
    return text.strip() if text.endswith(" ") else ", ".join(template.values[:2])


def _money(template: WikiTemplate) -> str:
    return _CURRENCIES.get(template.name, f"{template.title.upper()} ") + template.at(0)


def _list(template: WikiTemplate) -> str:
    items = [template.named.get("title", ""), *template.values, template.named.get("content", "")]
    return "\n".join(filter(None, items))


def _quotation(template: WikiTemplate) -> str:
    named = template.named
    text = named.get("text") or named.get("quote")
    by = [*template.values[0 if text else 1 :], *map(named.get, ("author", "sign", "source"))]
    credit = ", ".join(filter(None, by))
    return f"\n\n{text or template.at(0)}{f' — {credit}' if credit else ''}\n\n"


def _last(template: WikiTemplate) -> str:
    said = next(filter(None, reversed(template.values)), "")
    return template.named.get("text") or said


def _glossed(template: WikiTemplate) -> str:
    first, *rest = list(filter(None, template.values)) or [""]
    return f"{first} ({', '.join(rest)})" if rest else first


def _computed(template: WikiTemplate) -> str:
    return f"[{' '.join([template.title + ':', *filter(None, template.values)])}]"


def _ship(template: WikiTemplate) -> str:
    return f"{template.title.upper()} {template.at(0)}"


_SHOWN: dict[str, Callable[[WikiTemplate], str]] = {
    r"convert|cvt": _convert,
    r"val": _value,
    r"s?frac|fraction": _fraction,
    r"e|x10\^": lambda t: f"×10{superscript(t.at(0))}",
    r"10\^": lambda t: f"10{superscript(t.at(0))}",
    r"sup": lambda t: superscript(t.at(0)),
    r"sub": lambda t: subscript(t.at(0)),
    r"chem": lambda t: "".join(subscript(v) if n % 2 else v for n, v in enumerate(t.values)),
    r"us\$|usd|gbp|£|euro?|€|[a-z]{1,3}\$|jpy|cny|inr|aud|cad|chf|nzd|sek|nok|dkk|zar": _money,
    r"(start|end|birth|death|film|release)[ -](date|year)( and age)?|bda|dda|dob|dts"
    r"|date table sorting": _date,
    r"as of|asof": _as_of,
    r"updated": lambda t: f"As of {t.at(0)}",
    r"circa|c\.": lambda t: f"c. {'–'.join(t.values)}",
    r"coord": _coordinates,
    r"age( .*)?|time ago|inflation|to usd|percent(age)?|pct|round|decimals|pop density"
    r"|#.*": _computed,
    r"(plain|flat|h|u|ub|unbulleted|bulleted|ordered|collapsible|indented plain) ?list|ubl"
    r"|br separated entries": _list,
    r"(block|c|pull )?quote( box)?|quotation": _quotation,
    r"div col": lambda t: t.named.get("content", ""),
    r"sortname": lambda t: f"{t.at(0)} {t.at(1)}",
    r"sort|lang|langx|transl|transliteration|script|resize|font ?colou?r|colou?r|legend.*|url"
    r"|columns-list|longitem": _last,
    r"lang-.*|ipa-.*|native name|nowrap|nobr|small|big|nobold|noitalic|math|mvar|abbr|tooltip|nts"
    r"|number table sorting|formatnum|format ?price|date|ill|interlanguage link.*": lambda t: (
        t.named.get("lt") or t.at(1 if t.name == "native name" else 0)
    ),
    r"sic": lambda t: "".join(t.values) + ("" if "hide" in t.named else " [sic]"),
    r"flag( ?icon| ?deco)": lambda t: f"({t.at(0)}) ",
    r"flag(u|country)?": lambda t: t.named.get("name") or t.at(0),
    r"nihongo|marriage": _glossed,
    r"hm[acn]?z?s|uss|usns|rms|ss|mv|sms": _ship,
    r"isbn|issn|oclc|doi|pmid": lambda t: f"{t.title.upper()} {t.at(0)}",
    r"yes|no|n/a|won|nom|nominated|pending|tba|tbd|dnf|unknown|partial|maybe": lambda t: (
        t.at(0) or t.title
    ),
}
_FAMILIES = [(re.compile(names), show) for names, show in _SHOWN.items()]
