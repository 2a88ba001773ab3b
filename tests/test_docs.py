"""The manual's examples run. A block with a title is a file; `console` blocks are commands."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest

from tests import ROOT, reference

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def examples(page):
    return [
        block for block in BLOCK.findall(page.read_text("utf-8")) if block[0] not in ("sh", "text")
    ]


def released_pages():
    """The examples of the released manual, where today's pages do not run the same ones."""
    today = list(map(examples, PAGES))
    pages = sorted((ROOT / "tests" / "fixtures" / "manual-1").iterdir())
    return [p for p in pages if not any(own[: len(examples(p))] == examples(p) for own in today)]


@pytest.mark.parametrize(
    "page",
    [*filter(examples, PAGES), *released_pages()],
    ids=lambda page: f"{page.parent.name}/{page.name}",
)
def test_the_examples_run(page, cli, monkeypatch):
    module = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    monkeypatch.syspath_prepend(Path.cwd())
    for number, (language, title, text) in enumerate(examples(page)):
        if title:
            Path(title).write_text(text, "utf-8")
        elif language == "console":
            for line in text.splitlines():
                result = cli(*shlex.split(line.removeprefix("$ mutatis")))
                assert result.returncode == 0, line + result.stdout + result.stderr
        else:
            path = Path(f"block{number}.py").resolve()  # Numba caches beside a real file.
            path.write_text(text, "utf-8")
            exec(compile(text, path, "exec"), vars(module))
    for name, test in list(vars(module).items()):
        if name.startswith("test_"):
            marks = [mark for mark in getattr(test, "pytestmark", ()) if mark.name == "parametrize"]
            for arguments in [(value,) for mark in marks for value in mark.args[1]] or [()]:
                test(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor and not anchor.startswith("mutatis."):  # The strict build checks those.
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [h.lower().replace("`", "").replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.name)
def test_the_reference_is_up_to_date(page):
    assert page.read_text("utf-8") == reference.PAGES[page](), "run python -m tests.reference"
