"""An HTTP proxy on loopback, in front of one store, that spoils the requests a test picks."""

import http.client
import pickle
import socket
import struct
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from multiprocessing.managers import BaseManager
from urllib.parse import unquote

from tests.spark.deployed.support import LOOPBACK

CUT_REQUEST, CUT_ANSWER, LOSE_ANSWER = "cut request", "cut answer", "lose answer"
_OF_ONE_CONNECTION = {"connection", "keep-alive", "transfer-encoding", "expect"}


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.target = unquote(self.path)
        fault = self.server.rule(self)
        self.server.seen.append(fault is not None)
        if fault == CUT_REQUEST:
            self.rfile.read(int(self.headers.get("Content-Length", 0)) // 2)
            return self.reset()
        body = self.read_body()
        answer = fault if isinstance(fault, Answer) else self.forward(body)
        if fault == LOSE_ANSWER:
            return self.reset()
        self.send_response_only(answer.status)
        for name, value in ({"content-length": len(answer.body)} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if fault == CUT_ANSWER and answer.body:
            self.wfile.write(answer.body[: len(answer.body) // 2])
            return self.reset()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = serve

    def handle_expect_100(self):
        """Not for an empty body: Azure's client aborts if "100 Continue" and an error reach it together."""
        return self.headers.get("Content-Length") == "0" or super().handle_expect_100()

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def forward(self, body):
        headers = {
            name: value for name, value in self.headers.items() if name.lower() not in _OF_ONE_CONNECTION
        }
        with closing(http.client.HTTPConnection(LOOPBACK, self.server.store_port)) as store:
            store.request(self.command, self.path, body or None, headers)
            answer = store.getresponse()
            headers = {name.lower(): value for name, value in answer.getheaders()}
            kept = {name: value for name, value in headers.items() if name not in _OF_ONE_CONNECTION}
            return self.as_googles_store(Answer(answer.status, answer.read(), kept))

    def as_googles_store(self, answer):
        """Its emulator claims a byte of an upload that has none, and forgets one that is finished."""
        if answer.status == 308 and answer.headers.get("range") == "bytes=0-0":
            del answer.headers["range"]
        if "upload_id=" in self.path and answer.status == 200:
            self.server.finished_uploads[self.path] = answer
        return self.server.finished_uploads.get(self.path, answer)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, store_port):
        super().__init__((LOOPBACK, 0), _Handler)
        self.store_port, self.seen, self.rule = store_port, [], lambda request: None
        self.finished_uploads = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def url(self):
        return f"http://{LOOPBACK}:{self.server_port}"

    def follow(self, pickled_rule):
        self.seen, self.rule = [], pickle.loads(pickled_rule)

    def faults(self):
        """For each request since the rule was set, whether it was spoiled."""
        return self.seen

    def handle_error(self, *_):
        """Clients may hang up."""


class _Manager(BaseManager):
    pass


_Manager.register("Server", _Server, exposed=["url", "follow", "faults"])


@contextmanager
def proxy_for(port):
    """In a process of its own, since pyarrow holds Python's lock during some requests."""
    with _Manager(ctx=get_context("spawn")) as manager:
        yield manager.Server(port)
