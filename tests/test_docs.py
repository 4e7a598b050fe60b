import importlib
import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import skl_sls

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
GUIDES = sorted(DOCS.glob("guides/*.md"))
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *GUIDES]


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(path):
    return path.name


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in text_of(p)], ids=name_of)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refresh = runpy.run_path(str(DOCS / "refresh.py"))
    refresh["run"](page)
    if page in GUIDES:
        shown = {picture.name for picture in refresh["pictures"](page)}
        assert shown
        assert shown == {picture.name for picture in tmp_path.glob("*.png")}


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", text_of(page), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert broken == []


def test_the_reference_lists_every_public_name():
    parts = [part.name for part in pkgutil.iter_modules(skl_sls.__path__, "skl_sls.")]
    # The evaluators and the default search serve the selector alone.
    inner = {"skl_sls.evaluation", "skl_sls.strategy"}
    modules = {"skl_sls", *(name for name in parts if "._" not in name)} - inner
    public = {(m, name) for m in modules for name in importlib.import_module(m).__all__}
    lists = re.findall(r"currentmodule:: (\S+)(.*?)```", text_of(DOCS / "reference.md"), re.S)
    listed = {(m, name) for m, text in lists for name in re.findall(r"^   (\w+)$", text, re.M)}
    assert listed == public


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=name_of)
def test_an_example_runs_and_reports(path, tmp_path):
    run = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.strip()
