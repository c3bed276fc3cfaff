"""`toolrooms unbind`: for a world that its store no longer recognises."""

from toolrooms.cli.flags import DataFlag, new_app
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.binding import unbind
from toolrooms.engine.text import clean
from toolrooms.world.loading.origin import data_folder

app = new_app()


@app.command("unbind")
def unbind_(data: DataFlag = None) -> None:
    """Give a store, with all that it holds, to the next world that opens it."""
    folder = data_folder(load_settings(data=data))
    binding = unbind(folder)
    owner = binding.label if binding else "no world"
    print(clean(f"{folder} belonged to {owner}. The next world that opens it gets all it holds."))
