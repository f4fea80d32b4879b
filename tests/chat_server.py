"""An OpenAI-compatible server on loopback, whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", **more):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 2}, **more}, {}


def failure(status, message="Sorry.", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.requests.append(request)
            self.server.authorizations.add(self.headers["Authorization"])
            number = len(self.server.requests)
        prompt = request["messages"][-1]["content"]
        answer = self.server.answer(prompt, number) if self.path == "/v1/chat/completions" else failure(404)
        if answer is None:
            self.close_connection = True
            return
        status, body, headers = completion(answer) if isinstance(answer, str) else answer
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **headers,
            }.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, address):
        pass


@contextmanager
def serving(answer):
    """`answer(prompt, number)` gives a reply's text, `(status, body, headers)`, or None to hang up."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.authorizations, server.lock = (
            answer,
            [],
            set(),
            threading.Lock(),
        )
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
