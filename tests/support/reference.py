"""The settings reference and `.env.example`, made from the code. `make reference` writes them."""

from tests.support.process import ROOT
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools

MARK = "<!-- `make reference` writes everything below from engine/settings. -->\n"


def _shown(default):
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, tuple):
        return ",".join(default)
    return "" if default is None else str(default)


def expected():
    """Each file's path and the text that it should have."""
    page = ROOT / "docs/settings.md"
    doc = page.read_text().partition(MARK)[0] + MARK
    env = "# Copy to .env and uncomment what you need. The values shown are the defaults.\n"
    for section in Settings.__bases__[:-1]:
        doc += f"\n## {section.__doc__}\n\n| Variable | Default | Meaning |\n|---|---|---|\n"
        env += f"\n## {section.__doc__}\n"
        for name in section.__annotations__:
            field = Settings.model_fields[name]
            variable, default = Settings.variable(name), _shown(field.default)
            meaning = field.description.replace("|", "\\|")
            doc += f"| `{variable}` | {default and f'`{default}`'} | {meaning} |\n"
            env += f"\n# {field.description}\n#{variable}={default}\n"
    fields = set(map(Settings.variable, Settings.model_fields))
    declared = Tools(Settings.model_construct()).key_variables()
    keys = {name: engine for name, engine in declared.items() if name not in fields}
    if keys:
        doc += "\n## Further keys\n\n| Variable | Source |\n|---|---|\n"
        doc += "".join(f"| `{name}` | `{engine}` |\n" for name, engine in keys.items())
        env += "".join(f"\n# The key of {engine}.\n#{name}=\n" for name, engine in keys.items())
    return {page: doc, ROOT / ".env.example": env}


if __name__ == "__main__":
    for path, text in expected().items():
        path.write_text(text)
