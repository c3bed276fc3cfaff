"""The corpora that ship with Toolrooms: its own manual, and an invented newspaper."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.segments.catalog import Facts
from toolrooms.engine.tokens import ENGLISH

MANUAL = "manual"
GAZETTE = "gazette"
SOURCES = {MANUAL: "the Toolrooms manual", GAZETTE: "the Quillhaven Gazette (fiction)"}


def files(name: str) -> list[Path]:
    if name == GAZETTE:
        return [Path(__file__).with_name("gazette.jsonl")]
    packed = Path(__file__).with_name("pages")  # The wheel's copy. A checkout has the originals.
    root = packed if packed.is_dir() else Path(__file__).resolve().parents[2]
    return [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]


def is_current(name: str, facts: Facts) -> bool:
    return facts.edition == _edition(files(name))


def write(name: str, path: Path) -> None:
    from toolrooms.engine.corpus.segments.build import build

    paths = files(name)
    build(path, _documents(paths), SOURCES[name], _edition(paths), ENGLISH)


def _edition(paths: list[Path]) -> str:
    """A mark that changes whenever a file does."""
    digest = sha256()
    for path in paths:
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]


def _documents(paths: list[Path]) -> Iterator[Document]:
    from toolrooms.engine.corpus.inputs.formats import entries
    from toolrooms.engine.corpus.inputs.options import InputOptions
    from toolrooms.engine.corpus.inputs.reading import Piece, Reading, whole

    for path in paths:
        if path.suffix == ".jsonl":
            piece = whole(path, path.name, "jsonl")
        else:
            piece = Piece("notes", path.parent, "", 0, 0, files=(path.name,))
        yield from (
            entry.read() for entry in entries(Reading(piece, InputOptions(encoding="utf-8")))
        )
