import doctest
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gannet


def test_the_example_runs():
    assert doctest.testmod(gannet) == (0, 2)


def test_rows_are_those_of_the_command_line(urls, command, tmp_path):
    (tmp_path / "urls.txt").write_text("\n".join(urls))
    (tmp_path / "block.txt").write_text("bit.ly/4")
    theirs = command("scan", "urls.txt", "--fpr", 0.01, "--block", "block.txt")
    ours = gannet.scan(pa.array(urls), fpr=0.01, block=tmp_path / "block.txt").to_pylist()
    assert {row["verdict"] for row in ours} == {"benign", "malicious", "invalid"}
    for own, other in zip(ours, theirs, strict=True):
        for key in ("url", "host", "judged", "score", "verdict", "list", "error"):
            assert own[key] == other.get(key)
        assert [reason["text"] for reason in own["reasons"]] == [r["text"] for r in other.get("reasons", [])]


@pytest.mark.parametrize(
    ("wrap", "kind"),
    [
        (tuple, pd.DataFrame),
        (iter, pd.DataFrame),
        (np.array, pd.DataFrame),
        (lambda urls: np.array(urls, object), pd.DataFrame),
        (lambda urls: pd.Series(urls, dtype="category"), pd.DataFrame),
        (lambda urls: pd.DataFrame({"when": 1, "URL": urls}), pd.DataFrame),
        (pl.Series, pl.DataFrame),
        (lambda urls: pl.DataFrame({"url": urls}), pl.DataFrame),
        (lambda urls: pa.array(["skipped", *urls], pa.large_string())[1:], pa.Table),
        (lambda urls: pa.table({"url": pa.chunked_array([urls[:2], urls[2:]])}), pa.Table),
    ],
)
def test_every_container_is_taken(urls, wrap, kind):
    result = gannet.scan(wrap(urls[:3]))
    assert isinstance(result, kind)
    assert np.asarray(result["score"]).tolist() == [gannet.score(url) for url in urls[:3]]


def test_missing_and_empty_input():
    result = gannet.scan(pd.Series(["example.com", None, np.nan, ""], index=[7, 5, 3, 1]))
    assert result["verdict"].to_dict() == {7: "benign", 5: "invalid", 3: "invalid", 1: "invalid"}
    assert list(gannet.scan([]).columns) == list(result.columns)
    assert len(gannet.scan("example.com")) == 1


def test_reasons_add_up():
    row = gannet.scan(pa.array(["example.com/a"]), explain=True).to_pylist()[0]
    assert len(row["reasons"]) > 3
    assert sum(reason["contribution"] for reason in row["reasons"]) == pytest.approx(
        row["raw_score"], abs=1e-3
    )


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: gannet.score("not a URL"), ValueError, "not a URL"),
        (lambda: gannet.score(5), TypeError, "str"),
        (lambda: gannet.score("http://a.example/\ud800"), ValueError, "surrogate"),
        (lambda: gannet.scan(5), TypeError, "sequence"),
        (lambda: gannet.scan(["a.example", 5]), TypeError, "text"),
        (lambda: gannet.scan(np.arange(3)), TypeError, "text"),
        (lambda: gannet.scan([b"\xff"]), TypeError, "text"),
        (lambda: gannet.scan(pd.DataFrame({"link": ["a.example"]})), ValueError, "`url`"),
        (lambda: gannet.scan(["a.example"], fpr=2), ValueError, "between 0 and 1"),
        (lambda: gannet.scan(["a.example"], allow="absent.txt"), ValueError, "absent.txt"),
        (lambda: gannet.scan(["a.example"], n_jobs=0), ValueError, "n_jobs"),
        (lambda: gannet.Detector.load(__file__), ValueError, "not a gannet model"),
        (lambda: gannet.Detector("builtin:url"), TypeError, "Detector.load"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_training_writes_the_command_lines_file(flows, command, tmp_path):
    flows[0].assign(label=flows[1]).to_csv(tmp_path / "flows.csv", index=False)
    command("train", "flows.csv", "-o", "theirs.gannet", "--set", "trees=20", "--json")
    trained = gannet.train(tmp_path / "flows.csv", settings={"trees": 20})
    pickle.loads(pickle.dumps(trained)).save(tmp_path / "ours.gannet")
    assert (tmp_path / "ours.gannet").read_bytes() == (tmp_path / "theirs.gannet").read_bytes()

    detector, shuffled = gannet.Detector.load(tmp_path / "theirs.gannet"), flows[0].iloc[:, ::-1]
    expected = [row["score"] for row in command("scan", "flows.csv", "--model", "theirs.gannet")]
    for table in (shuffled, pl.from_pandas(shuffled), pa.table(shuffled)):
        assert np.asarray(detector.scan(table)["score"]).tolist() == expected
    with pytest.raises(ValueError, match="seconds"):
        detector.scan(shuffled.drop(columns="seconds"))
    with pytest.raises(ValueError, match="`bytes` must hold numbers"):
        detector.scan(shuffled.assign(bytes="many"))


def test_training_tells_what_it_dropped(flows, tmp_path, caplog):
    flows[0].assign(label=flows[1], id=range(600)).to_csv(tmp_path / "flows.csv", index=False)
    gannet.train(tmp_path / "flows.csv", settings={"trees": 5})
    assert "dropped the column `id`" in caplog.text


def test_a_payload_model_is_refused_by_name(command, tmp_path):
    frame = pd.DataFrame({"payload": [f"{row}{'OR' * (row % 2)}" for row in range(60)], "label": [0, 1] * 30})
    frame.to_csv(tmp_path / "requests.csv", index=False)
    command("train", "requests.csv", "-o", "m", "--schema", "payload", "--learner", "logistic", "--json")
    with pytest.raises(ValueError, match="payload model"):
        gannet.scan(frame, model=tmp_path / "m")
