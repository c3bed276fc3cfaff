"""How this package's verbs reach the running world's connectors and macros."""

from typing import TYPE_CHECKING

from world.call import Call
from world.extension import Extension

if TYPE_CHECKING:
    from macros.connectors import Connectors
    from macros.library import Library
    from macros.published import Published


class Parts(Extension):
    connectors: "Connectors"
    library: "Library"
    published: "Published"


def parts(call: Call) -> Parts:
    return next(each for each in call.world.layout.extensions if isinstance(each, Parts))
