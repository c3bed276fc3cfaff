"""A reply's views as JSON, which `static/views.js` draws by their `kind`."""

from collections.abc import Sequence
from datetime import date
from math import isfinite
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.text import clean
from toolrooms.gateways.browser.offers import Offer
from toolrooms.world.commands.tracing import trace_view
from toolrooms.world.reply import Reply
from toolrooms.world.state.journal import Trace
from toolrooms.world.view import Aligned, Line, Link, Picture, Row


def drawn(reply: Reply, trace: Trace | None, offer: Offer) -> dict[str, Any]:
    """The public reply, and what the page needs to draw it. Its links are added to the offer.

    The trace comes along because the server soon forgets that of a command such as `look`.
    """
    result, wire = reply.result, reply.wire()
    wire["data"].pop("images", None)  # The views hold the pictures.
    wire["data"].pop("image", None)
    return wire | {
        "views": _plain(result.as_views(), offer) if result else [],
        "next": [clean(step) for step in result.next_steps()] if result else [],
        "dated": reply.bound is not None,
        "offer": offer.key,
        "trace": trace and trace_view(trace).model_dump(mode="json"),
    }


def _plain(value: Any, offer: Offer) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and not isfinite(value):
        return None
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if hasattr(value, "_asdict"):
        return {name: _plain(field, offer) for name, field in _fields(value, offer).items()}
    return [_plain(each, offer) for each in value] if isinstance(value, Sequence) else value


def _fields(view: Any, offer: Offer) -> dict[str, Any]:
    kind = "line" if isinstance(view, Line) else type(view).__name__.lower()
    fields: dict[str, Any] = {"kind": kind, **view._asdict()}
    if isinstance(view, Row):
        fields |= {"kind": "row", "cells": view.cells, "heading": view.heading}
    elif isinstance(view, Aligned):  # Padding would wrap badly on a narrow screen.
        fields["text"] = " · ".join(filter(None, map(str.strip, view.cells)))
    elif isinstance(view, Link):
        fields["place"] = offer.add_link(view)
    elif isinstance(view, Picture) and view.url:
        fields["place"] = offer.add_picture(view.url)
    return fields
