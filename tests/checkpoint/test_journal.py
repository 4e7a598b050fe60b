"""The journal, around an objective that is a table."""

import errno
import json
import warnings
import zlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from skl_sls._checkpoint import FileJournal as Journal
from skl_sls.evaluation import CachedEvaluator, Evaluator, FoldResult, Request, Results
from skl_sls.search import NO_FLIP, Failure, flipped

N_BITS = 4
PROBLEM = {"data": "these"}
TABLE = np.random.default_rng(0).random((2**N_BITS, 3))
BASE = np.array([True, False, True, False])
ALL = np.array([NO_FLIP, 0, 1, 2, 3])
RACED = Failure("raced", "It was behind after its first folds.")
TIMEOUT = Failure("timeout", "It ran for longer than eval_timeout.")
FOLDS = [(np.array([0]), np.array([fold])) for fold in (1, 2, 3)]


class Table(Evaluator):
    """On the second fold, subset 7 fails and 13 times out after 2 s. It races its subsets."""

    name, refits, pooled = "table", True, False

    def __init__(self, table=TABLE):
        self.table, self.asked = table, []

    def close(self):
        pass

    def fold(self, number, fold):
        if fold == 1 and number in (7, 13):
            if number == 13:
                return FoldResult(np.nan, 2.0, TIMEOUT)
            return FoldResult(np.nan, 0.5, Failure("failed", 'é "\n'))
        return FoldResult(
            self.table[number, fold], 0.25 / (1 + fold), part_scores=self.table[:, fold]
        )

    def evaluate(self, requests):
        for request in requests:
            for flip in request.flips:
                number = flipped(request.mask, flip) @ [1, 2, 4, 8]
                self.asked.append(number if request.fold is None else (number, request.fold))
                if request.fold is not None:
                    yield Results.of_fold(self.fold(number, request.fold))
                    continue
                folds = [self.fold(number, fold) for fold in range(3)]
                floor = request.racing_threshold
                if floor is not None and folds[0].score < floor[0]:
                    yield Results.of_subset(folds[:1], 3, RACED)
                elif failure := folds[1].failure:
                    yield Results.of_subset(folds[:2], 3, failure)
                else:
                    yield Results.of_subset(folds, 3, None)


def rows(batches):
    return [
        (batch.folds[row].tobytes(), batch.seconds[row], batch.failures.get(row))
        for batch in batches
        for row in range(len(batch.folds))
    ]


def cached(journal, tag, table, timeout=2.0):
    """Return a journalled cache that is past its check of the earlier scores."""
    problem = SimpleNamespace(folds=FOLDS, pooled=table.pooled, pooled_further=())
    cache = CachedEvaluator(table, problem, N_BITS, timeout)
    journal.attach(tag, cache)
    table.asked.clear()
    return cache


def ask(path, base=BASE, flips=ALL, floor=None, tag="search", timeout=2.0):
    table = Table()
    with Journal(path, PROBLEM) as journal:
        answers = rows(cached(journal, tag, table, timeout)(base, flips, floor))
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


def test_another_evaluator_starts_afresh_with_a_warning(path):
    ask(path)
    other = Table()
    other.name = "other"
    with Journal(path, PROBLEM) as journal, pytest.warns(UserWarning, match="another evaluator"):
        rows(cached(journal, "search", other)(BASE, ALL))
    assert len(other.asked) == 5


def test_a_refused_run_takes_back_what_it_wrote_first(path):
    ask(path)
    before = path.read_bytes()
    with Journal(path, PROBLEM) as journal:
        rows(cached(journal, "probe", Table(TABLE / 2))(BASE, ALL))
        with pytest.raises(ValueError, match="another scorer"):
            rows(cached(journal, "search", Table(TABLE / 2))(BASE, ALL))
    assert path.read_bytes() == before


