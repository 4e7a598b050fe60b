import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from skl_sls.cost import CostProfile
from skl_sls.cost._command import main
from skl_sls.datasets import load_openml

ARFF = """@relation toy
@attribute row numeric
@attribute count integer
@attribute size real
@attribute colour {red,green}
@attribute class {no,yes}
@data
""" + "".join(
    f"{i},{i % 7},{i / 4 if i else '?'},{('red', 'green', '?')[i % 3]},{('no', 'yes')[i % 2]}\n"
    for i in range(40)
)
ROWS = np.arange(40)
FRAME = pd.DataFrame(
    {
        "row": ROWS,
        "count": (ROWS % 7).astype(np.uint8),
        "size": np.where(ROWS, ROWS / 4, np.nan),
        "colour": pd.Categorical.from_codes(np.array([0, 1, -1])[ROWS % 3], ["red", "green"]),
        "class": pd.Categorical.from_codes(ROWS % 2, ["no", "yes"]),
    }
)
FEATURES = FRAME[["count", "size", "colour"]].astype({"count": float})
ROLES = {"default_target_attribute": "class", "row_id_attribute": "row"}


def cached_files(server):
    return sorted(path.name for path in server.cache.rglob("*") if path.is_file())


def put_in_cache(server, data_id, **content):
    """Lay a data set out as the client does, which spares the test a download."""
    from openml import config

    server.publish(data_id, **content)
    folder = Path(config.get_cache_directory(), "datasets", str(data_id))
    folder.mkdir(parents=True)
    (folder / "description.xml").write_bytes(server.files[f"/api/v1/xml/data/{data_id}"])
    (folder / "dataset.arff").write_text(content["arff"], encoding="utf-8")
    return folder


def assert_is_toy(X, y):
    assert_frame_equal(X, FEATURES)
    assert_series_equal(y, FRAME["class"])


def test_parquet_is_downloaded_once_and_then_read_from_the_cache(server):
    server.publish(7, arff=ARFF, parquet=FRAME.to_parquet(), **ROLES)
    handlers = list(logging.getLogger().handlers)
    assert_is_toy(*load_openml(7))
    assert cached_files(server) == ["dataset_7.pq", "description.xml"]
    assert logging.getLogger().handlers == handlers
    server.requests.clear()
    X, y = load_openml(7)
    assert_is_toy(X, y)
    assert X.attrs["name"] == "toy"
    assert server.requests == []


def test_arff_is_used_when_the_parquet_host_is_silent(server):
    server.publish(7, arff=ARFF, parquet=FRAME.to_parquet(), **ROLES)
    server.faults["pq"] = "silent"
    assert_is_toy(*load_openml(7, timeout=1))
    assert server.requests.count("/datasets/dataset_7.pq") == 1


@pytest.mark.parametrize(("fault", "file"), [("moved", "dataset_7.pq"), ("loop", "dataset.arff")])
def test_a_redirect_of_the_parquet_file_is_followed_but_not_forever(server, fault, file):
    server.publish(7, arff=ARFF, parquet=FRAME.to_parquet(), **ROLES)
    server.faults["pq"] = fault
    assert_is_toy(*load_openml(7))
    assert cached_files(server) == [file, "description.xml"]


def test_a_name_may_hold_commas(server):
    arff = ARFF.replace("row numeric", "'count,size' numeric").replace("class {", "'a, b' {")
    put_in_cache(
        server, 7, arff=arff, row_id_attribute="count,size", default_target_attribute="a, b"
    )
    X, y = load_openml(7)
    assert (list(X), y.name) == (["count", "size", "colour"], "a, b")
    put_in_cache(server, 8, arff=arff, ignore_attribute='"count,size","a, b", size')
    assert list(load_openml(8)[0]) == ["count", "colour"]


def test_a_download_that_moves_may_outlast_the_timeout(server):
    server.publish(7, arff=ARFF, **ROLES)
    server.faults["arff"] = "slow"
    assert_is_toy(*load_openml(7, timeout=1.2))


def test_the_cache_is_shared_with_the_openml_package(server):
    import openml

    server.publish(7, arff=ARFF, parquet=FRAME.to_parquet(), **ROLES)
    openml.datasets.get_dataset(7, download_data=True)
    server.requests.clear()
    assert_is_toy(*load_openml(7))
    assert server.requests == []


def test_a_broken_cache_is_replaced(server):
    folder = put_in_cache(server, 7, arff=ARFF, **ROLES)
    (folder / "dataset_7.pq").write_bytes(FRAME.to_parquet()[:100])
    assert_is_toy(*load_openml(7))
    assert cached_files(server) == ["dataset.arff", "description.xml"]


def test_an_unknown_id_is_named(server):
    with pytest.raises(ValueError, match=r"data set 99 from http://127.*Unknown dataset"):
        load_openml(99)
    assert cached_files(server) == []


