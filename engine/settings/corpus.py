"""Settings of local corpora and of the embedder behind hybrid search."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from toolrooms.engine.intervals import interval
from toolrooms.engine.settings.core import Key, Names, Url, vendor


class CorpusSettings:
    """Corpora"""

    corpus_dir: Path = Field(Path("corpora"), description="The folder of `NAME.db` files.")
    corpus_mounted_only: Names = Field(
        (), description="Corpora that only the rooms which mount them may use; `*` is all of yours."
    )
    corpus_workers: int = Field(
        2, ge=0, le=64, description="Processes that search large corpora; 0 uses threads."
    )
    corpus_workers_from: int = Field(
        5000, ge=0, description="How many documents make a corpus large."
    )
    corpus_updates: bool = Field(
        True, description="`off` keeps the server from updating the corpora that its rooms mount."
    )
    corpus_update_every: Annotated[str, interval("1m")] = Field(
        "30m", description="How often the server reads each address that such a corpus follows."
    )
    hf_token: Key | None = vendor("HF_TOKEN", "Hugging Face; for a gated or private `hf://` input.")
    corpus_k1: float = Field(2, ge=0, le=100, description="BM25's k1. Try 6 for long texts.")
    corpus_b: float = Field(0.75, ge=0, le=1, description="BM25's b. Try 1 for long texts.")
    corpus_vector_weight: float = Field(
        0.5, ge=0, le=1, description="The vectors' share of a hybrid ranking; 0 is BM25 alone."
    )
    embedder: Literal["openai", "ollama", "local"] | None = Field(
        None, description="`openai` (any compatible endpoint), `ollama` or `local`."
    )
    embed_model: str = Field("", description="Its model, where not the embedder's usual one.")
    embed_revision: str = Field(
        "", description="A label for the model's version. Vectors are kept per model and revision."
    )
    embed_base_url: Url | None = Field(
        None, description="Its endpoint, where not OpenAI's or `http://localhost:11434`."
    )
    embed_api_key: Key | None = Field(None, description="Its key, if it needs one.")
    openai_api_key: Key | None = vendor("OPENAI_API_KEY", "OpenAI's own embeddings and models.")
    embed_price: float = Field(
        0.02,
        ge=0,
        allow_inf_nan=False,
        description="Dollars per million tokens for `openai`. Set 0 for a free endpoint.",
    )
    embed_seconds: float = Field(120, gt=0, description="Time allowed for a batch of documents.")
    embed_query_seconds: float = Field(
        10, gt=0, description="Time that a search waits for an endpoint before BM25 answers alone."
    )
