"""Episodes: backtests in which time passes."""
