"""What a caller gives as input: paths, remote inputs and Python records, in any mixture."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from toolrooms.engine.corpus.inputs.formats import suffix_of
from toolrooms.engine.corpus.inputs.reading import Piece, whole
from toolrooms.engine.corpus.remote.files import RemoteFile
from toolrooms.engine.corpus.remote.listing import is_remote, list_files, shown
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.extras import require_extra
from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import Settings

OneInput = str | os.PathLike[str] | Mapping[str, Any]
CorpusInput = OneInput | Iterable[OneInput]
RECORDS = "Python records"


class GivenInputs(NamedTuple):
    found: list[Path | Piece | RemoteFile]
    names: list[str]
    """Each input's name, as the caller gave it, for messages."""
    label: str


def resolve(
    inputs: Iterable[CorpusInput], settings: Settings, report: Reporter, work: Path
) -> GivenInputs:
    """Records are saved in `work` as JSON Lines, and remote inputs are listed."""
    given: list[Path | Piece | str] = []
    for are_records, run in groupby(_flattened(inputs), lambda one: isinstance(one, Mapping)):
        if are_records:
            given.append(_saved(run, work))
        else:
            given += map(_path_or_remote, run)
    if not given:
        return GivenInputs([], ["The input"], "")
    remote = [one for one in given if isinstance(one, str)]
    listed = list_files(remote, settings, report) if remote else {}
    found: list[Path | Piece | RemoteFile] = []
    for one in given:
        found += listed[one] if isinstance(one, str) else [one]
    for file in found:
        if isinstance(file, RemoteFile) and suffix_of(file.name) == ".parquet":
            require_extra("parquet", f"Reading {file.name}")
    labels = (one.resolve().name if isinstance(one, Path) else _name(one) for one in given)
    return GivenInputs(found, list(map(_name, given)), ", ".join(dict.fromkeys(labels)))


def _flattened(inputs: Iterable[CorpusInput]) -> Iterator[Any]:
    for one in inputs:
        if isinstance(one, Iterable) and not isinstance(one, str | bytes | Mapping):
            yield from one
        else:
            yield one


def _path_or_remote(one: object) -> Path | str:
    if isinstance(one, str) and is_remote(one):
        return one
    if isinstance(one, str | os.PathLike) and one:
        return Path(one)
    raise SetupError(f"An input is a path, an address or a dict, and {one!r:.60} is none of them.")


def _name(one: Path | Piece | str) -> str:
    return one.name if isinstance(one, Piece) else shown(str(one))


def _saved(records: Iterable[Mapping[str, Any]], work: Path) -> Piece:
    """Save records as JSON Lines, named by their hash so that a repeated build resumes."""
    draft, digest = work / "records", sha256()
    encode = json.JSONEncoder(default=_as_json).encode
    with draft.open("wb") as file:
        for number, record in enumerate(records, 1):
            try:
                line = f"{encode(record)}\n".encode()
            except (TypeError, ValueError, RecursionError) as error:
                raise SetupError(f"{RECORDS}, line {number}: {error}") from None
            digest.update(line)
            file.write(line)
    os.utime(draft, (0, 0))
    return whole(draft.replace(work / f"{digest.hexdigest()}.records"), RECORDS, "jsonl")


def _as_json(value: object) -> object:
    if str(value) in ("NaT", "<NA>"):  # The ways in which pandas says "none".
        return None
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.decode()
    return value.isoformat() if isinstance(value, date) else str(value)
