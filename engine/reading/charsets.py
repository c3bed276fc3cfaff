"""A document's bytes to text, in whatever charset it declares, or none."""

import codecs
import re

from engine.text import bom_encoding, saved_encoding

_HEADER = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
_DECLARED = re.compile(
    rb"""<!--.*?-->|<(?:meta\b[^<>]{0,300}?charset|\?xml[^<>]{0,99}?encoding)\s*=["'\s]*([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_FOREIGN_STRETCH = re.compile(rb"[^<>\x80-\xff]{0,200}[\x80-\xff][^<>]{0,2000}")
# Python's name for a label, to the superset that pages so labelled really use.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_LABELS = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}
_NOT_CHARSETS = ("utf-7", "idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")
_LIKELY = (
    "cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 iso8859_2 koi8_r "
    "gb18030 big5 cp932 euc_jp cp949"
)
_KANA, _HANGUL = re.compile("[\u3041-\u30ff]"), re.compile("[\uac00-\ud7a3]")
# The detector needs more text than a short page has to tell these apart.
_SCRIPTS = (("cp932", _KANA, 0.2), ("euc_jp", _KANA, 0.2), ("euc_kr", _HANGUL, 0.9))
_WESTERN_MARKS = frozenset("‘’‚“”„«»–—…•·°€£©®™§¿¡ºª×½\xa0\xad")
_WESTERN_ALPHABETS = ("àâçéèêëîïôùûüœ", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åäöæøé")


def decode(body: bytes, content_type: str, *, markup: bool = True) -> str:
    """By the BOM, the header or, in markup, a meta tag; else as UTF-8; else by detection."""
    if name := bom_encoding(body):
        return body.decode(name, errors="replace")
    header = [_codec(label) for label in _HEADER.findall(content_type)[:1]]
    if (wide := saved_encoding(body[:2])).startswith("utf-16"):
        return body.decode(wide, errors="replace")
    labels = filter(None, _DECLARED.findall(body[:16384]) if markup else [])
    # A tag that could be read as ASCII is wrong if it says UTF-16.
    meta = [name for label in labels if "utf-16" not in (name := _codec(label.decode()))][:1]
    # Valid UTF-8 is hardly ever an accident; a stale tag or a server's Latin-1 default often is.
    trusted = [name for name in header if name != "cp1252"]
    order = [*header, *meta] if body.isascii() else [*trusted, "utf-8", *header, *meta]
    for name in filter(None, [*order, "iso2022_jp" if b"\x1b$B" in body else "utf-8"]):
        text = _decoded(body, name)
        strays = text.count("\ufffd") - body.count("\ufffd".encode())
        if strays <= 0 or strays * 4 < len(text) - len(text.encode("ascii", errors="ignore")):
            return text
    return _decoded(body, _detect(body))


def _codec(label: str) -> str:
    label = label.lower().removeprefix("x-")
    try:
        name = codecs.lookup(_LABELS.get(label, label)).name
        b"    ".decode(name, errors="replace")  # Refuses codecs such as base64.
    except (LookupError, ValueError):
        return ""
    name = {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(name, name)
    return "" if name in _NOT_CHARSETS else _SUPERSETS.get(name, name)


def _decoded(body: bytes, name: str) -> str:
    """Drops a last character that a cap has cut in two."""
    return str(codecs.getincrementaldecoder(name)("replace").decode(body))


def _detect(body: bytes) -> str:
    from charset_normalizer import from_bytes

    start = max(0, next((n for n, byte in enumerate(body) if byte > 127), 0) - 200)
    sample = b" ".join(_FOREIGN_STRETCH.findall(body[start : start + 65536]))
    if _western(sample.decode("cp1252", errors="replace")):
        return "cp1252"
    for name, script, share in _SCRIPTS:
        foreign = [char for char in _decoded(sample, name) if char > "\x7f"]
        if "\ufffd" not in foreign and len(script.findall("".join(foreign))) > share * len(foreign):
            return name
    best = from_bytes(sample, cp_isolation=_LIKELY.split(), preemptive_behaviour=False).best()
    return best.encoding if best else "cp1252"


def _western(text: str) -> bool:
    """Whether it fits one Western alphabet. The detector often takes these for Central European."""
    accented = [char for char in text.lower() if char > "\x7f" and char not in _WESTERN_MARKS]
    fitting = max(sum(char in alphabet for char in accented) for alphabet in _WESTERN_ALPHABETS)
    return len(accented) < 0.3 * len(text) and fitting >= 0.9 * len(accented)
