import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.voice.models import piper_voice, whisper_model  # noqa: F401


@pytest.fixture
def serve():
    """Start a loopback server whose answers are `answer(request) -> (status, headers, body)`."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = respond

            def log_message(self, *args):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def hub(serve, monkeypatch):
    """Stand in for the Hugging Face Hub. Fill the dictionary with {URL path: local file}."""
    files = {}

    def answer(request):
        if request.path not in files:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        file = files[request.path]
        return 200, {"X-Repo-Commit": "0" * 40, "ETag": '"v1"'}, file.read_bytes()

    monkeypatch.setenv("HF_ENDPOINT", serve(answer))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    return files
