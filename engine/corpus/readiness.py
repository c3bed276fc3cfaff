"""Whether each corpus opens, and whether its vectors suit the embedder."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from toolrooms.engine.corpus.corpora import Corpora
from toolrooms.engine.corpus.segments.catalog import VectorSet
from toolrooms.engine.corpus.segments.files import read_manifest, segments_folder
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.settings import Settings


def corpus_checks(corpora: Corpora, settings: Settings) -> Iterator[Check]:
    names, broken = corpora.directory.names(), []
    held: dict[str, Sequence[VectorSet]] = {}
    for name in names:
        try:
            if sets := _vector_sets(corpora.directory.folder / f"{name}.db"):
                held[name] = sets
        except Unreadable as failure:
            broken.append(failure.message)
    if broken:
        fix = "toolrooms corpus build NAME DOCS.jsonl --replace"
        yield Check(name="corpora", state="degraded", detail="; ".join(broken), fix=fix)
    else:
        yield Check(name="corpora", state="ok", detail=", ".join(names))
    yield _hybrid(corpora, settings, held)


def _hybrid(corpora: Corpora, settings: Settings, held: dict[str, Sequence[VectorSet]]) -> Check:
    check, embedder = partial(Check, name="corpus-hybrid"), corpora.embedder
    degraded = partial(check, state="degraded")
    if embedder is None:
        unused = f"; the vectors of {', '.join(held)} are unused" if held else ""
        fix = "Set TOOLROOMS_EMBEDDER to openai, ollama or local."
        return check(state="degraded" if held else "off", detail=f"BM25 only{unused}", fix=fix)
    if missing := embedder.missing():
        return degraded(detail="the embedder cannot run", fix=missing)
    if fault := corpora.query_vectors.fault:
        detail = settings.redact(f"at the last query, {fault}")
        return degraded(detail=detail, fix="Check the embedder and the spend cap.")
    # A local model's own revision is known only once it has been loaded.
    known = embedder.revisions
    unsuited = [
        corpus
        for corpus, sets in held.items()
        if not any(s.model == embedder.model and (not known or s.revision in known) for s in sets)
    ]
    if unsuited:
        detail = f"model mismatch: {', '.join(unsuited)} not embedded with {embedder.model}"
        return degraded(detail=detail, fix=f"toolrooms corpus embed {unsuited[0]}")
    for corpus, sets in held.items():
        if any(s.skipped and s.model == embedder.model for s in sets):
            detail = f"BM25 only as of a date: earlier versions in {corpus} have no vector"
            return degraded(detail=detail, fix=f"toolrooms corpus embed {corpus}")
    if not held:
        return check(state="off", detail="no corpus has vectors", fix="toolrooms corpus embed NAME")
    return check(state="ok", detail=f"{embedder.model} for {', '.join(held)}")


def _vector_sets(path: Path) -> Sequence[VectorSet]:
    if not path.exists():  # The manual, before its first use.
        return []
    manifest, folder = read_manifest(path)[0], segments_folder(path)
    whole = all((folder / name).exists() for name in manifest.files)
    if not whole and manifest == read_manifest(path)[0]:
        raise Unreadable(f"{path.name} lacks files of its folder {folder.name}")
    return manifest.vector_sets
