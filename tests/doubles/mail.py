"""An SMTP server and a stand-in for Resend, on loopback."""

import email.policy
import json
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler


class Smtp(socketserver.StreamRequestHandler):
    """Keeps (recipients, message), and refuses any recipient named nobody."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        self._converse()

    def _converse(self):
        recipients = []
        for line in self.rfile:
            verb, reply = line[:4].upper(), b"250 ok"
            if verb == b"EHLO":
                reply = b"250-hello\r\n250-STARTTLS\r\n250 AUTH PLAIN"
            elif verb == b"STAR":
                self.wfile.write(b"220 go on\r\n")
                with suppress(OSError):
                    self.request = self.server.tls.wrap_socket(self.request, server_side=True)
                    self.setup()
                    self._converse()
                self.request.close()
                return
            elif verb == b"AUTH":
                self.server.logins.append(line.split()[-1])
                reply = b"235 ok"
            elif verb == b"RCPT" and b"<nobody@" in line:
                reply = b"550 unknown"
            elif verb == b"RCPT":
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(data, policy=email.policy.default)
                self.server.received.append((recipients, message))
            self.wfile.write(reply + b"\r\n")


class Resend(BaseHTTPRequestHandler):
    """Keeps each request's JSON, and takes only keys that start with re_."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Authorization"].removeprefix("Bearer ")
        if accepted := self.path == "/emails" and key.startswith("re_"):
            self.server.received.append(body)
        self.send_response(200 if accepted else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"id": "1"} if accepted else {"message": key}).encode())

    def log_message(self, *args):
        pass


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.logins, server.port = [], [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