@pytest.mark.parametrize(
    ("part", "fault", "cause"),
    [
        ("description", "silent", "timed out"),
        ("pq", "cut", "IncompleteRead"),
        ("arff", "stall", "timed out"),
    ],
)
def test_a_failed_download_names_the_cause_and_leaves_no_file(server, part, fault, cause):
    server.publish(7, arff=ARFF, parquet=FRAME.to_parquet() if part == "pq" else None, **ROLES)
    server.faults[part] = fault
    with pytest.raises(ConnectionError, match=f"Could not download data set 7 .*{cause}"):
        load_openml(7, timeout=1)
    assert cached_files(server) == []


def test_a_file_that_cannot_be_read_never_enters_the_cache(server):
    server.publish(7, arff=ARFF, parquet=b"<html>Log in to this network</html>", **ROLES)
    with pytest.raises(ConnectionError, match=r"data set 7 .* is unreadable"):
        load_openml(7)
    assert cached_files(server) == []


def test_a_server_that_is_down_gives_an_error_without_the_key(server, monkeypatch):
    from openml import config

    monkeypatch.setattr(config, "apikey", "made-up-key")
    server.shutdown()
    server.socket.close()
    with pytest.raises(ConnectionError, match="api_key") as caught:
        load_openml(7)
    assert "made-up-key" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "data_id"), [("gas-drift", 1476), ("bioresponse", 4134), ("CIFAR-10", 40927), ("7", 7)]
)
def test_a_name_stands_for_its_id(server, name, data_id):
    put_in_cache(server, data_id, arff=ARFF, **ROLES)
    assert_is_toy(*load_openml(name))


def test_rows_are_sampled_with_their_targets_and_repeatably(server):
    put_in_cache(server, 7, arff=ARFF, **ROLES)
    X, y = load_openml(7, max_rows=10)
    assert len(X) == 10
    assert X.index.is_monotonic_increasing
    assert_frame_equal(X, FEATURES.loc[X.index])
    assert_series_equal(y, FRAME["class"][X.index])
    assert list(load_openml(7, max_rows=10)[0].index) == list(X.index)
    assert list(load_openml(7, max_rows=10, random_state=1)[0].index) != list(X.index)
    assert_is_toy(*load_openml(7, max_rows=1000))


def test_sparse_arff_with_a_nominal_target_stays_sparse(server):
    arff = "@relation s\n@attribute a real\n@attribute b real\n@attribute y {n,p}\n@data\n"
    arff += "{0 1.5,2 p}\n{1 ?}\n{1 2}\n{}\n"
    put_in_cache(server, 7, arff=arff, format="Sparse_ARFF", default_target_attribute="y")
    X, y = load_openml(7)
    expected = [[1.5, 0], [0, np.nan], [0, 2], [0, 0]]
    np.testing.assert_array_equal(X.sparse.to_coo().toarray(), expected)
    assert list(y) == ["p", "n", "n", "n"]
    assert load_openml(7, target="a")[1].dtype == np.float64


def test_the_target_can_be_chosen(server):
    put_in_cache(server, 7, arff=ARFF, ignore_attribute="colour", **ROLES)
    X, y = load_openml(7, target="size")
    assert list(X.columns) == ["count", "class"]
    assert_series_equal(y, FRAME["size"])
    with pytest.raises(ValueError, match=r"target 'Class' is not a column .* 'class'"):
        load_openml(7, target="Class")


def test_several_targets_give_a_frame_and_none_gives_none(server):
    put_in_cache(server, 7, arff=ARFF, default_target_attribute="colour,class")
    put_in_cache(server, 8, arff=ARFF)
    assert_frame_equal(load_openml(7)[1], FRAME[["colour", "class"]])
    assert load_openml(8)[1] is None


@pytest.mark.parametrize(
    "bad",
    [
        {"data_id": "iris"},
        {"data_id": 0},
        {"data_id": 1.5},
        {"max_rows": 0},
        {"timeout": None},
        {"random_state": "x"},
    ],
    ids=str,
)
def test_bad_arguments_are_refused_before_any_request(server, bad):
    ((name, value),) = bad.items()
    with pytest.raises(ValueError, match=f"{name} must be .* got {value!r}"):
        load_openml(**{"data_id": 7, **bad})
    assert server.requests == []


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openml", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[openml\]"'):
        load_openml(7)


def test_the_command_reports_on_an_openml_table_with_categories_and_gaps(server, tmp_path):
    put_in_cache(server, 7, arff=ARFF, name="../<script>", **ROLES)
    page, folder = tmp_path / "report.html", tmp_path / "profiles"
    assert main(["7", "-e", "bayes", "--n-sizes", "3", "-o", str(page), "--json", str(folder)]) == 0
    profile = CostProfile.from_json(folder / "script_GaussianNB.json")
    assert (profile.name, profile.n_samples, profile.subsets.shape) == ("../<script>", 40, (3, 3))
    assert "../&lt;script&gt;" in page.read_text(encoding="utf-8")
