import numpy as np
import pytest
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

import mutatis as mt
from mutatis_contrib.adapters.pyribs import Emitter, gather
from tests.contrib.adapters.problems import XOR_GRAPH, XOR_PLAN, sphere, xor_errors


def archive_of(width, dtype, ranges):
    return GridArchive(solution_dim=width, solution_dtype=dtype, dims=[6, 6], ranges=ranges, seed=1)


def test_map_elites_over_graphs_solves_xor_repeatably():
    def run():
        archive = archive_of(1, object, [(3, 9), (0, 18)])
        plan = mt.Mutator(mt.one_of(["aligned_crossover"], 0.2), XOR_PLAN)
        scheduler = Scheduler(archive, [Emitter(archive, plan, XOR_GRAPH, seed=1)])
        for _ in range(600):
            genomes = gather(scheduler.ask())
            sizes = np.column_stack([table.sizes for table in genomes.tables.values()])
            scheduler.tell(-xor_errors(genomes), sizes)
            if archive.stats.obj_max > -0.1:
                break
        return gather(archive.data("solution"))

    assert (elites := run()) == run()
    assert xor_errors(elites).min() < 0.1
    assert len(elites) > 3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_share_an_archive_with_pyribs_own_emitter_and_keep_to_our_bounds(dtype):
    archive, flat = (
        archive_of(4, dtype, [(-3, 3)] * 2),
        mt.encoding("flat", genes=4, bounds=(-3, 2.2)),
    )
    ours = Emitter(archive, mt.operator("gaussian", rate=0.5, sigma_base=0.2), flat, seed=1)
    theirs = GaussianEmitter(archive, sigma=3, x0=np.zeros(4), batch_size=4, seed=1)
    scheduler = Scheduler(archive, [ours, theirs])
    for _ in range(60):
        solutions = scheduler.ask()
        assert solutions.dtype == dtype
        assert float(solutions[:64].max()) <= 2.2
        scheduler.tell(-sphere(solutions), solutions[:, :2])
    assert archive.stats.coverage == 1
    assert archive.stats.obj_max > -0.1
    assert ours.records[0].generation == 59


def test_an_empty_archive_starts_from_given_genomes(rng):
    start, archive = XOR_GRAPH.create(2, rng), archive_of(1, object, [(0, 1)] * 2)
    first = gather(Emitter(archive, "basic", start, seed=1, batch_size=5).ask())
    assert (first[:2], len(set(first))) == (start, 5)


def test_an_archive_that_cannot_hold_the_genomes_is_refused():
    with pytest.raises(mt.MutatisError, match="solution_dim=1 and solution_dtype=object"):
        Emitter(archive_of(1, float, [(0, 1)] * 2), "basic", XOR_GRAPH, seed=1)
