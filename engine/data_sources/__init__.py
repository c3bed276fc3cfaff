"""Prediction markets, betting odds and economic series."""
