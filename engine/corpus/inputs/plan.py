"""From the inputs that the user gave to pieces of work, in a fixed order."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from hashlib import sha256
from itertools import islice
from math import ceil
from pathlib import Path

from toolrooms.engine.corpus.inputs import notes, parquet
from toolrooms.engine.corpus.inputs.formats import KINDS, entries, kind_of, suffix_of
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.reading import LeftOut, Piece, Reading, whole
from toolrooms.engine.corpus.inputs.streams import HEAD_BYTES, BadFile, compression
from toolrooms.engine.corpus.remote.files import RemoteFile
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.extras import require_extra
from toolrooms.engine.failures import SetupError

PIECE_BYTES = 16 * 2**20
PIECE_FILES = 500
NO_DOCUMENTS = "Skipped {}: it does not begin with records that have a text field."


def plan(
    inputs: Iterable[Path | Piece | RemoteFile],
    options: InputOptions,
    report: Reporter,
    work: Path,
    piece_bytes: int,
) -> list[Piece | RemoteFile]:
    """Split the inputs into pieces. A pipe is first copied to a file in `work`."""
    pieces: list[Piece | RemoteFile] = []
    loose: list[str] = []
    for path in dict.fromkeys(inputs):
        # A remote file is not split, since one worker fetches all of it.
        if not isinstance(path, Path):
            pieces += _split(path, piece_bytes) if isinstance(path, Piece) else [path]
            continue
        try:
            if path.is_dir():
                found = list(_folder(path, options, report, piece_bytes))
            else:
                found = [_recognised(file_or_pipe(path, work))]
            for piece in found:
                if piece.kind == "notes" and not piece.files:
                    loose.append(path.as_posix())
                else:
                    pieces += _split(piece, piece_bytes)
        except OSError as error:
            raise SetupError(f"Cannot read {error.filename or path}: {error.strerror}") from None
    return [*pieces, *_batches(Path(), loose, piece_bytes)]


def file_or_pipe(path: Path, work: Path) -> Piece:
    return whole(path if str(path) != "-" and path.is_file() else _copied(path, work), str(path))


def _recognised(piece: Piece) -> Piece:
    return piece._replace(kind=kind_of(piece))


def _copied(pipe: Path, work: Path) -> Path:
    """Copy a pipe to a file, named by its hash so that a repeated build resumes."""
    copy, digest = work / "pipe", sha256()
    with nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb") as source:
        with copy.open("wb") as target:
            while block := source.read(2**20):
                digest.update(block)
                target.write(block)
        os.utime(copy, (0, 0))
        return copy.replace(work / f"{digest.hexdigest()}.pipe")


def _split(piece: Piece, piece_bytes: int) -> list[Piece]:
    if piece.kind == "wiki":
        require_extra("wiki", f"Reading {piece.name}")
    if piece.kind == "parquet":
        with suppress(BadFile):  # Its reader will say so.
            return parquet.split(piece, piece_bytes)
    if piece.kind == "jsonl" and piece.end > piece_bytes:
        return list(_at_lines(piece, ceil(piece.end / ceil(piece.end / piece_bytes))))
    return [piece]


def _at_lines(piece: Piece, piece_bytes: int) -> Iterator[Piece]:
    """Split a file into pieces of about `piece_bytes`, each ending at the end of a line."""
    with piece.path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if compression(head) or b"\0" in head:  # In UTF-16 a byte 10 need not end a line.
            yield piece
            return
        file.seek(0)
        start, line = 0, 1
        while block := file.read(piece_bytes):
            ends = block.count(b"\n") + 1
            while (rest := file.readline(2**20)) and not rest.endswith(b"\n"):
                pass
            yield piece._replace(start=start, end=file.tell(), first_line=line)
            start, line = file.tell(), line + ends


def _folder(
    folder: Path, options: InputOptions, report: Reporter, piece_bytes: int
) -> Iterator[Piece]:
    paths = list(_files(folder, report))
    written = [path for path in paths if path.suffix.lower() in notes.SUFFIXES]
    others = len(paths) - len(written)
    articles = []
    for path in paths:
        if (suffix := suffix_of(path.name)) not in KINDS:
            continue
        try:
            piece = _recognised(whole(path, str(path)))
        except (SetupError, OSError) as error:
            if not (written or suffix == ".xml"):
                report.problem(str(path), str(getattr(error, "strerror", "") or error))
            continue
        others -= 1
        if piece.kind == "articles":
            articles.append(path.relative_to(folder).as_posix())
        # A table among notes, or a manifest among dumps, was not meant as input.
        elif (written or suffix == ".json") and not holds_documents(piece, options):
            report.warn(NO_DOCUMENTS.format(path))
        else:
            yield piece
    if others:
        report.warn(f"Files left out, as of no format that a corpus takes: {others:,}.")
    names = [path.relative_to(folder).as_posix() for path in written]
    # news-please saves a.html beside a.html.json, which has its text and its dates.
    copies = {name.removesuffix(".json") for name in articles}
    yield from _batches(folder, [name for name in names if name not in copies], piece_bytes)
    yield from _batches(folder, articles, piece_bytes, "articles")


def holds_documents(piece: Piece, options: InputOptions) -> bool:
    if piece.kind not in ("jsonl", "tables", "articles"):
        return True
    with closing(entries(Reading(piece, options))) as found:
        for entry in islice(found, 20):
            with suppress(ValueError):
                with suppress(LeftOut):
                    entry.read()
                return True
    return False


def _batches(
    folder: Path, names: list[str], piece_bytes: int, kind: str = "notes"
) -> Iterator[Piece]:
    batch: list[str] = []
    size = 0
    for number, name in enumerate(names, 1):
        batch.append(name)
        size += (folder / name).stat().st_size
        if size >= piece_bytes or len(batch) == PIECE_FILES or number == len(names):
            yield Piece(kind, folder.absolute(), str(folder), 0, size, files=tuple(batch))
            batch, size = [], 0


def _files(folder: Path, report: Reporter) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        report.problem(error.filename, str(error.strerror))

    root = folder.resolve()
    for parent, folders, names in os.walk(folder, onerror=unlisted):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.is_symlink() and not path.resolve().is_relative_to(root):
                report.warn(f"Skipped {path}: it links out of the folder.")
            elif path.is_file():
                yield path
