"""A corpus as the search engine `corpus:NAME`."""

from toolrooms.engine.corpus.corpora import Corpora, mounted
from toolrooms.engine.corpus.search.results import Filters, SearchRequest, address
from toolrooms.engine.failures import NotFound, TimeLocked, Unreadable
from toolrooms.engine.operators import ALL_OPERATORS
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import Answer, Hit, Provider, Query
from toolrooms.engine.web.client import Http

BOUND_RULE = "searched as it stood: later and undated documents count for nothing, even in ranking"


class CorpusEngine(Provider):
    category = "web"
    local = True
    pages = True
    operators = ALL_OPERATORS
    by_oldest = True
    max_query_chars = 2000

    def __init__(self, corpora: Corpora, corpus: str) -> None:
        self.name, self._corpora, self._corpus = f"corpus:{corpus}", corpora, corpus
        corpora.check_access(corpus)
        self.bound_rule = BOUND_RULE if self._takes_bounds() else None

    def _takes_bounds(self) -> bool:
        if (held := self._corpora.held) and held.is_dated(self._corpus):
            # A backtest goes by the corpus as it was at its start, even if it is since deleted.
            return True
        try:
            return self._corpora.directory.is_dated(self._corpus)
        except Unreadable:
            # Count a damaged corpus as dated, so that the search asks it and reports the damage.
            return True
        except NotFound as failure:
            if self._corpus in mounted():
                return True  # The room's other engines still answer.
            if current().locked:
                raise TimeLocked(failure.message) from None
            raise

    async def search(self, query: Query, http: Http) -> Answer:
        offset = (query.page - 1) * query.count
        page = range(offset, offset + query.depth)
        filters = Filters(query.domains, query.exclude, query.required, query.forbidden)
        request = SearchRequest(
            query.text, page, query.bound, query.after, query.sort, filters=filters
        )
        results = await self._corpora.search(self._corpus, request)
        current().note(*results.trouble)
        hits = [
            Hit(
                title=match.title.strip() or match.docid,
                url=address(self._corpus, match.docid),
                snippet=match.snippet,
                published=match.date,
                outlet=match.outlet,
                copies=match.copies,
                ranking=results.ranking,
            )
            for match in results.matches
        ]
        return Answer(hits, results.total, results.suggestions, results.more)
