"""Language models, over any OpenAI-compatible endpoint."""
