"""Logs, traces, metrics and readiness."""
