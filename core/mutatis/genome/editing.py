"""The cells that edits give: they are written here. Rows move only in `kernels.commit`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.errors import IllegalGenomeError, Violation
from mutatis.genome.edits import Change, Edits
from mutatis.genome.population import Population
from mutatis.genome.table import Table
from mutatis.kernels.compiler import Array
from mutatis.kernels.rows import locate_rows, offsets_of, read_only

_NONE_FROZEN = read_only(np.empty(0, bool))


def replace_columns(population: Population, edits: Edits) -> Population:
    """Swap in the whole columns that validated edits carry.

    No operator can know an encoding's own rules for values. So a genome whose new values break one
    keeps its old ones, and the edits get a note of it for its record.
    """
    tables = population.tables
    changed = population.replace({n: tables[n].replace(own) for n, own in edits.columns.items()})
    if not population.encoding.has_value_rules:
        return changed
    touched = np.zeros(len(population), bool)
    for name, columns in edits.columns.items():
        for column, cells in columns.items():
            touched[tables[name].locate((cells != tables[name][column]).nonzero()[0])[0]] = True
    if not (broken := list(population.encoding.violations(changed, touched.nonzero()[0]))):
        return changed
    genomes, rejected = np.array([each.genome for each in broken]), np.zeros_like(touched)
    rejected[genomes] = True
    reasons = [f"{each.locus}: {each.message} [{each.rule}]" for each in broken]
    edits.note("rejected", genomes, np.array(reasons, object))
    edits.tallies[:] = [(own, counts * ~rejected[own]) for own, counts in edits.tallies]
    kept = {}
    for name, columns in edits.columns.items():
        table, rows = tables[name], rejected.repeat(tables[name].sizes)
        kept[name] = table.replace({c: np.where(rows, table[c], new) for c, new in columns.items()})
    return population.replace(kept)


def set_cells(population: Population, sets: Sequence[Change]) -> Population:
    """Make validated changes to old rows, copying each column at most once."""
    written: dict[str, dict[str, Array]] = {}
    for change in sets:
        rows, columns = locate(population, change), written.setdefault(change.table, {})
        for name in change.values.keys() - columns.keys():
            columns[name] = population.tables[change.table][name].copy()
        _write(population, change.table, columns, rows, change.values, change.rows)
    if not written:
        return population
    return population.replace({n: population.tables[n].replace(c) for n, c in written.items()})


def added_rows(
    population: Population, table: str, adds: Sequence[Change]
) -> tuple[Table, Array | None]:
    """The rows that validated changes add to a table, each genome's in the order of its edits.

    For a table with no key, this also gives the old row that each goes before.
    """
    schema, sizes = population.encoding.schema[table], population.tables[table].sizes
    genomes = np.concatenate([change.genomes for change in adds] or [sizes[:0]])
    columns = {name: np.empty(len(genomes), spec.dtype) for name, spec in schema.columns.items()}
    slots, stop = np.empty_like(genomes), 0
    slots[genomes.argsort(kind="stable")] = np.arange(len(genomes))
    places = np.empty_like(genomes) if adds and not schema.key else None
    last = population.encoding.limits[table].low.size - 1
    for _, own, rows, values in adds:
        taken, cells = slots[stop : (stop := stop + len(own))], schema.defaults | values
        if "born" in schema.defaults and "born" not in values:
            cells["born"] = population.generation[own]
        rows = sizes[own] if rows is None else rows
        _write(population, table, columns, taken, cells, np.minimum(rows, last))
        if places is not None:
            places[taken] = rows
    return Table(columns, offsets_of(np.bincount(genomes, minlength=len(sizes)))), places


def locate(population: Population, change: Change) -> Array:
    """A change's rows in their table, if they exist and are not frozen."""
    (name, genomes, rows, _), table = change, population.tables[change.table]
    located, frozen = np.empty(len(genomes), np.int64), table.columns.get("frozen", _NONE_FROZEN)
    if (bad := locate_rows(table.offsets, frozen, genomes, rows, located)) < 0:
        return located
    genome, row = genomes.item(bad), rows.item(bad)
    if 0 <= row < table.sizes[genome]:
        locus = population[genome].locus(name, row)
        message = "a frozen gene must not change. Leave it out of the moves"
        violation = Violation(genome, locus, "frozen", message)
    else:
        violation = Violation(genome, f"{name} row {row}", "missing-row", "no such row")
    raise IllegalGenomeError("the edit is illegal", [violation])


def _write(
    population: Population,
    table: str,
    columns: dict[str, Array],
    places: Array,
    cells: dict[str, Any],
    rows: Array,
) -> None:
    """Write cells, within the bounds of these rows of a genome."""
    for name, values in cells.items():
        if limits := population.encoding.limits.get((table, name)):
            limits.write(columns[name], places, values, rows)
        else:
            columns[name][places] = values
