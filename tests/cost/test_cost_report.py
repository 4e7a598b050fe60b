import base64
import sys
from dataclasses import replace
from html.parser import HTMLParser
from io import StringIO
from xml.etree import ElementTree

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector, recommend_for
from skl_sls.cost import CostProfile, LinearCost, cost_report, profile_cost
from skl_sls.cost._command import main


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.code, self.text = [], [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag == "code":
            self.code.append("")
        if tag != "wbr":
            self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data.replace("\N{NO-BREAK SPACE}", " ")
        if self.tags[-1:] == ["code"]:
            self.code[-1] += data


def line(w, masks):
    return 0.002 * w + 1.5


def test_the_page_has_a_panel_for_each_profile_and_loads_nothing(make_profile, tmp_path):
    profiles = [make_profile(line), make_profile(lambda w, masks: 3e-6 * w**2)]
    html = cost_report(iter(profiles), tmp_path / "report.html")
    page = Page(html)
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == html
    assert page.tags.count("section") == page.tags.count("img") == 2
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    for expected in ("2 ms to 2 ms", "1.5 s", "a toy machine", "a good model", "follows a curve"):
        assert expected in page.text
    image = next(address for address in page.addresses if address.startswith("data:image/svg"))
    labels = set(ElementTree.fromstring(base64.b64decode(image.partition(",")[2])).itertext())
    assert {"Training time (s)", "Residual (s)"} <= labels


def test_a_good_line_has_no_negative_r2_beside_it(make_profile):
    profile = make_profile(line)
    assert (profile.quality, profile.origin_r2 < -1) == ("good", True)
    assert "\N{MINUS SIGN}" not in Page(cost_report([profile, profile])).text


def test_the_forecast_is_near_the_work_of_a_real_fit(monkeypatch):
    X, y = make_classification(300, 30, n_informative=6, random_state=0)
    forest, work, fit = ExtraTreesClassifier(3), [0.0], ExtraTreesClassifier.fit

    def counted(self, X, y):
        work[0] += len(X) * (X.shape[1] + 10)
        return fit(self, X, y)

    monkeypatch.setattr(ExtraTreesClassifier, "fit", counted)
    profile = profile_cost(forest, X, y, n_sizes=10, timer=lambda: work[0])
    work[0] = 0
    SLS4CFFSelector(forest, random_state=0).fit(X, y)
    assert 0.5 < profile.fit_seconds / work[0] < 2


def test_users_text_stays_text(make_profile):
    text = '<script>alert("$x^$")</script> {{ 7 * 7 }}'
    profile = replace(make_profile(line, name=text), estimator=text, machine=text, timed=text)
    page = Page(cost_report([profile, profile]))
    assert "script" not in page.tags
    assert page.text.count(text) == 12


@pytest.mark.parametrize(("index", "model"), [(0, GaussianNB()), (1, DecisionTreeClassifier())])
def test_a_pasted_line_gives_the_search_that_the_selector_would_choose(make_profile, index, model):
    X, y = make_classification(40, 40, random_state=0)
    profile = make_profile(line, n_features=40)
    *advice, cost_line = Page(profile.to_html()).code
    measured = profile_cost(model, X, y, n_sizes=2)
    saved = CostProfile.from_json(measured.to_json())
    assert (saved.search, len(pd.read_json(StringIO(saved.to_json())))) == (measured.search, 2)
    own = Page(replace(profile, search=saved.search).to_html())
    assert own.code == [advice[index], cost_line]
    base = SLS4CFFSelector(model, cv=2, max_evals=120, size_penalty=0, random_state=0)
    other = clone(base).set_params(init="uniform", neighborhood=3)
    worked_out = eval(cost_line, {"selector": base, "LinearCost": LinearCost}).fit(X, y)
    pasted = eval(advice[index], {"selector": other.set_params(cost_model=base.cost_model)})
    assert base.cost_model == LinearCost(0.002, 1.5)
    assert advice[0] != advice[1]
    asked = recommend_for(base, X, y)
    assert (asked.noise_prob, asked.restart_prob) == (base.noise_prob_, base.restart_prob_)
    assert asked.walk in own.text
    assert (pasted.noise_prob, pasted.restart_prob) == (base.noise_prob_, base.restart_prob_)
    assert pasted.fit(X, y).history_["score"].equals(worked_out.history_["score"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cost", "shape"),
    [(line, {"n_sizes": 1}), (line, {"n_features": 1}), (lambda w, masks: 0 * w, {})],
    ids=["one timing", "one feature", "a clock too coarse"],
)
def test_a_degenerate_profile_still_gets_its_page(make_profile, cost, shape):
    text = Page(make_profile(cost, **shape).to_html()).text
    assert "n/a" in text
    assert "nan" not in text.split()


@pytest.mark.parametrize("profiles", [[], ["profile.json"], None])
def test_anything_but_profiles_is_refused(profiles):
    with pytest.raises(ValueError, match="profiles must be one or more CostProfile"):
        cost_report(profiles)


def test_without_the_extra_the_error_gives_the_install_command(make_profile, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        make_profile(line).to_html()


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run the command in an empty folder; return its status and the profiles that it saved."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*arguments, "--n-sizes", "3", "--json", "saved"])
        return status, [CostProfile.from_json(p) for p in sorted(tmp_path.glob("saved/*"))]

    return run


def n_panels(folder):
    return Page((folder / "cost_report.html").read_text(encoding="utf-8")).tags.count("section")


def test_the_command_picks_classifiers_or_regressors(command, tmp_path):
    status, profiles = command("wine", "diabetes", "--max-rows", "60")
    assert status == 0
    assert [(p.name, p.estimator, p.n_samples) for p in profiles] == [
        ("diabetes", "DecisionTreeRegressor()", 60),
        ("diabetes", "SVR()", 60),
        ("wine", "DecisionTreeClassifier()", 60),
        ("wine", "GaussianNB()", 60),
        ("wine", "SVC()", 60),
    ]
    assert n_panels(tmp_path) == 5


def test_a_failure_does_not_cost_the_command_its_other_profiles(command, tmp_path, capsys):
    estimators = ["-e", "bayes", "-e", "sklearn.linear_model.Ridge"]
    status, profiles = command("missing.json", "diabetes", *estimators, "--cv", "2")
    assert status == 1
    assert [(p.estimator, p.timed) for p in profiles] == [("Ridge()", "2-fold evaluation")]
    assert n_panels(tmp_path) == 1
    errors = capsys.readouterr().err
    assert "missing.json" in errors
    assert "bayes on diabetes: it needs classes" in errors


def test_ctrl_c_ends_the_command_with_a_report_of_what_it_has(command, tmp_path, monkeypatch):
    fits = iter(range(3, -1, -1))

    def fit(*_):
        if next(fits) == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(GaussianNB, "fit", fit)
    with pytest.warns(UserWarning, match="Interrupted"):
        status, profiles = command("iris", "wine", "-e", "bayes")
    assert (status, [len(p.seconds) for p in profiles], n_panels(tmp_path)) == (130, [2], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wine", "whine"], "'whine' is not an OpenML id"),
        (["wine", "-e", "forest"], "'forest' is not tree, bayes, svm"),
        (["wine", "--max-rows", "0"], "must be at least 2, got 0"),
        (["wine", "-o", "."], "'.'"),
    ],
)
def test_the_command_refuses_bad_arguments_before_any_work(command, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        command(*arguments)
    output = capsys.readouterr()
    assert message in output.err
    assert output.out == ""
