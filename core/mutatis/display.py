"""Small tables for people: as text in a terminal, and as HTML in a notebook or a report."""

from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

from mutatis.errors import counted

MOST_ROWS = 20


class TextTable(NamedTuple):
    """A titled table, which may show only the first of `total` rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    total: int = 0

    def text(self) -> str:
        """Aligned columns."""
        lines = [[_cell(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
        return "\n".join(filter(None, [_cell(self.title), *body, self._rest()]))

    def html(self) -> str:
        """A table in which all of the cells stay text."""

        def line(tag: str, cells: Sequence[Any]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(_cell(c))}</{tag}>' for c in cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        if rest := self._rest():
            body += f'<tr><td colspan="{len(self.header)}">{rest}</td></tr>'
        return (
            f"<table><caption>{escape(self.title)}</caption>"
            f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"
        )

    def _rest(self) -> str:
        more = self.total - len(self.rows)
        return f"and {more:,} more" if more > 0 else ""


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.5g}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]  # A terminal would obey the rest.


def spell_length(generations: int, evaluations: int) -> str:
    """The length of a run, as in "1 generation and 150 evaluations"."""
    return f"{counted(generations, 'generation')} and {counted(evaluations, 'evaluation')}"


def spell_move(move: Any) -> str:
    """A record's move in a few characters: an edge as 0→7."""
    if isinstance(move, list):
        return "→".join(map(str, move))
    return "" if move is None else str(move)


class Displayed:
    """Gives a class its `print` and its look in a notebook, from its `_text_tables`."""

    __slots__ = ()

    def _text_tables(self) -> Sequence[TextTable]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n\n".join(sheet.text() for sheet in self._text_tables())

    def _repr_html_(self) -> str:
        return "".join(sheet.html() for sheet in self._text_tables())
