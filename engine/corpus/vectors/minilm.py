"""A sentence encoder run here through ONNX: MiniLM, or another model that is mean-pooled."""

import asyncio
import threading
from collections.abc import Sequence
from hashlib import file_digest
from pathlib import Path
from typing import Any

from toolrooms.engine.corpus.vectors.embedders import Embedder, Vectors
from toolrooms.engine.extras import has_extra, install_command
from toolrooms.engine.failures import Unconfigured, Unreadable
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import one_line, shorten

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # The model's own limit; its tokenizer file would cut at 128.
_FILES = ("tokenizer.json", "onnx/model.onnx")


class Local(Embedder):
    """Its model is a Hugging Face repository, or a folder laid out like one."""

    def __init__(self, settings: Settings) -> None:
        self.model, self._revision = settings.embed_model or MODEL, settings.embed_revision
        self._lock, self._digest = threading.Lock(), ""
        self._session: Any = None
        self._tokenizer: Any = None

    def missing(self) -> str | None:
        if has_extra("embed"):
            return None
        return f"install the extra, in a clone of Toolrooms: {install_command('embed')}"

    async def prepare(self, *, download: bool = False) -> None:
        digest = await asyncio.to_thread(self.load, download)
        # Imported vectors may name no revision.
        self.revisions = [self._revision] if self._revision else [digest, ""]

    def load(self, download: bool = False) -> str:
        """Make ready, and return a digest of the weights. It blocks."""
        with self._lock:
            if not self._digest:
                if advice := self.missing():
                    raise Unconfigured(f"the local embedder cannot run: {advice}")
                try:
                    self._digest = self._load(*(self._file(name, download) for name in _FILES))
                except Unconfigured:
                    raise
                except Exception as error:  # These libraries' errors share no narrower base.
                    raise Unreadable(f"{self.model} could not be loaded: {_said(error)}") from None
            return self._digest

    async def embed(self, texts: Sequence[str]) -> Vectors:
        await self.prepare()
        try:
            # One at a time: on a CPU, padding a batch costs more than batching saves.
            return await asyncio.to_thread(lambda: [self._encode(text) for text in texts])
        except Exception as error:
            raise Unreadable(f"{self.model} failed: {_said(error)}") from None

    def _encode(self, text: str) -> list[float]:
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        vector: list[float] = self._session.run(None, inputs)[0][0].mean(axis=0).tolist()
        return vector

    def _file(self, name: str, download: bool) -> Path:
        if (folder := Path(self.model).expanduser()).is_dir():
            return folder / name
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(self.model, name), str):
            return Path(cached)
        if not download:
            raise Unconfigured(f"{self.model} is not downloaded: toolrooms corpus embed fetches it")
        return Path(hf_hub_download(self.model, name))

    def _load(self, vocabulary: Path, weights: Path) -> str:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        with weights.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()[:12]


def _said(error: Exception) -> str:
    return shorten(one_line(str(error)), 200)
