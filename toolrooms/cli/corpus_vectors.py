"""`toolrooms corpus embed` and `vectors`: the vectors behind hybrid search."""

import json
from pathlib import Path
from typing import Annotated

import typer

from toolrooms.cli.corpus_setup import Name, opened
from toolrooms.cli.flags import DataFlag, JsonFlag
from toolrooms.corpus import Corpus
from toolrooms.engine.corpus.segments.catalog import Format, VectorSet
from toolrooms.engine.corpus.vectors.writing import RETRIES, Shape
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import clean

FormatFlag = Annotated[Format | None, typer.Option("--format", help="int8 by default.")]
DimsFlag = Annotated[int | None, typer.Option(min=1, help="Keep only so many dimensions.")]
PrefixFlag = Annotated[str | None, typer.Option(help="An instruction put before each query.")]
RemakeFlag = Annotated[bool, typer.Option("--replace", help="Discard this model's stored vectors.")]


def embed(
    name: Name,
    stored_as: FormatFlag = None,
    dims: DimsFlag = None,
    max_chars: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Text embedded per document: 8000.")
    ] = None,
    query_prefix: PrefixFlag = None,
    replace: RemakeFlag = False,
    retries: Annotated[
        int, typer.Option(min=0, max=20, help="Further tries of a batch after an outage.")
    ] = RETRIES,
    data: DataFlag = None,
) -> None:
    """Give each document a vector from TOOLROOMS_EMBEDDER. Run it again to resume."""
    with opened(name, data) as corpus:
        done = corpus.embed(Shape(stored_as, dims, max_chars, query_prefix, replace), retries)
    print(f"Embedded {done} documents." if done else "Every document has its vector.")
    _show_sets(corpus.vector_sets())


def vectors(
    words: Annotated[
        list[str], typer.Argument(metavar="NAME | import NAME VECTORS.f32 DOCIDS.txt")
    ],
    model: Annotated[str, typer.Option(help="Import: the model that made them.")] = "",
    source_dims: Annotated[int | None, typer.Option(min=1, help="Import: values in a row.")] = None,
    revision: Annotated[str, typer.Option(help="Import: the model's revision.")] = "",
    stored_as: FormatFlag = None,
    dims: DimsFlag = None,
    query_prefix: PrefixFlag = None,
    replace: RemakeFlag = False,
    as_json: JsonFlag = False,
    data: DataFlag = None,
) -> None:
    """List a corpus's vectors, or import them. Give rows of float32, and a file of their ids."""
    match words:
        case ["import", name, floats, docids] if model and source_dims:
            shape = Shape(stored_as, dims, None, query_prefix, replace)
            with opened(name, data) as corpus:
                count = corpus.import_vectors(
                    Path(floats), Path(docids), model, source_dims, shape, revision
                )
            if not as_json:
                print(f"Imported {count} vectors.")
        case [name] if not (model or source_dims or stored_as or dims or query_prefix or replace):
            pass
        case _:
            raise SetupError(
                "Usage: toolrooms corpus vectors NAME, or toolrooms corpus vectors import "
                "NAME VECTORS.f32 DOCIDS.txt --model ID --source-dims N"
            )
    sets = Corpus(name).vector_sets()
    if as_json:
        print(json.dumps([{k: v for k, v in s._asdict().items() if k != "id"} for s in sets]))
    else:
        _show_sets(sets)


def _show_sets(sets: list[VectorSet]) -> None:
    for s in sets:
        missing = f", {s.missing} missing" if s.missing else ""
        prefix = f", query prefix {s.query_prefix!r}" if s.query_prefix else ""
        shape = f"{s.format}, {s.dims} of {s.source_dims} dimensions"
        print(clean(f"{s.label}: {s.vectors} vectors{missing}, {shape}{prefix}"))
    if not sets:
        print("No vectors. toolrooms corpus embed makes them.")
