"""A small HTTP server on 127.0.0.1, with ranges, delays, faults and a count of the bytes served.

`Server(folder)` runs on threads of this process. `ServerProcess(folder)` runs in its own, as a
benchmark needs, and sends files with sendfile. Both are context managers.
"""

import argparse
import collections
import contextlib
import email.utils
import json
import os
import random
import re
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    query: str
    headers: dict


class Server(socketserver.ThreadingTCPServer):
    """
    Attributes:
        delay: Seconds before each reply.
        fault: Called with each `Request`. It returns None for a good reply; a status; "drop" to
            reset the connection; "cut" to send half of the body; "short" to call that half the
            whole; or "hang" to say nothing until the server closes.
        ranges: Whether the Range header is honoured.
        validators: The headers that tell a file's version.
        conditions: Whether If-Match and If-Unmodified-Since are honoured.
        requests: The latest ones.
        served: The bytes of files that were sent.
        count, most_at_once: Of requests.
    """

    daemon_threads, block_on_close, request_queue_size = True, False, 512

    def __init__(self, folder, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.delay = Path(folder), delay
        self.fault = lambda request: None
        self.ranges, self.conditions, self.validators = True, True, ("ETag", "Last-Modified")
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.lock, self.closed, self.at_once = threading.Lock(), threading.Event(), 0
        self.reset()

    def reset(self):
        self.requests = collections.deque(maxlen=10_000)
        self.served = self.count = self.most_at_once = 0

    def fail(self, fault, times, where=lambda request: True):
        """The next `times` requests that `where` picks meet with `fault`."""
        left = iter(range(times))
        self.fault = lambda r: fault if where(r) and next(left, None) is not None else None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            while (line := self.rfile.readline().decode()) and not self.server.closed.is_set():
                method, target, _ = line.split()
                lines = iter(lambda: self.rfile.readline().decode().rstrip(), "")
                headers = {k.lower(): v.strip() for k, v in (h.split(":", 1) for h in lines)}
                path, _, query = target.partition("?")
                self.has_body = method != "HEAD"
                if self.answer(Request(urllib.parse.unquote(path), query, headers)) == "close":
                    return

    def answer(self, request):
        server = self.server
        if request.path == "/.stats":
            counts = {n: getattr(server, n) for n in ("served", "count", "most_at_once")}
            if request.query == "reset":
                server.reset()
            return self.reply(200, body=json.dumps(counts).encode())
        with server.lock:
            server.requests.append(request)
            server.count, server.at_once = server.count + 1, server.at_once + 1
            server.most_at_once = max(server.most_at_once, server.at_once)
            fault = server.fault(request)
        time.sleep(server.delay)
        with server.lock:
            server.at_once -= 1
        if fault == "hang":
            server.closed.wait()
        if fault in ("drop", "hang"):
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return "close"
        if isinstance(fault, int):
            return self.reply(fault)
        path = server.folder / os.path.normpath(request.path).lstrip("/")
        if path.is_dir():
            return self.list_folder(path, request)
        if not path.is_file():
            return self.reply(404)
        with path.open("rb") as file:
            return self.send_file(file, request.headers, fault)

    def list_folder(self, folder, request):
        if not request.path.endswith("/"):
            place = urllib.parse.quote(request.path) + "/" + (request.query and f"?{request.query}")
            return self.reply(301, {"Location": place})
        names = [urllib.parse.quote(p.name) + "/" * p.is_dir() for p in folder.iterdir()]
        page = "".join(f'<a href="{name}">{name}</a>' for name in ["../", "?C=N;O=D", *names])
        return self.reply(200, {"Content-Type": "text/html"}, page.encode())

    def send_file(self, file, asked, fault):
        server, found = self.server, os.fstat(file.fileno())
        tag, size = f'"{found.st_mtime_ns:x}-{found.st_size:x}"', found.st_size
        date = email.utils.formatdate(found.st_mtime, usegmt=True)
        versions = {"ETag": tag, "Last-Modified": date}
        headers = {name: versions[name] for name in server.validators}
        expected = asked.get("if-match", tag), asked.get("if-unmodified-since", date)
        if server.conditions and expected != (tag, date):
            return self.reply(412)
        status, start, count = 200, 0, size
        if server.ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d*)", asked.get("range", ""))):
            status, start = 206, int(span[1])
            count = min(int(span[2] or size) + 1, size) - start
            if start >= size:
                return self.reply(416, {"Content-Range": f"bytes */{size}"})
            headers["Content-Range"] = f"bytes {start}-{start + count - 1}/{size}"
        sent = count // 2 if fault else count
        self.reply(status, {**headers, "Content-Length": sent if fault == "short" else count})
        if self.has_body and sent:
            with server.lock:
                server.served += sent
            self.request.sendfile(file, start, sent)
        return "close" if fault == "cut" else None

    def reply(self, status, headers=None, body=b""):
        headers = {"Content-Length": len(body), **(headers or {})}
        lines = [f"HTTP/1.1 {status} ", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        self.request.sendall("\r\n".join(lines).encode() + body * self.has_body)


class ServerProcess:
    """`faults` is the share of requests that get a 503, a dropped connection or a cut reply."""

    def __init__(self, folder, delay=0.0, faults=0.0):
        command = [sys.executable, __file__, str(folder), f"--delay={delay}", f"--faults={faults}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, **pipes, text=True)
        self.url = self.process.stdout.readline().strip()

    def stats(self, reset=False):
        """`served`, `count` and `most_at_once`."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.url}/.stats{'?reset' * reset}") as reply:
            return json.load(reply)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints its URL, and serves until stdin closes.")
    parser.add_argument("folder")
    parser.add_argument("--delay", type=float, default=0.0)
    parser.add_argument("--faults", type=float, default=0.0)
    given, draws = parser.parse_args(), random.Random(0)
    weights = [given.faults / 3] * 3 + [1 - given.faults]
    with Server(given.folder, given.delay) as running:
        running.fault = lambda _: draws.choices([503, "drop", "cut", None], weights)[0]
        print(running.url, flush=True)
        sys.stdin.read()
