import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import mutatis as mt
from tests.samples import ENCODINGS, copies, graph, grown

PLAN = mt.Mutator(
    mt.operator("gaussian", rate=0.5, sigma_rel=mt.Schedule(0.12, 0.03, 100)),
    mt.repeat(
        mt.one_of(["add_edge", "split_edge", "remove_edge", "remove_node"], probability=0.8), 2
    ),
)


def seeded(mutator, parents, **options):
    return mutator.mutate(parents, np.random.default_rng(1), **options)


@pytest.fixture(scope="module")
def parents():
    return grown(ENCODINGS["graph"], 6000, np.random.default_rng(1))


def test_children_and_records_are_the_same_on_any_number_of_threads(parents):
    one = seeded(PLAN, parents, workers=1)
    for workers in (0, 2, 5):
        many = seeded(PLAN, parents, workers=workers)
        assert many.children == one.children
        assert many.records[::100] == one.records[::100]


def test_a_seed_gives_the_children_that_it_always_has(parents):
    assert seeded(PLAN, parents).children.digest() == "8738f6a100ce8e69f4cc4c058142e646"


def test_eight_threads_can_share_one_mutator(parents):
    with ThreadPoolExecutor(8) as pool:
        digests = set(pool.map(lambda _: seeded(PLAN, parents).children.digest(), range(24)))
    assert digests == {seeded(PLAN, parents).children.digest()}


def test_a_child_does_not_depend_on_its_company(parents):
    mixed = parents[:40].replace(generation=np.arange(0, 200, 5, dtype=np.int32))
    offspring = seeded(PLAN, mixed, strength=2)
    alone = [PLAN.replay(record, mixed) for record in offspring.records]
    assert mt.concatenate(alone) == offspring.children


def test_no_global_random_state_is_touched(parents):
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    seeded(PLAN, parents)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


def test_mutators_and_offspring_pickle(parents):
    offspring = seeded(PLAN, parents[:20])
    assert seeded(pickle.loads(pickle.dumps(PLAN)), parents[:20]).children == offspring.children
    assert list(pickle.loads(pickle.dumps(offspring)).records) == list(offspring.records)


def test_a_record_says_what_each_step_did(rng):
    plan = mt.Mutator(
        mt.operator("reset", rate=1), "split_edge", "remove_edge", mt.one_of(["add_edge"], 0)
    )
    offspring = plan.mutate(graph((0, 1)), rng)
    record = offspring.records[0]
    assert (record.parent, record.generation, record.changed) == (0, 1, 6)
    assert offspring.records.changed.tolist() == [6]
    assert [(s.step, s.operator, s.move, s.changed) for s in record.steps] == [
        (0, "reset", None, 2),
        (1, "split_edge", [0, 1], 4),
        (2, None, None, 0),
        (3, None, None, 0),
    ]
    assert record.steps[2].reason.startswith("no legal move (remove_edge: ")
    assert record.steps[3].reason == "left out by chance"


def test_one_of_draws_by_weight_among_operators_that_have_a_move(rng):
    parents = copies(graph((0, 2), inputs=2), 8000)
    step = mt.one_of(
        {"remove_node": 50, "add_edge": 3, "split_edge": 1, "reset": 0}, probability=0.4
    )
    drawn = Counter(r.steps[0].operator for r in mt.Mutator(step).mutate(parents, rng).records)
    counts = [drawn[None], drawn["add_edge"], drawn["split_edge"]]
    assert stats.chisquare(counts, np.array([0.6, 0.3, 0.1]) * 8000).pvalue > 1e-3


def test_the_basic_preset_has_the_stated_shares(parents):
    able = parents[
        (mt.candidates(parents, "remove_node").counts * mt.candidates(parents, "add_edge").counts)
        > 0
    ]
    records = seeded(mt.preset("basic"), able).records
    uses = {name[2:]: used.sum() for name, used in records.uses().items()}
    assert records.changed.min() >= 1
    counts = [uses["add_edge"], uses["split_edge"], uses["remove_edge"] + uses["remove_node"]]
    expected = np.array([0.1, 0.05, 0.05, 0.8]) * len(able)
    assert stats.chisquare([*counts, len(able) - sum(counts)], expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("generation", "sigma"), [(0, 0.12), (50, 0.075), (100, 0.03), (900, 0.03)]
)
def test_a_setting_follows_its_schedule(generation, sigma, rng):
    schedule = {"from": 0.12, "to": 0.03, "generations": 100}
    step = mt.operator("gaussian", rate=1, sigma_base=0, sigma_rel=schedule, reset_share=0)
    children = mt.Mutator(step).mutate_array(np.ones(50_000), rng, generation=generation)
    assert children.std() == pytest.approx(sigma, rel=0.02)


def test_probabilities_weights_and_repeats_follow_schedules_too(rng):
    rising, falling = mt.Schedule(0, 1, 10), mt.Schedule(1, 0, 10)
    choice = mt.one_of({"split_edge": rising, "reset": falling}, probability=rising)
    plan = mt.Mutator(mt.repeat(choice, mt.Schedule(1, 3, 10)))
    for generation, operators in ((0, [None]), (10, ["split_edge"] * 3)):
        record = plan.mutate(graph((0, 1)), rng, generation=generation).records[0]
        assert [step.operator for step in record.steps] == operators


