"""`args:` on a published macro: typed arguments, declared as a script's are."""

from collections.abc import Mapping

from toolrooms.engine.failures import Usage
from toolrooms.macros.signature import Signature
from toolrooms.macros.step import REST, Typed
from toolrooms.world.scripts.verbs import arguments_model
from toolrooms.world.spec.commands import ArgumentSpec
from toolrooms.world.verb import Args, Positional


class Declared:
    """`${name}` is the argument of that name. `$1` to `$9` and `$*` are those typed in order."""

    def __init__(self, arguments: Mapping[str, ArgumentSpec], signature: Signature) -> None:
        """Raises Usage."""
        try:
            model = arguments_model(dict(arguments))
        except ValueError as error:
            raise Usage(f"Its args cannot be used: {error}.") from None
        in_order = [
            name
            for name, info in model.model_fields.items()
            if any(isinstance(mark, Positional) for mark in info.metadata)
        ]
        known = {name: name for name in arguments}
        known |= {str(n): name for n, name in enumerate(in_order, 1)}
        if len(in_order) > sum(slot.isdigit() for slot in signature.fields.values()):
            known[REST] = in_order[-1]
        for slot in signature.fields.values():
            if slot not in known:
                raise Usage(f"Its body has ${{{slot}}}, which is not among its args.")
        self._names = {slot: known[slot] for slot in signature.fields.values()}
        self.model = model
        self.uses_all = set(self._names.values()) == set(arguments)

    def bind(self, args: Args) -> dict[str, Typed]:
        values = args.model_dump(mode="json")
        return {slot: Typed(values[name]) for slot, name in self._names.items()}
