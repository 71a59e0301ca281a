import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sklmulti.datasets import _mulan, fetch_mulan

HEADER = b"@relation toy\n@attribute x real\n@attribute tag {0,1}\n@data\n"
FILES = {
    "train": ("toy-train.arff", HEADER + b"2,1\n3,0\n"),
    "test": ("toy-test.arff", HEADER + b"5,1\n"),
    "labels": ("toy.xml", b'<labels><label name="tag"/></labels>'),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", len(content) + self.server.bytes_lost)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        """Keep the tests' output clean."""


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A server on loopback, which takes the place of the real one in every test."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {f"/toy/{name}": content for name, content in FILES.values()}
        server.requests, server.bytes_lost = [], 0
        pins = {
            k: hashlib.sha256(content).hexdigest() for k, (_, content) in FILES.items()
        }
        monkeypatch.setitem(_mulan._SHA256, "toy", pins)
        monkeypatch.setattr(_mulan, "_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_each_file_is_downloaded_once(server, tmp_path):
    for subset, features in [("train", [[2], [3]]), ("test", [[5]])] * 2:
        dataset = fetch_mulan("toy", subset=subset, data_home=tmp_path)
        assert dataset.data.toarray().tolist() == features
    assert sorted(server.requests) == sorted(server.files)
    cached = {path.name: path.read_bytes() for path in (tmp_path / "toy").iterdir()}
    assert cached == dict(FILES.values())


def test_default_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKLMULTI_DATA", str(tmp_path / "chosen"))
    fetch_mulan("toy")
    assert (tmp_path / "chosen" / "toy" / "toy.xml").is_file()
    monkeypatch.delenv("SKLMULTI_DATA")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    fetch_mulan("toy")
    assert (tmp_path / "sklmulti_data" / "toy" / "toy.xml").is_file()


@pytest.mark.parametrize(
    ("content", "bytes_lost", "cause"),
    [(None, 0, "404"), (b"<html>Log in</html>", 0, "SHA-256"), (b"<lab", 9, "SHA-256")],
)
def test_a_failed_download_leaves_nothing(content, bytes_lost, cause, server, tmp_path):
    server.files["/toy/toy.xml"], server.bytes_lost = content, bytes_lost
    with pytest.raises(OSError, match=cause) as caught:
        fetch_mulan("toy", data_home=tmp_path)
    assert f"Put these files in {tmp_path / 'toy'}" in str(caught.value)
    assert f"{_mulan._URL}/toy/toy.xml" in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_a_dropped_connection_says_what_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setattr(Handler, "do_GET", lambda self: None)
    with pytest.raises(OSError, match=r"Put these files in .*\n.*toy-train\.arff"):
        fetch_mulan("toy", data_home=tmp_path)


def test_downloads_can_be_forbidden(server, tmp_path):
    with pytest.raises(OSError, match="download_if_missing is False"):
        fetch_mulan("toy", data_home=tmp_path, download_if_missing=False)
    assert not server.requests


def test_an_edited_file_is_refused_and_kept(tmp_path):
    fetch_mulan("toy", data_home=tmp_path)
    path = tmp_path / "toy" / "toy-train.arff"
    path.write_bytes(HEADER)
    with pytest.raises(OSError, match=r"toy-train\.arff does not have the SHA-256"):
        fetch_mulan("toy", data_home=tmp_path)
    assert path.read_bytes() == HEADER


@pytest.mark.parametrize(
    "bad", [{"name": "../toy"}, {"subset": "labels"}, {"data_home": 3}]
)
def test_bad_arguments(bad, tmp_path):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        fetch_mulan(**{"name": "toy", "data_home": tmp_path} | bad)


@pytest.mark.parametrize(
    ("name", "n_train", "n_test", "n_features", "n_labels"),
    [
        ("bibtex", 4880, 2515, 1836, 159),
        ("delicious", 12920, 3185, 500, 983),
        ("emotions", 391, 202, 72, 6),
        ("enron", 1123, 579, 1001, 53),
        ("medical", 333, 645, 1449, 45),
        ("yeast", 1500, 917, 103, 14),
    ],
)
def test_the_real_cache(name, n_train, n_test, n_features, n_labels, data_home, server):
    for subset, n_rows in [("train", n_train), ("test", n_test)]:
        dataset = fetch_mulan(name, subset=subset, data_home=data_home)
        assert dataset.data.shape == (n_rows, n_features)
        assert dataset.target.shape == (n_rows, n_labels)
    assert not server.requests


def test_medical_follows_its_xml_not_its_relation(data_home):
    names = fetch_mulan("medical", data_home=data_home).target_names
    assert all(name.startswith("Class-") for name in names)
