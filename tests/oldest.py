"""Prints each requirement of the package and its extras, pinned at its lowest version."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for_users = [extras[name] for name in extras if name not in ("dev", "benchmarks")]
wanted = {requirement for group in (project["dependencies"], *for_users) for requirement in group}
print(*sorted(requirement.split(",")[0].replace(">=", "==") for requirement in wanted), sep="\n")
