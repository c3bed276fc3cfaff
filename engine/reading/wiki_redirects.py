"""Telling a wiki's redirect from an article."""

import re

_REDIRECT = re.compile(r"\s*#([^\W\d]+)\s*(:?)\s*\[\[([^\]|#]+)[^\]]*\]*")
_AFTER_REDIRECT = re.compile(r"\[\[[^\[\]]*\]\]|\{\{.*\}\}|<!--.*-->|__\w+__", re.DOTALL)


def redirect_target(wikitext: str, stated: bool | None = None) -> str:
    """The title that a revision redirects to, if any. `stated` is whether the wiki says it does.

    The word after the # differs by language, and a numbered list begins in the same way.
    """
    if not (found := _REDIRECT.match(wikitext)):
        return ""
    word, colon, target = found.groups()
    if stated is None:
        rest = _AFTER_REDIRECT.sub("", wikitext[found.end() :][:2000])
        stated = not rest.strip() and not (colon and word.istitle())
    return target.replace("_", " ").strip() if stated or word.lower() == "redirect" else ""
