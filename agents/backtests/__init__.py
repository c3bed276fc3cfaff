"""Backtests: an agent forecasts many questions, each in a run sealed at its date."""
