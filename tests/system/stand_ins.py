"""Servers that fail in ways the daemon will not, each on a loopback port of its own."""

import collections
import http.server
import json
import socket
import subprocess
import threading

import harness

Request = collections.namedtuple("Request", "path headers body")
STORED = (200, {"stored": 1, "duplicate": False})


class Handler(http.server.BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, body)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is None:
            return
        status, content, *headers = answer
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(content)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = respond

    def log_message(self, *arguments):
        pass


class StandInTestCase(harness.FolderTestCase):
    """Cleans up the servers and processes that a test starts."""

    def server(self, answer=lambda request: STORED):
        """Replies with answer(request): (status, JSON or bytes, *headers), or None to hang up."""
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def hanging_server(self):
        """Takes requests and never replies."""
        test_ended = threading.Event()
        server = self.server(lambda request: test_ended.wait() and None)
        self.addCleanup(test_ended.set)
        return server

    def dead_url(self):
        """A port that is ours, where nothing listens."""
        holder = socket.socket()
        self.addCleanup(holder.close)
        holder.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{holder.getsockname()[1]}"

    def real_daemon(self):
        daemon = harness.Daemon(self.folder)
        self.addCleanup(daemon.stop)
        return daemon.start()

    def start(self, *arguments, env=None, **options):
        """Starts the binary in the background, with its output in pipes."""
        process = subprocess.Popen([harness.BINARY, *map(str, arguments)], text=True,
                                   env=harness.environment(**(env or {})), stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        """Waits for a started process; returns its status, and the rest of its two outputs."""
        output, errors = process.communicate(timeout=harness.PATIENCE_SECONDS)
        return process.returncode, output, errors
