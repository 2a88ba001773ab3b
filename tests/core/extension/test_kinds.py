"""Packages add kinds of component, and every valid entry point is read."""

import json
import sys

import pytest

import mutatis as mt

BASE = '''
import attrs
from mutatis.extension import Component

@attrs.frozen
class Archive(Component):
    """Keeps genomes."""
    kind = "archive"
'''
GRID = '''
import attrs
from own_kinds import Archive

@attrs.frozen
class Grid(Archive):
    """Keeps them in cells."""
    cells: int = 4
'''
OPERATOR = "from mutatis_plugins.operators.gaussian import Gaussian\nclass Own(Gaussian): pass"


def test_one_package_declares_a_kind_and_another_adds_to_it(install, cli):
    install("kinds", {"kinds": {"archive": "own_kinds:Archive"}}, own_kinds=BASE)
    groups = {"archives": {"grid": "grids:Grid"}, "archivs": {"misspelt": "grids:Grid"}}
    install("grids", groups, grids=GRID)
    assert "archives\n  grid " in cli("plugins").stdout
    errors = {each["name"]: each["error"] for each in json.loads(cli("plugins", "--json").stdout)}
    assert (errors["archive"], errors["grid"]) == (None, None)
    assert "'mutatis.archives'" in errors["misspelt"]
    grid = sys.modules["own_kinds"].Archive.named("grid", {"cells": 9})
    assert grid.describe() == {"name": "grid", "cells": 9}


def test_a_kind_whose_base_class_has_another_kind_is_reported(install, cli):
    install("kinds", {"kinds": {"shelf": "own_kinds:Archive"}}, own_kinds=BASE)
    assert 'set kind = "shelf"' in cli("plugins", "shelf").stdout


@pytest.mark.parametrize("target", ["own_op : Own", "own_op:Own [extra]", "own_op: Own[a, b]"])
def test_an_entry_point_may_have_spaces_and_extras(target, install):
    install("own", {"operators": {"own": target}}, own_op=OPERATOR)
    assert mt.operator("own").name == "own"


def test_activations_and_aggregations_are_listed_with_their_summaries(install, cli):
    source = '''
from mutatis.extension.functions import activation, aggregation

@activation
def bent(x, xp):
    """Bends it."""
    return x * x

def piled(total, term, xp):
    """Piles them."""
    return total + term
'''
    groups = {"activations": {"bent": "own_f:bent"}, "aggregations": {"piled": "own_f:piled"}}
    install("own", groups, own_f=source)
    listing = cli("plugins").stdout
    assert "[own] Bends it." in listing
    assert "[own] Piles them." in listing
