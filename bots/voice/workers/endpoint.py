"""The worker behind `EndpointTranscriber`.

No error quotes the library or the endpoint, because both are apt to repeat the key.
"""

import ipaddress
import json
import socket

import httpx
import numpy as np

from bots.voice.child import unpack
from bots.voice.endpoint import EndpointTranscriber
from bots.voice.errors import EngineFailed
from bots.voice.transcription import Options, Stage
from bots.voice.workers.audio import SPEECH_RATE, decode, encode_opus
from bots.voice.workers.detection import speech_chunks
from bots.voice.workers.serving import Report, Request, serve
from sessions.confinement.addresses import is_public, own_addresses

MAX_REPLY_BYTES = 1 << 20
ADVICE = {
    401: "Check its key.",
    403: "Check its key.",
    413: "Send a shorter note.",
    429: "Try again later, or check the account's quota.",
}


def handle(request: Request, report: Report) -> str:
    endpoint, options = EndpointTranscriber(**request["endpoint"]), Options(**request["options"])
    chunks = speech_chunks(decode(unpack(request["audio"]), options.max_seconds))
    if not chunks:
        return ""
    speech = encode_opus(np.concatenate(chunks), SPEECH_RATE)
    report(Stage.DECODING, 0)
    try:
        reply = _post(endpoint, speech, options)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise EngineFailed(
            f"The transcription endpoint could not be reached ({type(error).__name__}). "
            "Check its URL and key, then try again."
        ) from None
    text = _text_of(reply)
    report(Stage.DECODING, 1)
    return text


def require_public(url: httpx.URL) -> None:
    """Refuse a private address. If the name then moves to one, its certificate will not match."""
    if url.scheme != "https" or not all(
        is_public(ipaddress.ip_address(address[0]), own_addresses())
        for *_, address in socket.getaddrinfo(url.host, None)
    ):
        raise EngineFailed("The transcription endpoint must be a public https:// address.")


def _post(endpoint: EndpointTranscriber, speech: bytes, options: Options) -> bytes:
    root = endpoint.url.rstrip("/").removesuffix("/v1")
    url = httpx.URL(f"{root}/v1/audio/transcriptions")
    if not endpoint.allow_private:
        require_public(url)
    fields = {
        "model": endpoint.model,
        "language": options.language,
        "prompt": ", ".join(options.vocabulary),
    }
    headers = {"Accept-Encoding": "identity"}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    with httpx.stream(
        "POST",
        url,
        headers=headers,
        data={name: value for name, value in fields.items() if value},
        files={"file": ("note.ogg", speech, "audio/ogg")},
        timeout=None,  # The node kills a worker that waits too long.
    ) as response:
        if not response.is_success:
            status = response.status_code
            advice = "Try again later." if status >= 500 else "Check its URL and model."
            raise EngineFailed(
                f"The transcription endpoint answered HTTP {status}. {ADVICE.get(status, advice)}"
            )
        reply = bytearray()
        for part in response.iter_raw():
            reply += part
            if len(reply) > MAX_REPLY_BYTES:
                break
        return bytes(reply)


def _text_of(reply: bytes) -> str:
    try:
        document = json.loads(reply)
    except ValueError:
        document = None
    match document:
        case {"text": str(text)}:
            return text.strip()
    raise EngineFailed("The transcription endpoint's answer holds no transcript. Check its URL.")


if __name__ == "__main__":
    serve(handle)
