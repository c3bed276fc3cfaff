from tests.support.process import ROOT
from tests.support.reference import expected
from toolrooms.engine.settings import Settings


def test_the_settings_reference_and_env_example_match_the_code():
    for path, text in expected().items():
        assert path.read_text() == text, "run `make reference`"
        assert all(Settings.variable(name) in text for name in Settings.model_fields)


def test_the_example_s_values_are_the_defaults(monkeypatch):
    defaults = Settings(upstream_base=None)
    for line in (ROOT / ".env.example").read_text().splitlines():
        if line[1:2].isupper():
            monkeypatch.setenv(*line[1:].split("=", 1))
    assert Settings().model_dump() == defaults.model_dump()
