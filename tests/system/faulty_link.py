"""A TCP relay between a daemon and its PostgreSQL server, which fails on request."""

import contextlib
import random
import socket
import threading


class FaultyLink:
    def __init__(self, server_port):
        self.server_port = server_port
        self.cut_share = 0  # of commits that write, whose reply is lost with the connection
        self.cut_count = 0
        self.stalls_a_write = False  # the next is passed on but for its end, and then nothing
        self.is_open = threading.Event()  # while it is not, nothing passes and nothing closes
        self.is_open.set()
        self.chance = random.Random(4)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.is_open.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(("127.0.0.1", self.server_port)) as server:
            is_cutting = threading.Event()
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self._replies, args=[server, client, is_cutting])
            replies.start()
            self._requests(client, server, is_cutting)
            replies.join()

    def _requests(self, client, server, is_cutting):
        writes = False
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                if writes and self.stalls_a_write and data.endswith(b"S\0\0\0\4"):  # a Sync
                    self.stalls_a_write = False
                    server.sendall(data[:-5])
                    data = data[-5:]
                    self.is_open.clear()
                self.is_open.wait()
                writes |= b"pg_advisory_xact_lock" in data
                if writes and b"COMMIT\0" in data and self.chance.random() < self.cut_share:
                    is_cutting.set()
                server.sendall(data)
        self._hang_up(server)

    def _replies(self, server, client, is_cutting):
        with contextlib.suppress(OSError):
            while (data := server.recv(65536)) and not is_cutting.is_set():
                self.is_open.wait()
                client.sendall(data)
        self.cut_count += is_cutting.is_set()
        self._hang_up(client)

    def _hang_up(self, end):
        self.is_open.wait()
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
