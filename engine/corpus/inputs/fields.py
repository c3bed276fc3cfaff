"""Finding a document's fields among a record's own, however their names are spelt."""

import re
from collections.abc import Iterable
from functools import lru_cache

from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.text import one_line, shorten

_SEPARATOR = re.compile(r"[\s-]+")


def field_key(name: str) -> str:
    """Normalise a field's name, so that `Published At` becomes `published_at`."""
    return _SEPARATOR.sub("_", name.strip().lower())


@lru_cache(256)
def keys_for(keys: tuple[str, ...], fields: tuple[tuple[str, ...], ...]) -> list[list[str]]:
    """For each field, the record's keys that name it. Cached, as most records share keys."""
    known = {field_key(key): key for key in keys} | {key: key for key in keys}
    found = ((known.get(name) or known.get(field_key(name)) for name in names) for names in fields)
    return [list(filter(None, each)) for each in found]


def no_text(names: Iterable[str], options: InputOptions) -> str:
    first, *others = options.fields["text"]
    nor = f" (nor {', '.join(others)})" if others else ""
    found = shorten(one_line(", ".join(dict.fromkeys(map(field_key, names)))), 200)
    return f'no "{first}" field{nor}; name it with --field text=NAME, from: {found or "nothing"}'
