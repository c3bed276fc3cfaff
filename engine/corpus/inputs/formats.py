"""Telling a file's format, and finding its reader."""

import re
from collections.abc import Generator
from importlib import import_module
from pathlib import PurePath

from toolrooms.engine.corpus.inputs import notes
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.reading import InputRecord, Piece, Reader, Reading, failing
from toolrooms.engine.corpus.inputs.streams import HEAD_BYTES, BadFile, BadLine, head_of
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import encoding_of

KINDS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "tables",
    ".tsv": "tables",
    ".parquet": "parquet",
    ".warc": "warc",
    ".wet": "warc",
    ".wacz": "wacz",
    ".xml": "wiki",
}
"""The module that reads each kind of file."""
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_ARCHIVES = {b"PK\3\4": "zip or Excel", b"7z\xbc\xaf": "7z", b"\xd0\xcf\x11\xe0": "Excel or Word"}
_WACZ_MEMBER = re.compile(rb"archive/|indexes/|pages/|datapackage")


def suffix_of(name: str) -> str:
    """Its suffix beneath any compression. Wikimedia's dumps end as in `.xml-p1p857.bz2`."""
    return PurePath(_COMPRESSED.sub("", name.lower())).suffix.partition("-p")[0]


def kind_of(piece: Piece) -> str:
    """A file's format, judged by its first bytes if possible and otherwise by its name."""
    head, suffix = head_of(Reading(piece, InputOptions())), suffix_of(piece.name)
    if head.startswith(b"PK\3\4") and (suffix == ".wacz" or _WACZ_MEMBER.match(head, 30)):
        return "wacz"
    if head[:4] in _ARCHIVES:
        raise SetupError(f"{piece.name} is a {_ARCHIVES[head[:4]]} file. Unpack or export it.")
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"WARC/"):
        return "warc"
    text = head.decode(encoding_of(head), errors="replace").lstrip("\ufeff \t\r\n")
    if re.match(r"(<\?xml[^>]*>\s*)?<mediawiki", text):
        return "wiki"
    if suffix == ".xml":
        raise SetupError(f"{piece.name} is XML, but not MediaWiki's.")
    one_line = len(head) < HEAD_BYTES and text.startswith("{") and "\n" not in text.rstrip()
    if re.match(r"\{[ \t]*[\r\n]|\[\s*\{", text) or (suffix == ".json" and one_line):
        return "articles"
    if suffix in KINDS:
        return KINDS[suffix]
    if not text or text.startswith("{"):
        return "jsonl"
    if PurePath(piece.name).suffix.lower() in notes.SUFFIXES:
        return "notes"
    return "jsonl" if re.search(r"^\s*[\[{]", text[:2000], re.MULTILINE) else "tables"


def entries(reading: Reading) -> Generator[InputRecord]:
    """A piece's entries. Where its file is damaged, the last one says so."""
    reader: Reader = import_module(f"toolrooms.engine.corpus.inputs.{reading.piece.kind}").entries
    name, after = reading.piece.name, ""
    try:
        for entry in reader(reading):
            yield entry
            after = entry.place
    except BadLine as error:
        yield failing(name, ValueError(str(error)))
    except (BadFile, OSError) as error:
        why = getattr(error, "strerror", "") or error
        yield failing(after or name, ValueError(f"cannot read {'on' if after else 'it'}: {why}"))
