"""How the API reference reads docstrings."""

import ast
import re
from importlib import import_module
from itertools import takewhile

import griffe

# Members that other layers of the core use, and that are no promise to users.
INTERNAL = {
    "Candidates": "judges",
    "Choice": "name",
    "Column": "kind code of",
    "Comparison": "outcomes sign",
    "Constraint": "overshoot",
    "Context": "concatenate read take with_mates",
    "Edits": "moved",
    "Encoding": "bounded_columns check fingerprint has_masks has_value_rules referred_tables",
    "Evaluator": "scores",
    "Evolution": "batches calibrated go_on_from tell_scores",
    "FromContext": "name takers",
    "History": "add",
    "Integer": "name",
    "Moves": "__init__",
    "Mutator": "plan",
    "Population": "derived detached overwritten",
    "Real": "name",
    "Records": "kept lineage parts take",
    "Schedule": "name",
    "Schema": "attached defaults groups identity referring required settable",
    "Scores": "join",
    "Table": "arrays",
}


class Reference(griffe.Extension):
    """Hides those members, shows fields, and turns `name: meaning` lines into a list."""

    @staticmethod
    def shows(member):
        """Whether a class's member is a promise."""
        hidden = INTERNAL.get(member.parent.name, "").split()
        return not re.match("(?!__init__)_|mutatis_", member.name) and member.name not in hidden

    def on_package(self, *, pkg, **_):
        """A lazy package's names are those that its stub imports."""
        for module in (pkg, *(each for each in pkg.modules.values() if not each.is_alias)):
            if module.is_init_module and module.filepath.with_suffix(".pyi").exists():
                module.exports = list(import_module(module.path).__all__)

    def on_attribute_instance(self, *, node, attr, agent, **_):
        """A constant or a field is explained by the comment beside or above it, if it has one."""
        if attr.docstring or not isinstance(node.parent, ast.Module | ast.ClassDef):
            return
        *earlier, line = map(str.strip, agent.code.splitlines()[: node.lineno])
        above = takewhile(lambda each: each.startswith("# "), reversed(earlier))
        comment = line.split("  # ")[1:] or [each[2:] for each in above][::-1]
        is_field = attr.parent.is_class and attr.annotation and self.shows(attr)
        if is_field or (comment and attr.parent.is_module):
            attr.docstring = griffe.Docstring(" ".join(comment), parent=attr)

    def on_instance(self, *, obj, **_):
        if obj.parent and obj.parent.is_class and not self.shows(obj):
            obj.docstring = None
        if obj.docstring:
            text = re.sub(r"(?<=\S)\n {4}", " ", obj.docstring.value)
            obj.docstring.value = re.sub(r"(?m)^(\w+(?:, \w+)*): (.*)", r"\n- `\1`: \2\n", text)
