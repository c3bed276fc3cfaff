"""Which of the reader's optional parts are there, and how to get the others."""

import os
import shutil
from collections.abc import Iterator

from toolrooms.engine.extras import has_extra, install_command
from toolrooms.engine.models.routes import missing_settings
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.settings import Settings

_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium(settings: Settings) -> str | None:
    names = [settings.chromium] if settings.chromium else _BROWSERS
    return next(filter(None, map(shutil.which, names)), None)


def browser_fix(settings: Settings) -> str:
    """What to do before there can be screenshots."""
    steps = []
    if not has_extra("browser"):
        steps.append(f"install Playwright (in a clone of Toolrooms: {install_command('browser')})")
    if not find_chromium(settings):
        setting = Settings.variable("chromium")
        steps.append(f"install Chromium (apt install chromium) or set {setting} to its path")
    if settings.chromium_sandbox and os.geteuid() == 0:
        setting = Settings.variable("chromium_sandbox")
        steps.append(
            f"serve as another user than root, for Chromium's sandbox, or set {setting}=off"
        )
    return ", and ".join(steps)


def vision_missing(settings: Settings) -> str:
    """The settings without which a scanned PDF cannot be read."""
    return missing_settings(settings, settings.vision_model, "vision_model")


def fetchers_in_use(settings: Settings) -> list[str]:
    """The fetchers that are tried without being named, in order."""
    if settings.fetchers:
        return [name for name in settings.fetchers if name != "none"]
    configured = {"endpoint": settings.browse_endpoint_url, "jina": settings.jina_api_key}
    return [name for name, setting in configured.items() if setting]


def reading_checks(settings: Settings) -> Iterator[Check]:
    fix = browser_fix(settings)
    yield Check(name="screenshots", state="off" if fix else "ok", fix=fix)
    fix = (missing := vision_missing(settings)) and f"set {missing}"
    yield Check(name="scanned PDFs", state="off" if fix else "ok", fix=fix)
    names = fetchers_in_use(settings)
    if "endpoint" in names and not settings.browse_endpoint_url:
        fix = f"set {Settings.variable('browse_endpoint_url')}"
        yield Check(name="fetchers", state="degraded", detail=", ".join(names), fix=fix)
    else:
        fix = "" if names else f"set JINA_API_KEY or {Settings.variable('fetchers')}"
        yield Check(name="fetchers", state="off" if fix else "ok", detail=", ".join(names), fix=fix)
