"""Stands between a controller and the real API server, and breaks things on request."""

import http.client
import json
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from rig import pki
from rig.layout import API_PORT, HUB_ADDRESS
from rig.system import run

EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}}


class Exchange(BaseHTTPRequestHandler):
    """The request that is being served. If a hook answers or hangs up, it goes no further."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        url = urlsplit(self.path)
        self.route, self.query = url.path, dict(parse_qsl(url.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.is_over = False
        self.server.log.append((self.command, self.route, self.query, time.monotonic()))
        self.server.before(self)
        if not self.is_over:
            self.forward()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def lists(self, plural):
        return self.command == "GET" and self.route.endswith(f"/{plural}") and not self.watches()

    def watches(self, plural=""):
        return "watch" in self.query and self.route.endswith(plural)

    def writes(self):
        return self.command != "GET" and "/leases" not in self.route

    def answer(self, status, body=b"", **headers):
        self.is_over = True
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self):
        self.is_over = self.close_connection = True

    def forward(self):
        upstream = http.client.HTTPSConnection(HUB_ADDRESS, API_PORT, context=self.server.trust)
        try:
            upstream.request(self.command, self.path, self.body or None, dict(self.headers))
            response = upstream.getresponse()
            if self.watches() and response.status == 200:
                self.stream(response)
                return
            self.status, self.reply = response.status, response.read()
            self.server.after(self)
            if not self.is_over:
                self.answer(self.status, self.reply)
        finally:
            upstream.close()

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def stream(self, events):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in events:
            self.server.on_event(self, line)
            if self.is_over:
                break
        self.send_chunk(b"")

    def expire(self):
        """For `on_event`: ends the watch as a server does that has compacted its history."""
        self.send_chunk(json.dumps(EXPIRED).encode() + b"\n")
        self.is_over = True

    def log_message(self, *_):
        pass


class Proxy(ThreadingHTTPServer):
    """Tests set three hooks, each of which gets the Exchange. `before` runs before a request is
    forwarded, and `after` before its reply is. `on_event` gets each line of a watch as well, and
    must send the line on itself."""

    request_queue_size = 128

    def __init__(self, rig, folder, token):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.folder = folder
        self.log = []
        self.trust = ssl.create_default_context(cafile=rig.ca)
        self.heal()
        self.rotate_certificate()

        (folder / "token").write_text(token)
        cluster = {"server": f"https://127.0.0.1:{self.server_port}"}
        cluster["certificate-authority"] = "proxy.crt"
        pki.write_kubeconfig(folder / "proxied", cluster, {"tokenFile": "token"})
        self.flag = f"--kubeconfig={folder / 'proxied'}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def heal(self):
        self.before = self.after = lambda exchange: None
        self.on_event = Exchange.send_chunk

    def rotate_certificate(self):
        """The certificate is self-signed, so this changes the authority too."""
        pair = (self.folder / "proxy.crt", self.folder / "proxy.key")
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        names = ("-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1")
        run("openssl", "req", "-x509", *key, *names, "-out", pair[0], "-keyout", pair[1])
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*pair)

    def finish_request(self, connection, address):
        with suppress(OSError, http.client.HTTPException):
            with self.tls.wrap_socket(connection, server_side=True) as secured:
                Exchange(secured, address, self)

    def sent(self, method):
        return [route for command, route, _, _ in list(self.log) if command == method]

    def has_watched(self, plural, since):
        """Whether the controller has opened a watch on that resource after the time `since`."""
        return any(
            "watch" in query and route.endswith(f"/{plural}") and moment > since
            for _, route, query, moment in list(self.log)
        )

    def close(self):
        self.heal()
        self.shutdown()
        self.server_close()
