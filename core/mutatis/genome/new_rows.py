"""The genes of new rows. Those that an operator leaves out are drawn from their domains."""

import numpy as np

from mutatis.genome.batch import Batch
from mutatis.genome.edits import Change, Edits
from mutatis.kernels.compiler import Array
from mutatis.kernels.keys import NEW_ROW_BRANCH, branch_uniforms, derive
from mutatis.kernels.rows import nth_of_equals


def fill_new_rows(edits: Edits, batch: Batch) -> None:
    """Complete the rows that are added, or are born again in their old places."""
    for branch, (table, schema) in enumerate(batch.population.encoding.schema.items()):
        if not schema.domains:
            continue
        # A child must not depend on its batch, so a row is numbered only within its own genome.
        if adds := [change for change in edits.adds if change.table == table]:
            genomes = np.concatenate([change.genomes for change in adds])
            order, numbers = genomes.argsort(kind="stable"), np.empty_like(genomes)
            numbers[order] = nth_of_equals(genomes[order])
            ends = np.cumsum([len(change.genomes) for change in adds])
            for change, own in zip(adds, np.split(numbers, ends[:-1]), strict=True):
                _fill(change, batch, 2 * branch, own)
        for change in edits.sets:
            is_sound = change.rows.shape == change.genomes.shape  # If not, validation will say so.
            if change.table == table and "born" in change.values and is_sound:
                _fill(change, batch, 2 * branch + 1, change.rows)


def _fill(change: Change, batch: Batch, branch: int, numbers: Array) -> None:
    encoding = batch.population.encoding
    schema = encoding.schema[change.table]
    keys = batch.keys.take(batch.genomes.searchsorted(change.genomes), mode="clip")
    keys = derive(keys, NEW_ROW_BRANCH + branch) + numbers.astype(np.uint64)
    for place, (name, domain) in enumerate(schema.domains.items()):
        if name in change.values:
            continue
        if domain.default is None:
            shares = branch_uniforms(keys, place)
            change.values[name] = encoding.limits[change.table, name].quantiles(shares)
        else:
            change.values[name] = schema.columns[name].default