@pytest.mark.filterwarnings("ignore:.*starts afresh")
def test_in_a_folder_another_model_gets_no_answer_even_where_its_scores_agree(tmp_path):
    for table in (TABLE, TABLE / 2):
        unscored = Table(TABLE * 0)
        with Journal(tmp_path, PROBLEM) as journal:
            rows(cached(journal, "search", Table(table))(BASE, ALL))
            rows(cached(journal, "importances", unscored)(BASE, ALL))
        assert unscored.asked == [5, 4, 7, 1, 13]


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
    ask(path, flips=ALL[1:3])
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        n_whole = max(0, whole[:size].count(b"\n") - 1)
        assert len(ask(path, flips=ALL[1:3])) == 2 - n_whole
        assert path.read_bytes() == whole


def test_a_damaged_line_costs_its_own_answers_alone(path):
    first = ask(path)
    path.write_bytes(path.read_bytes().replace(b'"scores":"', b'"scores":"A', 1))
    assert ask(path) == first[:1]


def subset(number):
    return np.array([number >> bit & 1 for bit in range(N_BITS)], dtype=bool)


def ask_each(path, questions, table=TABLE, timeout=2.0):
    requests = [Request(subset(number), *rest) for number, *rest in questions]
    asked = Table(table)
    with Journal(path, PROBLEM) as journal:
        results = list(cached(journal, "search", asked, timeout).score_each(requests))
    np.testing.assert_equal(results, list(Table(table).score_each(requests)))
    return asked.asked


def test_single_folds_replay_with_their_part_scores_and_failures(path):
    first = [(5, 0), (7, 1), (13, 1), (6, 1)]
    assert len(ask_each(path, first)) == 4
    assert ask_each(path, [(5, 1), *first]) == [(5, 1)]
    assert ask_each(path, first, timeout=3.0) == [(13, 1)]


def test_pooled_results_replay_by_whole_rounds_alone(path):
    class Pooled(Table):
        """A score depends on all the subsets of its round, which here has two folds."""

        pooled = True

        def evaluate(self, requests):
            results = [one.details for one in super().evaluate(requests)]
            total = sum(result.score for result in results)
            yield from (Results.of_fold(FoldResult(total + one.score, 1.0)) for one in results)

    def run(*numbers):
        requests = [Request(subset(number), place % 2) for place, number in enumerate(numbers)]
        table = Pooled()
        with Journal(path, PROBLEM) as journal:
            results = list(cached(journal, "search", table).score_each(requests))
        assert results == list(Pooled().score_each(requests))
        return [number for number, _ in table.asked]

    assert (run(1, 2), run(3, 4)) == ([1, 2], [3, 4])
    path.write_bytes(path.read_bytes()[:-9])
    assert (run(1, 2), run(3, 4), run(1, 4)) == ([], [3, 4], [1, 4])
    assert run(1, 4) == run(3, 4) == run(1, 2) == []


def test_single_folds_answer_for_a_neighbour_once_they_settle_its_fate(path):
    ask_each(path, [(5, 0), (5, 1), (5, 2), (4, 0), (7, 0), (7, 1), (1, 0), (1, 1)])
    assert ask(path, flips=ALL[:2], floor=np.array([0.9, -np.inf, 0])) == []
    assert ask(path) == [4, 1, 13]


def test_each_fold_is_on_disk_before_the_next_is_scored(path):
    with Journal(path, PROBLEM) as journal:
        requests = [Request(BASE, fold) for fold in range(3)]
        for done, _ in enumerate(cached(journal, "search", Table()).score_each(requests), 1):
            assert path.read_bytes().count(b'"fold"') == done


