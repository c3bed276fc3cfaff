"""The browser door: one page, and a WebSocket into the dispatcher."""

from typing import TYPE_CHECKING

from world.dispatch.dispatcher import Dispatcher

if TYPE_CHECKING:
    from starlette.routing import BaseRoute


def page_routes(dispatcher: Dispatcher) -> list["BaseRoute"]:
    """For the HTTP door, which calls it at its first connection. Starlette loads only then."""
    from gateways.browser.routes import browser_routes

    return browser_routes(dispatcher)
