"""A query's vector, from the embedder that made a corpus's vectors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from toolrooms.engine.corpus.segments.catalog import Meaning, VectorSet, label, set_for
from toolrooms.engine.corpus.vectors.embedders import Embedder
from toolrooms.engine.failures import Failure, Rejected, SourceFailure, Unconfigured
from toolrooms.engine.upstream.recording import Recorder

KEPT_QUERIES = 64
_SOURCE = "embedder"


class QueryVectors:
    def __init__(self, embedder: Embedder | None, recorder: Recorder) -> None:
        self._embedder, self._recorder = embedder, recorder
        self._kept: dict[str, Sequence[float]] = {}
        self.fault = ""
        """Why the last query could not be embedded, if it could not."""

    async def meaning(self, text: str, sets: Sequence[VectorSet]) -> Meaning:
        """Raises a Failure unless one of the sets is the embedder's."""
        held = ", ".join(vectors.label for vectors in sets)
        if self._embedder is None:
            raise Unconfigured(f"its vectors are for {held}, but TOOLROOMS_EMBEDDER is not set")
        with self._noting_faults():
            identify = partial(_identity, self._embedder)
            model, revisions = await self._recorder.answer(
                _SOURCE, "", tuple[str, list[str]], identify
            )
        vectors = set_for(sets, model, revisions)
        if vectors is None:
            raise Rejected(
                f"model mismatch: its vectors are for {held}, not {label(model, revisions[0])}"
            )
        query = await self._embed(self._embedder, vectors.query_prefix + text[: vectors.max_chars])
        if len(query) != vectors.source_dims:
            self.fault = (
                f"model mismatch: {model} gives {len(query)} dimensions, "
                f"and the stored vectors came from {vectors.source_dims}"
            )
            self._kept.clear()
            raise Rejected(self.fault)
        return vectors, query

    async def _embed(self, embedder: Embedder, text: str) -> Sequence[float]:
        # A recording holds what each asker was told, so none may be answered from another's.
        query = None if self._recorder.active else self._kept.pop(text, None)
        if query is None:
            with self._noting_faults():
                embed = partial(embedder.embed_query, text)
                query = await self._recorder.answer(_SOURCE, f"embed {text}", list[float], embed)
                self.fault = ""
        self._kept[text] = query
        if len(self._kept) > KEPT_QUERIES:
            del self._kept[next(iter(self._kept))]
        return query

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            if isinstance(failure, SourceFailure):
                failure.message = f"the embedder failed: {failure.message}"
            self.fault = failure.message
            raise


async def _identity(embedder: Embedder) -> tuple[str, list[str]]:
    await embedder.prepare()
    return embedder.model, list(embedder.revisions)
