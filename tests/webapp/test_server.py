import http.client
import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
import tifffile
from helpers.reviews import NEW, copied, indices_of, label

import protloc
from protloc import InputError
from protloc.model.file import load_model
from protloc.runs.finished import FinishedRun
from protloc.runs.labels.labelling import Labelling
from protloc.runs.lock import lock_folder


class Client:
    """Sends paths and headers exactly as they are given."""

    def __init__(self, address):
        parts = urlsplit(address)
        self.host, self.port = parts.hostname, parts.port
        self.token = parts.query.removeprefix("token=")

    def send(self, path, body=None, **headers):
        """A path that does not start with `/` is taken as the page takes it, after the token."""
        path = path if path.startswith("/") else f"/{self.token}/{path}"
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=120)) as connection:
            connection.request(
                method, path, content, {"Content-Type": "application/json"} | headers
            )
            response = connection.getresponse()
            return response.status, response.read()

    def ask(self, path, body=None):
        status, content = self.send(path, body)
        assert status == 200, content
        return json.loads(content)

    def indices(self, query):
        return [cell["index"] for cell in self.ask(f"gallery?{query}")["cells"]]

    def image(self, path):
        return cv2.imdecode(np.frombuffer(self.send(f"image/{path}")[1], np.uint8), 1)[..., ::-1]

    def job(self, path, body):
        self.ask(path, body)
        while "doing" in (job := self.ask("job")):
            time.sleep(0.05)
        return job

    def retrain(self, recipe=None):
        job = self.job("retraining", {"recipe": recipe})
        return job.get("error") or self.ask("gallery")["report"]