@pytest.mark.parametrize("shape", [(7,), (5, 7), (5, 2, 3), (0, 4)])
@pytest.mark.parametrize("rate", [0, 1])
def test_an_array_comes_back_as_a_new_one_of_its_shape_and_type(shape, rate, rng):
    for parents in (np.ones(shape, np.float32), np.ones(shape[::-1]).T):
        children = mt.Mutator(mt.one_of([mt.operator("reset", rate=1)], rate)).mutate_array(
            parents, rng
        )
        assert (children.shape, children.dtype) == (shape, parents.dtype)
        assert ((children != 1) == rate).all()
        children[...] = 9
        assert (parents == 1).all()
        assert parents.flags.writeable


def test_parents_outside_the_bounds_are_refused_unless_clipped(rng):
    with pytest.raises(mt.IllegalGenomeError, match=r"gene 1: value 7.0 is outside.*clip=True"):
        mt.Mutator("gaussian").mutate_array([0.0, 7.0], rng, bounds=(-1, 1))
    assert (
        mt.Mutator("gaussian").mutate_array([0.0, 7.0], rng, bounds=(-1, 1), clip=True).max() <= 1
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: mt.operator("gaussian", rate=5),
            r"^gaussian: rate must be between 0 and 1, got 5\. For 5%, write 0\.05\.$",
        ),
        (lambda: mt.operator("gaussian", rat=0.1), "unknown setting 'rat'. Did you mean 'rate'"),
        (lambda: mt.operator("gaussian", sigma_base=float("nan")), "must be a finite number"),
        (lambda: mt.operator("gaussian", at_least_one="no"), "must be true or false"),
        (lambda: mt.operator("gaussian", rate=mt.Schedule(0.5, 2, 9)), "rate must be between"),
        (
            lambda: mt.operator("gaussian", rate={"from": 1, "to": 0}),
            "needs from, to and generations",
        ),
        (lambda: mt.Mutator("gausian"), "unknown operator 'gausian'. Did you mean 'gaussian'"),
        (lambda: mt.Mutator(), "at least one step"),
        (lambda: mt.one_of({"add_edge": -1}), "the weight of add_edge must be at least 0"),
        (lambda: mt.one_of({"add_edge": 0}), "a weight above 0"),
        (lambda: mt.one_of(["add_edge"], 20), "For 20%, write 0.2"),
        (lambda: mt.repeat("add_edge", 1.5), "times must be a whole number"),
    ],
)
def test_a_bad_plan_is_refused_with_the_value_and_the_fix(make, message):
    with pytest.raises(mt.MutatisError, match=message):
        make()


def test_a_bad_call_is_refused_before_any_draw(rng):
    flat = ENCODINGS["flat"].create(2, rng)
    state = rng.bit_generator.state
    with pytest.raises(mt.MutatisError, match="'add_edge' does not fit this flat encoding"):
        mt.Mutator("gaussian", mt.one_of(["add_edge"], 0.01)).mutate(flat, rng)
    with pytest.raises(mt.MutatisError, match="no values called 'biases'"):
        mt.Mutator(mt.operator("gaussian", on="biases")).mutate(flat, rng)
    with pytest.raises(TypeError, match=r"got RandomState. Make one with numpy.random.default_rng"):
        mt.Mutator("gaussian").mutate(flat, np.random.RandomState(1))
    assert rng.bit_generator.state == state


def test_each_child_can_have_a_strength_of_its_own(rng):
    parents = mt.encoding("flat", genes=4000, bounds=None).encode(np.zeros((3, 4000)))
    mutator = mt.Mutator(mt.operator("gaussian", rate=1, sigma_base=1, reset_share=0))
    offspring = mutator.mutate(parents, rng, strength=[0, 0.1, 7])
    assert mt.decode(offspring.children).std(axis=1) == pytest.approx([0, 0.1, 7], rel=0.05)
    assert [record.strength for record in offspring.records] == [0, 0.1, 7]
    assert mutator.replay(offspring.records[2], parents) == offspring.children[[2]]
    with pytest.raises(mt.MutatisError, match="one for each of the 3 parents"):
        mutator.mutate(parents, rng, strength=[1, 2])
    with pytest.raises(mt.MutatisError, match="strength must be a finite number, got nan"):
        mutator.mutate(parents, rng, strength=[1, 2, np.nan])


def test_bounds_that_the_caller_changes_between_calls_are_obeyed(rng):
    wide, high = mt.Mutator(mt.operator("gaussian", rate=1, sigma_base=50)), np.ones(3)
    for limit in (1, 2):
        high[1] = limit
        children = wide.mutate_array(np.zeros((50, 3)), rng, bounds=[-1, high])
        assert children.max(axis=0).tolist() == [1, limit, 1]


def test_a_child_with_no_move_tries_the_other_operators_in_any_order(rng):
    parents = copies(graph((0, 1)), 300)  # It can only be split.
    for place in range(3):
        names = ["add_edge", "remove_edge"]
        names.insert(place, "split_edge")
        records = mt.Mutator(mt.one_of(names)).mutate(parents, rng).records
        assert {record.steps[0].operator for record in records} == {"split_edge"}
