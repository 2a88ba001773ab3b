"""The look that all the figures share."""

from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#777777",
)


def blank(
    title: str, across: str = "", size: tuple[float, float] = (5.2, 2.9)
) -> tuple[Figure, Any]:
    """A figure of one chart, which belongs to no window."""
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(literal(title), loc="left", fontsize=11, fontweight="bold")
    axes.set_xlabel(across, fontsize=9)
    axes.set_prop_cycle(color=COLOURS * 2, linestyle=["-"] * len(COLOURS) + ["--"] * len(COLOURS))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.grid(alpha=0.25)
    return figure, axes


def literal(text: object) -> str:
    """Users' text, short, and with nothing in it that matplotlib would take for mathematics."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return (shown if len(shown) <= 60 else f"{shown[:59]}…").replace("$", r"\$")
