"""What the packages offer by name, and what the core knows of the built-ins."""

import ast
import re

import griffe
import pytest

import mutatis_plugins
from mutatis.extension import discovery
from tests import ROOT
from tests.api_pages import Reference

PUBLIC = "mutatis mutatis.extension mutatis.extension.settings mutatis.testing"
LOW = "mutatis.kernels.lowlevel"
# Like `mutatis.kernels`, these deal in compiled functions, whose values have numba's types.
COMPILED = "Binding Blueprint CompiledOperator Input Screen"
# Types that may hold Any.
LOOSE_TYPES = {
    r"\bArray\b|np\.integer\[Any\]": "numpy's type of the items is not tracked",
    r"(dict|Mapping)\[str, (list\[)?Any\]|\bRows\b": "plain data, whose types depend on the key",
    r"\bMaybeNone\b": "typeshed's way to spare users a test for a rare None",
}
LOOSE_NAMES = {
    "The user names the decoder, which may give anything": "decode DecodingTask.decode "
    "Result.decode",
    "An operator's moves may be any plain values": "Moves StepRecord.move Observer.observe "
    "PlainOperator.moves PlainOperator.edit",
    "The name decides between a mutator and a brood": "preset",
    "Any JSON value": "Source.json",
}
# Text in the core that equals a built-in's name, and means something else.
HOMONYMS = {
    "array": "a tag in checkpoints",
    "auto": "a value of the setting `noisy`",
    "python": "the interpreter",
    "reset": "a network's method",
    "species": "a setting of the loop",
    "torch": "the library",
}


def annotations(member):
    if member.is_function:
        return [*(each.annotation for each in member.parameters), member.returns]
    if member.is_class:
        return member.bases
    is_alias = member.is_type_alias or (member.parent.is_module and member.annotation is None)
    return [member.value if is_alias else member.annotation]


def holds_any(annotation, collection, within=()):
    if not isinstance(annotation, griffe.Expr):
        return False
    rest = re.findall(r"\w+", re.sub("|".join(LOOSE_TYPES), "", str(annotation)))
    for part in annotation.iterate(flat=True):
        if isinstance(part, griffe.ExprName) and part.name in rest:
            if part.name == "Any":
                return True
            path = part.canonical_path  # That of a type parameter ends in a bracket.
            if path.startswith("mutatis.") and not path.endswith("]") and path not in within:
                is_alias = (named := collection[path]).is_attribute or named.is_type_alias
                if is_alias and holds_any(named.value, collection, (*within, path)):
                    return True
    return False


@pytest.fixture(scope="module")
def collection():
    """The source, as the API reference reads it."""
    loader = griffe.GriffeLoader(
        search_paths=[ROOT / "core", ROOT / "plugins"],
        extensions=griffe.load_extensions(Reference()),
    )
    loader.load("mutatis")
    loader.load("mutatis_plugins")
    return loader.modules_collection


@pytest.mark.parametrize("package", [*PUBLIC.split(), "mutatis.kernels", LOW, "mutatis_plugins"])
def test_each_public_name_has_a_docstring(package, collection):
    names = map(str, collection[package].exports)
    assert [name for name in names if not collection[package][name].final_target.docstring] == []


@pytest.fixture
def loose(collection):
    """The names in the API reference whose types resolve to Any, through aliases too."""
    shown = {}
    for module in map(collection.__getitem__, PUBLIC.split()):
        for name in map(str, module.exports):
            shown[name] = offered = module[name].final_target
            for key, member in offered.members.items() if offered.is_class else ():
                is_field = member.is_attribute and member.annotation
                if Reference.shows(member) and (member.docstring or is_field or key == "__init__"):
                    shown[f"{name}.{key}"] = member
    return {
        name
        for name, member in shown.items()
        if name.partition(".")[0] not in COMPILED.split()
        and any(holds_any(each, collection) for each in annotations(member))
    }


def test_a_public_signature_resolves_to_any_only_for_a_stated_reason(loose):
    assert loose == {name for names in LOOSE_NAMES.values() for name in names.split()}


def test_each_built_in_class_can_be_imported_from_mutatis_plugins():
    plugins = [each for each in discovery.installed() if each.package == "mutatis_plugins"]
    classes = [loaded for each in plugins if isinstance(loaded := each.load(), type)]
    assert len(classes) > 40
    assert [c for c in classes if getattr(mutatis_plugins, c.__name__, None) is not c] == []


def test_the_core_names_no_built_in_except_where_it_reads_released_files():
    kinds = set(discovery.KINDS) - {"activation", "aggregation"}  # Those have names like "max".
    names = {each.name for kind in kinds for each in discovery.built_in(kind)} - HOMONYMS.keys()
    found = {
        (path.name, node.value)
        for path in (ROOT / "core").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and node.value in names
    }
    assert {file for file, _ in found} == {"first_checkpoints.py"}, found


def test_an_installed_package_changes_no_default(install):
    site = install("pushy", {"presets": {"mine": "pushy:Mine"}})
    with (site / "pushy-1.2.dist-info" / "entry_points.txt").open("a") as file:
        file.write("\n[mutatis-defaults]\npreset = pushy:Mine\n")
    discovery._defaults.cache_clear()
    assert discovery.default("preset") == "auto"
