"""Run the code on the manual's pages, and renew the pictures and the output that they show.

Usage: python docs/refresh.py [PAGE ...], by default the README and the guides.

A ``text`` block straight after a ``python`` block is that block's output. A picture is renewed if
the page's code saves a file of the same name.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent
BLOCK = re.compile(r"^(```python\n(.*?)^```\n)(\n```text\n.*?^```\n)?", re.M | re.S)


def run(page):
    """Run a page's code in the current folder, and return its text with the new output."""
    names = {"__name__": "page"}

    def renew(match):
        block, code, output = match.groups()
        # Blank lines in front make a traceback give the line in the page.
        code = "\n" * match.string.count("\n", 0, match.start(2)) + code
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, page, "exec"), names)
        return block + (f"\n```text\n{printed.getvalue()}```\n" if output else "")

    plt.switch_backend("agg")
    try:
        return BLOCK.sub(renew, page.read_text(encoding="utf-8"))
    finally:
        plt.close("all")


def pictures(page):
    """Return the paths of the pictures that a page shows."""
    links = re.findall(r"!\[[^]]*\]\(([^)]+)\)", page.read_text(encoding="utf-8"))
    return [page.parent / link for link in links]


if __name__ == "__main__":
    given = [Path(name).resolve() for name in sys.argv[1:]]
    for page in given or [DOCS.parent / "README.md", *sorted(DOCS.glob("guides/*.md"))]:
        print(page.name)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page.write_text(run(page), encoding="utf-8")
            for picture in pictures(page):
                if Path(picture.name).exists():
                    shutil.copyfile(picture.name, picture)
