import email
import email.policy
import socket
import threading

import httpx
import pytest

from bots.voice.child import pack
from bots.voice.endpoint import EndpointTranscriber
from bots.voice.errors import Cancelled, EngineFailed
from bots.voice.transcription import Options, Watch
from bots.voice.workers import endpoint as worker
from tests.voice.notes import note

KEY = "dummy-key-1234"


def work(url, name="short_speech.ogg", key=KEY, allow_private=True):
    """Run the worker's side in this process, which saves starting one for each case."""
    endpoint = {"url": url, "key": key, "allow_private": allow_private}
    request = {"endpoint": endpoint, "audio": pack(note(name).audio), "options": {}}
    return worker.handle(request, lambda *_: None)


def form(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in parts
    }


def test_it_sends_any_format_as_opus_with_the_options(serve):
    seen = []

    def answer(request):
        seen.append((request.path, request.headers["Authorization"], form(request)))
        return 200, {}, b'{"text": " Hello. "}'

    endpoint = EndpointTranscriber(f"{serve(answer)}/v1/", KEY, "large", allow_private=True)
    options = Options(language="en", vocabulary=("Django", "Celery"))
    assert endpoint.transcribe(note("phone.amr").audio, options, Watch()) == "Hello."
    [(path, authorization, fields)] = seen
    assert (path, authorization) == ("/v1/audio/transcriptions", f"Bearer {KEY}")
    assert b"OpusHead" in fields.pop("file")
    assert fields == {"model": b"large", "language": b"en", "prompt": b"Django, Celery"}
    assert KEY not in repr(endpoint)


def test_it_cancels_a_request_in_flight(serve):
    arrived, finished = threading.Event(), threading.Event()

    def answer(request):
        arrived.set()
        finished.wait()
        return 200, {}, b""

    class CancelOnArrival(Watch):
        def cancelled(self):
            return arrived.is_set()

    endpoint = EndpointTranscriber(serve(answer), KEY, allow_private=True)
    with pytest.raises(Cancelled):
        endpoint.transcribe(note("phone.amr").audio, Options(), CancelOnArrival())
    finished.set()


def test_it_does_not_send_silence(serve):
    assert work(serve(lambda request: (200, {}, b'{"text": "You"}')), "silence.ogg") == ""


@pytest.mark.parametrize(
    ("status", "key", "message"),
    [
        (401, KEY, "HTTP 401. Check its key"),
        (307, KEY, "HTTP 307. Check its URL"),
        (503, KEY, "HTTP 503. Try again"),
        (200, KEY, "holds no transcript"),
        (200, f"{KEY}\n", "Check its URL and key"),
    ],
)
def test_it_explains_a_failure_without_the_key(serve, status, key, message):
    url = serve(lambda request: (status, {"Location": "/"}, f'{{"error": "{KEY}"}}'.encode()))
    with pytest.raises(EngineFailed, match=message) as failure:
        work(url, key=key)
    assert KEY not in str(failure.value)


def test_it_refuses_a_private_endpoint_by_default(serve):
    with pytest.raises(EngineFailed, match="public https"):
        work(serve(lambda request: (200, {}, b'{"text": "Hi"}')), allow_private=False)


@pytest.mark.parametrize("private", ["127.0.0.1", "10.0.0.5", "::1", "::ffff:10.0.0.5"])
def test_it_requires_every_address_of_a_name_to_be_public(monkeypatch, private):
    addresses = ["93.184.216.34"]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [((a, 0),) for a in addresses])
    url = httpx.URL("https://speech.example")
    worker.require_public(url)
    addresses.append(private)
    with pytest.raises(EngineFailed, match="public https"):
        worker.require_public(url)