def test_only_the_own_page_with_the_token_is_answered(result, serve):
    client, change = Client(serve(result)), {"indices": [0], "names": ["Cytosol"]}
    assert client.host == "127.0.0.1" and len(client.token) >= 32
    assert client.send(f"/?token={client.token}")[0] == 200
    for path in (
        "/",
        "/?token=",
        "/?token=%C3%A9",
        "/gallery",
        "//",
        f"/{client.token[:-1]}/gallery",
    ):
        assert client.send(path)[0] == 403
    assert client.send("/labels", change)[0] == 403
    for headers in (
        {"Host": f"example.invalid:{client.port}"},
        {"Host": "localhost"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{client.port + 1}"},
        {"Origin": "null"},
    ):
        assert client.send("gallery", **headers)[0] == 403
        assert client.send("labels", change, **headers)[0] == 403
    assert not (result / "labels.sqlite").exists()
    assert client.send("labels", change, Origin=f"http://127.0.0.1:{client.port}")[0] == 200


def test_no_file_is_served_but_the_pages_own(result, serve, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    client, up = Client(serve(result)), "../" * 20
    assert client.send("static/main.js")[0] == 200
    for path in (
        *("static/../api.py", "static/%2e%2e/api.py", "static/..%2fapi.py", "run.json", "docs"),
        *(f"static/{up}{tmp_path}/private.txt", f"static/{tmp_path}/private.txt"),
        *("../private.txt", "image/cell/-1", "image/cell/44", "prototype/0"),
    ):
        assert client.send(path)[0] == 404, path
    assert client.send("retraining", {"recipe": str(tmp_path / "private.txt")})[0] == 422
    assert client.send("labels", {"indices": [-1], "names": ["Cytosol"]})[0] == 409


def test_a_killed_server_has_lost_no_confirmed_label(result):
    command = [sys.executable, "-m", "protloc", "review", str(result), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = Client(server.stdout.readline().split()[1])
            for index in range(20):
                client.ask("labels", {"indices": [index], "names": [f"class {index}"]})
        finally:
            server.kill()
    labels = Labelling(FinishedRun(result)).decisions().labels
    assert labels == {index: f"class {index}" for index in range(20)}


def test_a_busy_port_and_a_folder_without_a_run_are_explained(result, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(InputError, match="--port"):
        protloc.review(result, port=busy.getsockname()[1], browser=False)
    with pytest.raises(InputError, match="not a protloc result"):
        protloc.review(tmp_path, browser=False)


def test_galleries_agree_with_the_table(result, serve, monkeypatch):
    run, client = label(result, N1=NEW).run, Client(serve(result))
    cells, counts = run.cells, client.ask("gallery")["counts"]
    assert dict(counts["called"]) == cells["predicted"].value_counts().to_dict()
    assert (
        client.indices("kind=cluster&key=1&order=by+image")
        == cells.index[cells["cluster"] == 1].tolist()
    )
    assert (np.diff(cells["novelty"][client.indices("order=most+unusual")]) <= 0).all()
    assert sorted(client.indices(f"kind=labelled&key={NEW}&hide_labelled=true")) == indices_of(
        run, "N1"
    )
    assert sorted(client.indices("search=n2")) == indices_of(run, "N2")
    assert client.indices("search=n1&hide_labelled=true") == client.indices("search=.*") == []
    monkeypatch.setattr("protloc.webapp.api.PAGE_SIZE", 20)
    assert sorted(index for page in (0, 1, 9) for index in client.indices(f"page={page}")) == list(
        range(44)
    )
    monkeypatch.setattr("protloc.webapp.galleries.DOUBT", 2)
    doubtful = cells.loc[Client(serve(result)).indices("kind=doubt")]
    assert doubtful["confidence"].is_monotonic_increasing
    assert set(doubtful["predicted"]) == {"Cytosol", "Nucleoplasm"}


def test_thumbnails_follow_channels_and_contrast(result, serve):
    client, middle = Client(serve(result)), np.s_[90:110, 90:110]
    protein, nucleus = (client.image(f"thumbnail/0?role={role}") for role in ("protein", "nucleus"))
    assert protein[middle].mean() < 80 < nucleus[middle].mean()  # The protein is in the cytosol.
    red, green, blue = client.image("cell/0?role=protein&role=nucleus")[270:290, 270:290].mean(
        axis=(0, 1)
    )
    assert blue > green > red
    darker, brighter = (
        client.image(f"thumbnail/0?role=protein&{q}") for q in ("black=0.3", "gain=2")
    )
    assert darker.mean() < protein.mean() < brighter.mean()
    assert client.image("thumbnail/43?role=protein&outlines=false").mean() < 60  # Noise stays dark.


def test_each_time_point_is_shown_with_its_own_outlines(screen, tmp_path):
    frames = [
        [
            tifffile.imread(screen.sheet.with_name(f"s1_{row}_{role}.tif"))
            for role in ("protein", "nucleus")
        ]
        for row in (1, 4)
    ]
    tifffile.imwrite(
        tmp_path / "movie.tif", np.array(frames), imagej=True, metadata={"axes": "TCYX"}
    )
    protloc.segment(tmp_path / "movie.tif", tmp_path / "result", channels="protein=1,nucleus=2")
    run = FinishedRun(tmp_path / "result")
    field, cells, ids = run.field(5)
    assert run.origin(5) == "movie.tif, frame 2, cell 2"
    np.testing.assert_array_equal(field.channels["protein"], frames[1][0])
    np.testing.assert_array_equal(cells.labels, FinishedRun(screen.result).field(12)[1].labels)
    assert list(ids) == [4, 5, 6, 7]
    assert "--channels protein=1,nucleus=2" in run.locate_command("my.model")


def test_a_changed_image_or_model_is_never_used(screen, result, serve, tmp_path):
    images = copied(screen.sheet.parent, tmp_path)
    shutil.copy(images / "s1_3_protein.tif", images / "s1_2_protein.tif")
    (images / "s1_3_nucleus.tif").unlink()
    record = json.loads((result / "run.json").read_text())
    (result / "run.json").write_text(
        json.dumps(record | {"model_file": str(tmp_path / "my.model")})
    )
    client = Client(serve(result, images / "sheet.csv"))
    assert "no longer there" in client.ask("gallery")["notices"][0]
    for index, message in ((4, b"row 2 has changed"), (8, b"no longer there")):
        status, content = client.send(f"image/thumbnail/{index}")
        assert status == 409 and message in content

    label(result, N1=NEW)
    protloc.learn(screen.model, result, tmp_path / "my.model")
    state = Client(serve(result)).ask("gallery")
    assert "has changed since" in state["notices"][0] and state["run_model"] is None
    assert Client(serve(result, model=screen.model)).ask("gallery")["notices"] == []

    (result / "cells.csv").touch()
    assert b"Another run" in client.send("image/thumbnail/20")[1]


def test_retraining_is_tested_only_where_that_is_honest(result, serve):
    client = Client(serve(result))
    assert "no labelled cell" in client.retrain()
    label(result, N1=NEW, C1="Cytosol", P1="Nucleoplasm")
    first = client.retrain()
    assert first["test"]["total"] is None and "too few" in first["test"]["notes"][0]
    content = (result / "retrained/model-1.model").read_bytes()

    # Labels that follow the image and not the pattern would pass a test on mixed cells.
    label(result, N1="A", N2="B", C1="B", C2="A", P1="artefact", DARK="artefact")
    test = client.retrain("default")["test"]
    assert test["total"]["n"] == 16 and test["total"]["after"] <= 4
    assert "Whole proteins" in test["notes"][0]
    assert (result / "retrained/model-1.model").read_bytes() == content
    assert load_model(result / "retrained/model-2.model").classifier.classes_ == ("A", "B")
    restarted, state = Client(serve(result)).ask("gallery"), client.ask("gallery")
    assert all(restarted[part] == state[part] for part in ("report", "cells", "counts", "model"))


def test_retraining_says_which_calls_moved_and_counts_unknown_as_not_right(result, serve):
    run = label(result, P1="Twin", P2="Twin", P3="Twin", N1="Nucleoplasm", N2="Nucleoplasm").run
    client = Client(serve(result))
    report = client.retrain()
    cells = client.ask("gallery?order=by+image")["cells"]
    before = run.cells["predicted"]
    taken = sum(before[c["index"]] == "Nucleoplasm" and c["predicted"] == "Twin" for c in cells)
    assert f"{taken} cells that were Nucleoplasm are now Twin." in report["changed"]
    assert report["taken_over"][0].startswith("Nucleoplasm lost")
    shown = before[indices_of(run, "N1", "N2")].tolist()
    index = report["test"]["classes"][0]
    assert index["unknown_before"] == shown.count("unknown") > 0
    assert index["before"] == shown.count("Nucleoplasm")
    client.job("update", {})
    assert "Nucleoplasm lost" in (result / "report.html").read_text()


def test_a_label_that_the_page_did_not_show_is_not_overwritten(result, serve):
    client, labelling = Client(serve(result)), label(result, C1="Cytosol")
    change = {"indices": [3, 4], "names": [NEW]}
    status, content = client.send("labels", change | {"shown": [[], []]})
    assert status == 409 and b"another tab" in content
    assert labelling.decisions().labels == dict.fromkeys(range(4), "Cytosol")
    client.ask("labels", change | {"shown": [["Cytosol"], []]})
    assert labelling.decisions().labels[3] == NEW


def test_an_update_does_not_drop_the_row_of_a_missing_image(screen, result, serve, tmp_path):
    images, table = copied(screen.sheet.parent, tmp_path), (result / "images.csv").read_bytes()
    (images / "s1_3_nucleus.tif").unlink()
    client = Client(serve(result, images / "sheet.csv"))
    assert "no longer there" in client.job("update", {})["error"]
    with lock_folder(result):
        assert "Another run is writing" in client.job("update", {})["error"]
    assert (result / "images.csv").read_bytes() == table


def test_the_report_stands_for_its_folder(result, tmp_path):
    label(result, N1=NEW)
    protloc.review(result / "report.html", export=tmp_path / "labels.csv")
    assert (tmp_path / "labels.csv").read_text().count(NEW) == 4


def test_cells_that_the_model_was_trained_on_are_not_tested(screen, serve, tmp_path):
    result = protloc.locate(screen.training, tmp_path, model=screen.model, jobs=1).path
    label(result, **{f"Cytosol {i}": "Cytosol" for i in range(4)})
    test = Client(serve(result)).retrain()["test"]
    assert test["total"] is None and "already trained" in test["notes"][0]


@pytest.mark.parametrize("command", ["segment", "measure"])
def test_a_run_with_no_model_gets_its_first(screen, serve, tmp_path, command):
    result = getattr(protloc, command)(screen.sheet, tmp_path, jobs=1).path
    client = Client(serve(result))
    state = client.ask("gallery")
    assert state["model"] is None and state["counts"]["called"] == []
    assert bool(state["counts"]["cluster"]) == (command == "measure")
    assert client.image("field/5?role=protein").shape == (800, 800, 3)
    run = label(result, N1=NEW, N2=NEW).run
    assert "two or more classes" in client.retrain()
    label(result, C1="Cytosol", C2="Cytosol")
    report = client.retrain()
    total = report["test"]["total"]
    assert (total["n"], total["before"], total["after"] + total["unknown_after"]) == (16, None, 16)
    assert report["changed"] == report["taken_over"] == []
    cells = client.ask("gallery?order=by+image")["cells"]
    assert {cells[index]["best_guess"] for index in indices_of(run, "N3", "N4")} == {NEW}
    assert {cells[index]["predicted"] for index in indices_of(run, "DARK")} == {"no signal"}


def test_retraining_works_again_once_the_label_store_does(result, serve):
    store = label(result, N1=NEW).store.path
    client, content = Client(serve(result)), store.read_bytes()
    store.write_bytes(b"not a database" * 100)
    assert client.send("retraining", {})[0] == 409
    store.write_bytes(content)
    assert client.retrain()["learned"] == f"{NEW} (4)"
