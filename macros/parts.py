"""How this package's verbs reach the running world's connectors and macros."""

from typing import TYPE_CHECKING

from world.call import Call
from world.plugin import Plugin

if TYPE_CHECKING:
    from macros.connectors.connectors import Connectors
    from macros.published import Published


class Parts(Plugin):
    connectors: "Connectors"
    personal: "PersonalMacros"
    published: "Published"


def parts(call: Call) -> Parts:
    return next(each for each in call.world.layout.plugins if isinstance(each, Parts))
