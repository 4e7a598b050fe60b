"""The journal, around an objective that is a table."""

import errno
import json
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from skl_sls._checkpoint._journal import Journal
from skl_sls.search._objective import NO_FLIP, Batch, Failure, flipped

N_BITS = 4
PROBLEM = {"data": "these"}
TABLE = np.random.default_rng(0).random((2**N_BITS, 3))
BASE = np.array([True, False, True, False])
ALL = np.array([NO_FLIP, 0, 1, 2, 3])


class Table:
    """Fails on subset 7, times out on 13 after 2 s, races, and answers two flips at a time."""

    def __init__(self):
        self.asked = []

    def __call__(self, base, flips, floor=None):
        for start in range(0, len(flips), 2):
            numbers = [flipped(base, flip) @ [1, 2, 4, 8] for flip in flips[start : start + 2]]
            self.asked += numbers
            folds, failures = TABLE[numbers], {}
            for row, number in enumerate(numbers):
                if floor is not None and folds[row, 0] < floor[0]:
                    folds[row, 1:], failures[row] = np.nan, Failure("raced", "behind")
                elif number in (7, 13):
                    folds[row, 1:] = np.nan
                    failures[row] = Failure("failed" if number == 7 else "timeout", 'é "\n')
            yield Batch(folds, np.full(len(numbers), 2.0), failures)


def rows(batches):
    return [
        (batch.folds[row].tobytes(), batch.seconds[row], batch.failures.get(row))
        for batch in batches
        for row in range(len(batch.folds))
    ]


def ask(path, base=BASE, flips=ALL, floor=None, tag="search", timeout=2.0):
    table = Table()
    with Journal(path, PROBLEM, N_BITS, timeout=timeout) as journal:
        answers = rows(journal.wrap(tag, table)(base, flips, floor))
    assert answers == rows(Table()(base, flips, floor))
    return table.asked


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def test_a_second_run_asks_nothing_and_writes_nothing(path):
    assert len(ask(path)) == 5
    written = path.read_bytes()
    assert ask(path) == []
    assert path.read_bytes() == written


def test_answers_are_found_by_subset_from_any_base(path):
    ask(path)
    assert ask(path, flipped(BASE, 1), np.array([0, 1, NO_FLIP, 3])) == [6, 15]


def test_tags_keep_objectives_apart(path):
    ask(path)
    assert len(ask(path, tag="fresh folds")) == 5


def test_a_timeout_is_tried_again_with_more_time(path):
    ask(path)
    assert ask(path, timeout=1.0) == []
    assert ask(path, timeout=3.0) == [13]


_questions = st.tuples(
    st.lists(st.booleans(), min_size=N_BITS, max_size=N_BITS).map(np.array),
    st.lists(st.sampled_from(ALL), min_size=1, unique=True).map(np.array),
    st.sampled_from([None, np.array([0.3, -np.inf, 0]), np.array([0.7, -np.inf, 0])]),
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(_questions, max_size=6))
def test_any_questions_under_any_floors_get_the_objectives_own_answers(tmp_path_factory, questions):
    path = tmp_path_factory.mktemp("journal") / "run.jsonl"
    for question in questions:
        ask(path, *question)
    assert not any(ask(path, *question) for question in questions)


def test_a_journal_cut_at_any_byte_resumes(path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    ask(path)
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        n_batches = max(0, whole[:size].count(b"\n") - 1)
        assert len(ask(path)) == 5 - 2 * n_batches
        assert path.read_bytes() == whole


def test_a_damaged_line_costs_its_own_answers_alone(path):
    first = ask(path)
    path.write_bytes(path.read_bytes().replace(b'"folds":"', b'"folds":"A', 1))
    assert ask(path) == first[:2]


def test_notes_keep_their_first_value(path):
    for value in (0.1, 0.2):
        with Journal(path, PROBLEM, N_BITS) as journal:
            assert journal.remember("cost", lambda value=value: (value, 1)) == [0.1, 1]


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b'{"a": 1}', b"\n", b"\x80\x04\x95", bytes(99)])
def test_another_kind_of_file_is_refused_and_untouched(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is not a journal"):
        ask(path)
    assert path.read_bytes() == content


def test_another_problems_journal_keeps_even_its_torn_line(path):
    ask(path)
    torn = path.read_bytes()[:-5]
    path.write_bytes(torn)
    with pytest.raises(ValueError, match="data was these and is now those"):
        Journal(path, {"data": "those"}, N_BITS)
    assert path.read_bytes() == torn


def test_a_long_description_is_shown_where_it_differs(path):
    before, now = ({"model": f"{'a' * 999}, C={value}, {'z' * 999}"} for value in (1, 2))
    with Journal(path, before, N_BITS):
        pass
    with pytest.raises(ValueError, match=r"was \.\.\.a{1,99}, C=1, z+\.\.\. and .* C=2"):
        Journal(path, now, N_BITS)


def test_a_later_version_is_refused(path):
    line = b'{"format":"skl_sls journal","version":2'
    path.write_bytes(line + b',"crc":"%08x"}\n' % zlib.crc32(line))
    with pytest.raises(ValueError, match="version 2"):
        ask(path)


def test_a_second_writer_is_refused(path):
    with Journal(path, PROBLEM, N_BITS), pytest.raises(ValueError, match="in use by another fit"):
        ask(path)
    assert len(ask(path)) == 5


def test_in_a_folder_each_problem_and_each_writer_has_a_file(tmp_path):
    with Journal(tmp_path, PROBLEM, N_BITS), Journal(tmp_path, {"data": "those"}, N_BITS):
        ask(tmp_path)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_full_disk_warns_once_and_the_journal_catches_up(path):
    class Full:
        """Takes a few more bytes, and then none."""

        def __init__(self, file):
            self.file, self.room = file, 20

        def write(self, data):
            if not self.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            written, self.room = self.file.write(data[: self.room]), 0
            return written

    with Journal(path, PROBLEM, N_BITS) as journal:
        full = journal._file._file = Full(journal._file._file)
        with pytest.warns(UserWarning, match="No space left") as caught:
            answers = rows(journal.wrap("search", Table())(BASE, ALL))
        journal._file._file = full.file
    assert len(caught) == 1
    assert answers == rows(Table()(BASE, ALL))
    assert ask(path) == []


def test_pandas_and_json_read_it(path):
    ask(path)
    assert pd.read_json(path, lines=True)["tag"].dropna().tolist() == ["search"] * 3
    assert json.loads(path.read_text().splitlines()[0])["problem"] == PROBLEM
