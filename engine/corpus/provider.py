"""A corpus as the search engine `corpus:NAME`."""

from engine.corpus.corpora import Corpora
from engine.corpus.results import Request, address
from engine.scope import current
from engine.search_providers.provider import MAX_HITS, Hit, Provider, Query
from engine.web.client import Http


class CorpusEngine(Provider):
    category = "web"
    local = True
    pages = True

    def __init__(self, corpora: Corpora, corpus: str) -> None:
        if not current().bound:  # Under a bound, even the names of corpora are today's.
            corpora.directory.path(corpus)
        self.name, self._corpora, self._corpus = f"corpus:{corpus}", corpora, corpus

    async def search(self, query: Query, http: Http) -> list[Hit]:
        offset = (query.page - 1) * query.count
        results = await self._corpora.search(
            self._corpus, Request(query.text, range(offset, offset + MAX_HITS))
        )
        current().note(*results.trouble)
        return [
            Hit(
                title=match.title.strip() or match.docid,
                url=address(self._corpus, match.docid),
                snippet=match.snippet,
                ranking=results.ranking,
            )
            for match in results.matches
        ]
