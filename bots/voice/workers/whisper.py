"""Whisper, driven a step at a time to avoid the work that a voice note does not need.

The stock pipeline pads every note to 30 seconds and runs the encoder twice, once only to detect
the language. Here the encoder runs once, over a window not much longer than the speech.
"""

import hashlib
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from bots.voice.errors import EngineFailed
from bots.voice.transcription import Options, Quality
from bots.voice.workers.audio import SPEECH_RATE, Samples
from bots.voice.workers.detection import CHUNK_SECONDS, halve

logger = logging.getLogger(__name__)

FRAMES_PER_SECOND = 100
FULL_WINDOW = CHUNK_SECONDS * FRAMES_PER_SECOND
MARGIN = 3 * FRAMES_PER_SECOND  # With less silence after the speech, the decoder loops.
MAX_TOKENS = 224  # Half of the decoder's context. The rest is for the prompt.
MIN_SECONDS_TO_HALVE = 8

# The shortest window, in seconds, at which `tests.bench.voice` finds a model no worse.
# That holds only for English. Other languages, and other models, keep the full window.
SHORTEST_WINDOW = {"tiny": 15, "base": 10, "small": 10}
# The same models in folders, known by `fingerprint`.
FINGERPRINTS = {
    "82ebf8ddec9aa73e": "tiny",
    "736e7680d049e611": "base",
    "38af203ac7afa689": "small",
}


@dataclass(frozen=True)
class Attempt:
    text: str
    language: str
    score: float  # Mean log probability of a token.
    repetition: float  # The share of its three-token runs that came before.
    cut_off: bool

    @property
    def overran(self) -> bool:
        """People repeat themselves a little, so only much of it proves a loop."""
        return self.cut_off or self.repetition > 0.5

    @property
    def convincing(self) -> bool:
        return bool(self.text) and not self.cut_off and self.repetition <= 0.2 and self.score > -1


class Whisper:
    def __init__(self, folder: Path, name: str) -> None:
        try:
            self._model = _load(folder)
        except (RuntimeError, ValueError, MemoryError) as error:
            logger.exception("Could not load %s", folder)
            raise EngineFailed(
                "The Whisper model could not be loaded. Ask the operator to check the log."
            ) from error
        name = FINGERPRINTS.get(fingerprint(folder), name)
        self._shortest_window = SHORTEST_WINDOW.get(name, CHUNK_SECONDS) * FRAMES_PER_SECOND

    def transcribe(self, chunks: list[Samples], options: Options) -> Iterator[str]:
        """Yield the text of each chunk, all in the language of the first."""
        if options.language and options.language not in self._model.supported_languages:
            raise EngineFailed(
                f"This Whisper model does not know the language {options.language!r}. "
                "Set the bot's language to a code such as en or de, or leave it empty."
            )
        for chunk in chunks:
            attempt = self._transcribe_chunk(chunk, options)
            options = replace(options, language=attempt.language)
            yield attempt.text

    def _transcribe_chunk(self, chunk: Samples, options: Options) -> Attempt:
        features = self._model.feature_extractor(chunk)[:, :-1][:, :FULL_WINDOW]
        window = max(self._shortest_window, (features.shape[1] + MARGIN) // 2 * 2)
        may_shorten = options.quality != Quality.BEST and options.language in ("", "en")
        if may_shorten and window < FULL_WINDOW:
            attempt = self._attempt(features, window, options)
            if attempt.convincing and attempt.language == "en":
                return attempt
        attempt = self._attempt(features, FULL_WINDOW, options)
        if not attempt.overran:
            return attempt
        if len(chunk) < MIN_SECONDS_TO_HALVE * SPEECH_RATE:
            return self._attempt(features, FULL_WINDOW, options, repetition_penalty=1.3)
        # Fast speech, or a script that takes many tokens, would otherwise lose its end.
        halves = self.transcribe(halve(chunk), replace(options, language=attempt.language))
        return replace(attempt, text=" ".join(halves))

    def _attempt(
        self, features: Samples, window: int, options: Options, repetition_penalty: float = 1
    ) -> Attempt:
        model, frames = self._model, features.shape[1]
        encoded = model.encode(np.pad(features, ((0, 0), (0, window - frames))))
        language = options.language or self._detect_language(encoded)
        tokenizer = Tokenizer(
            model.hf_tokenizer, model.model.is_multilingual, "transcribe", language
        )
        hotwords = ", ".join(options.vocabulary)
        prompt = model.get_prompt(tokenizer, [], without_timestamps=True, hotwords=hotwords)
        # A short window is apt to loop, so stop it at a pace that few speakers reach.
        limit = MAX_TOKENS if window == FULL_WINDOW else 24 + 15 * frames // FRAMES_PER_SECOND
        limit = min(limit, MAX_TOKENS, model.max_length - len(prompt))
        [result] = model.model.generate(
            encoded,
            [prompt],
            beam_size=1 if options.quality == Quality.FAST else 5,
            # CTranslate2 gives new tokens half of this, or what the prompt leaves if less.
            max_length=max(2 * limit, len(prompt) + limit),
            repetition_penalty=repetition_penalty,
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            return_scores=True,
        )
        tokens = result.sequences_ids[0]
        text = tokenizer.decode(tokens).strip()
        return Attempt(text, language, result.scores[0], _repetition(tokens), len(tokens) >= limit)

    def _detect_language(self, encoded: ctranslate2.StorageView) -> str:
        if not self._model.model.is_multilingual:
            return "en"
        token, _probability = self._model.model.detect_language(encoded)[0][0]
        return str(token).strip("<|>")


def fingerprint(folder: Path) -> str:
    """Identify a model by a sample from the middle of its weights."""
    with (folder / "model.bin").open("rb") as weights:
        weights.seek(weights.seek(0, os.SEEK_END) // 2)
        return hashlib.sha256(weights.read(1 << 20)).hexdigest()[:16]


def cpu_threads() -> int:
    """Half of the cores, so that agents and other chats keep the rest."""
    return min(max((os.cpu_count() or 1) // 2, 1), 8)


def _repetition(tokens: list[int]) -> float:
    triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return 1 - len(set(triples)) / len(triples) if triples else 0


def _load(folder: Path) -> WhisperModel:
    if ctranslate2.get_cuda_device_count():
        try:
            model = WhisperModel(str(folder), device="cuda", compute_type="auto")
            # Missing CUDA libraries only show on first use.
            model.encode(np.zeros((model.model.n_mels, FULL_WINDOW), np.float32))
        except RuntimeError as error:
            logger.warning("Transcribing on the CPU, because the GPU failed: %s", error)
        else:
            return model
    return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=cpu_threads())
