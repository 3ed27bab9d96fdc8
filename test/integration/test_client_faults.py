"""lib/kube against a scripted server, for faults that a real one cannot be asked for."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from rig import pki
from rig.system import BUILD
from support.api import eventually
from support.process import Process


def item(name, version, value="", uid=None):
    metadata = {"name": name, "uid": uid or name, "resourceVersion": str(version)}
    return {"metadata": metadata, "data": {"value": value}}


def page(version, *items, more=""):
    body = {"metadata": {"resourceVersion": str(version), "continue": more}, "items": items}
    return 200, json.dumps(body).encode()


def events(*pairs, cut=0):
    lines = [json.dumps({"type": kind, "object": body}, ensure_ascii=False) for kind, body in pairs]
    text = "".join(line + "\n" for line in lines).encode()
    return 200, text[: len(text) - cut]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.queries.append(dict(parse_qsl(urlsplit(self.path).query)))
        if not self.server.script:
            self.server.finished.wait()
            return

        status, body = self.server.script.pop(0)
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        if status == 429:
            self.send_header("Retry-After", "0")
        self.end_headers()

        # A byte at a time, so that events are split everywhere, also inside characters.
        for byte in body:
            self.wfile.write(b"1\r\n%c\r\n" % byte)
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def play(tmp_path):
    """Returns a function that runs the driver against a script of replies. That function returns
    the driver's output and its queries, including the last one, which gets no answer."""

    def run(*script):
        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            server.script, server.queries, server.finished = list(script), [], threading.Event()
            threading.Thread(target=server.serve_forever).start()
            url = f"http://127.0.0.1:{server.server_port}"
            pki.write_kubeconfig(tmp_path / "config", {"server": url}, {})
            command = [BUILD / "sanitized/test/informer-driver", "space", ""]
            environment = {"KUBECONFIG": str(tmp_path / "config"), "no_proxy": "*"}
            driver = Process(tmp_path, "driver", command, **environment)
            try:
                eventually(lambda: len(server.queries) > len(script))
                driver.stop()
            finally:
                driver.kill()
                server.finished.set()
                server.shutdown()
        return driver.output().splitlines(), server.queries

    return run


GONE = {"kind": "Status", "code": 410, "message": "too old resource version"}


@pytest.mark.parametrize("expiry", [events(("ERROR", GONE)), (410, json.dumps(GONE).encode())])
def test_an_expired_watch_relists_and_gives_tombstones(play, expiry):
    output, queries = play(page(10, item("a", 1)), expiry, page(20))
    assert output == ["add a=", "listed", "tombstone a=", "listed"]
    assert "resourceVersion" not in queries[2]
    assert queries[3]["resourceVersion"] == "20"


def test_an_expired_continuation_discards_its_pages(play):
    output, queries = play(page(10, item("a", 1), more="x&y"), (410, b"{}"), page(20, item("b", 2)))
    assert output == ["add b=", "listed"]
    assert queries[:3] == [{"limit": "500"}, {"limit": "500", "continue": "x&y"}, {}]


def test_a_watch_resumes_from_its_last_whole_event(play):
    bookmark = ("BOOKMARK", {"metadata": {"resourceVersion": "15"}})
    stream = events(("ADDED", item("a", 11, "€é")), bookmark, ("ADDED", item("b", 16)), cut=1)
    output, queries = play(page(10), stream)
    assert output == ["listed", "add a=€é"]
    assert queries[2]["resourceVersion"] == "15"
    assert queries[2]["allowWatchBookmarks"] == "true"


def test_a_busy_or_broken_server_is_tried_again_without_a_relist(play):
    output, queries = play((429, b""), (502, b"<html>"), page(10), (429, b""), events())
    assert output == ["listed"]
    assert [query.get("resourceVersion") for query in queries[3:]] == ["10"] * 3


def test_one_unreadable_object_does_not_stop_the_others(play):
    deep = item("deep", 2)
    for _ in range(300):
        deep["data"] = {"inner": deep["data"]}
    output, _ = play(page(10, deep, item("a", 3)))
    assert output == ["add a=", "listed"]