@pytest.mark.parametrize("first_run", [ask, lambda path: ask_each(path, [(5, 0), (15, 1)])])
def test_scores_that_no_longer_hold_are_refused(path, first_run):
    first_run(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another scorer or model: a subset that scored"):
        ask_each(path, [(1, 0)], TABLE + 1e-4)
    assert path.read_bytes() == before


@pytest.mark.parametrize("column", range(N_BITS))
def test_a_change_that_touches_one_column_alone_is_found(path, column):
    ask_each(path, [(2**bit, 0) for bit in range(N_BITS)])
    with pytest.raises(ValueError, match="another scorer"):
        ask_each(path, [(1, 0)], TABLE - (np.arange(16)[:, None] >> column & 1))


def test_in_a_folder_other_scores_start_afresh_with_a_warning_and_both_resume(tmp_path):
    ask_each(tmp_path, [(5, 0)])
    with pytest.warns(UserWarning, match="starts afresh"):
        assert ask_each(tmp_path, [(5, 0)], TABLE / 2) == [(5, 0)]
    with warnings.catch_warnings(action="error"):
        assert ask_each(tmp_path, [(5, 0)], TABLE / 2) == ask_each(tmp_path, [(5, 0)]) == []


def test_scores_that_move_by_chance_resume_unless_they_have_moved_further(path):
    rng = np.random.default_rng(0)

    class Unseeded(Table):
        def fold(self, number, fold):
            return FoldResult(self.table[number, fold] + rng.normal(scale=0.01), 1.0)

    def run(table):
        with Journal(path, PROBLEM) as journal:
            results = cached(journal, "search", Unseeded(table)).score_each([Request(BASE, 0)])
            return next(results).score

    assert len({run(TABLE) for _ in range(20)}) == 1
    with pytest.raises(ValueError, match="another scorer"):
        run(TABLE + 0.3)


def test_failures_are_tried_again_once_their_cause_is_gone(path):
    class Mended(Table):
        def fold(self, number, fold):
            return FoldResult(0.5, 1.0)

    ask_each(path, [(7, 1)])
    with Journal(path, PROBLEM) as journal:
        results = cached(journal, "search", Mended()).score_each([Request(subset(7), 1)])
        assert next(results).score == 0.5


def test_notes_keep_their_first_value(path):
    for value in (0.1, 0.2):
        with Journal(path, PROBLEM) as journal:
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
        Journal(path, {"data": "those"})
    assert path.read_bytes() == torn


def test_a_long_description_is_shown_where_it_differs(path):
    before, now = ({"model": f"{'a' * 999}, C={value}, {'z' * 999}"} for value in (1, 2))
    with Journal(path, before):
        pass
    with pytest.raises(ValueError, match=r"was \.\.\.a{1,99}, C=1, z+\.\.\. and .* C=2"):
        Journal(path, now)


def test_a_later_version_is_refused(path):
    line = b'{"format":"skl_sls journal","version":4'
    path.write_bytes(line + b',"crc":"%08x"}\n' % zlib.crc32(line))
    with pytest.raises(ValueError, match="version 4"):
        ask(path)


def test_a_second_writer_is_refused(path):
    with Journal(path, PROBLEM), pytest.raises(ValueError, match="in use by another fit"):
        ask(path)
    assert len(ask(path)) == 5


def test_in_a_folder_each_problem_and_each_writer_has_a_file(tmp_path):
    with Journal(tmp_path, PROBLEM), Journal(tmp_path, {"data": "those"}):
        ask(tmp_path)
    assert len(list(tmp_path.iterdir())) == 3


def test_in_a_folder_a_journal_that_is_in_use_still_answers_and_the_longest_is_resumed(tmp_path):
    ask(tmp_path, flips=ALL[:2])
    with Journal(tmp_path, PROBLEM):
        assert len(ask(tmp_path)) == 3
    assert ask(tmp_path) == []


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_takes_a_journal(path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "No locks here")

    monkeypatch.setattr("portalocker.portalocker.LOCKER", refuse)
    assert len(ask(path)) == 5
    assert ask(path) == []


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

    with Journal(path, PROBLEM) as journal:
        full = journal._file._file = Full(journal._file._file)
        with pytest.warns(UserWarning, match="No space left") as caught:
            answers = rows(cached(journal, "search", Table())(BASE, ALL))
        journal._file._file = full.file
    assert len(caught) == 1
    assert answers == rows(Table()(BASE, ALL))
    assert ask(path) == []


def test_pandas_and_json_read_it(path):
    ask(path)
    assert pd.read_json(path, lines=True)["tag"].dropna().str[:13].tolist() == ["search table "] * 5
    assert json.loads(path.read_text().splitlines()[0])["problem"] == PROBLEM
