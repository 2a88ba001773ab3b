"""`mutatis new`."""

import keyword
import re
import shlex
import sys
from importlib import resources
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from mutatis.errors import MutatisError
from mutatis.extension import discovery
from mutatis.storage import claim_folder

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "operator.py": "$module.py",
    "test.py": "test_$operator.py",
}


def new(
    folder: Annotated[Path, typer.Argument(help="A new folder; it names the operator.")],
) -> None:
    """Start a package with one operator, its entry point and its test."""
    words = re.findall(r"[a-z0-9]+", folder.resolve().name.lower())
    words = words[1:] if words[:1] == ["mutatis"] else words
    operator = "_".join(words)
    if not operator.isidentifier() or keyword.iskeyword(operator.title()):
        raise MutatisError(
            f"cannot name an operator after {str(folder)!r}. Start it with a letter."
        )
    if operator in discovery.names("operator"):
        raise MutatisError(
            f"an operator called {operator} is installed already. Choose another folder name."
        )
    names = {
        "operator": operator,
        "module": f"mutatis_{operator}",
        "package": "-".join(["mutatis", *words]),
        "cls": "".join(word.title() for word in words),
    }
    if names["module"] in ("mutatis_plugins", "mutatis_contrib"):
        raise MutatisError(f"{names['module']} is a part of Mutatis. Choose another folder name.")
    with claim_folder(folder):
        for source, target in _FILES.items():
            text = (resources.files("mutatis.cli") / "scaffold" / f"{source}.template").read_text(
                "utf-8"
            )
            path = folder / Template(target).substitute(names)
            path.write_text(Template(text).substitute(names), "utf-8")
    print(f"Wrote {folder}. Next:")
    print(" ", shlex.join([sys.executable, "-m", "pip", "install", "-e", str(folder.resolve())]))
    print(f"  mutatis audit {operator}")
