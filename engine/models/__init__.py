"""Language models: a vendor's, or one at any OpenAI-compatible endpoint."""
