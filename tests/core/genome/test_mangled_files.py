"""Whatever is done to a file, reading it gives legal genomes or a clear error, and soon."""

import copy
import io
import json
import sys
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mutatis as mt
from mutatis.genome.attachments import handle_of
from tests.samples import ENCODINGS, graph, grown

EXAMPLES = settings(max_examples=150)
SHARPNEAT = "2 1\n\ncyclic 1\n\n0 2 0.5\n1 7 -1e-1\n7 2 6\n2 7 1\n\n0 ReLU\n1 Sine\n\n7 1\n"
ODD_VALUES = st.sampled_from(
    [
        *(None, True, False, 0, 1, -1, 2, 3, 7, 255, 256, 10**5, 2**31, 2**53, 2**63, -(2**63) - 1),
        *(10**400, 0.5, 2.0, -1e39, 1e-320, 1e308, float("nan"), float("inf")),
        *(
            "",
            "1",
            "none",
            "tanh",
            "flat",
            "masked",
            "conv",
            "float64",
            "os:system",
            "\ud800",
            "\0",
        ),
        *([], [[]], [0], [1, 2], [2, [3]], [1e308, -1e308], [10**5] * 2, ["w", 1], [["w", [2]]]),
        *({}, [{}], {"id": 1}, {"w": 1}, {"w": [10**9]}, [None], [True, False]),
    ]
)


@cache
def populations():
    rng = np.random.default_rng(1)
    tensors = mt.encoding("flat", shapes={"w": (2, 2), "b": ()}, scale={"w": 2}, frozen=["b"])
    names = ("graph", "self-loops", "masked-no-skip", "conv", "flat-float64", "flat-layers")
    found = {name: grown(ENCODINGS[name], 2, rng, generations=2) for name in names}
    conv = mt.encoding("conv", image=[1, 2], classes=1)
    handle = handle_of(kernel := np.ones((1, 1, 1, 2), np.float32))
    trained = conv.encode({"edges": [{"source": 0, "target": 1, "kernel": handle}]})
    return found | {
        "tensors": tensors.create(2, rng),
        "trained": trained.replace(attachments={handle: kernel}),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mangled")


@pytest.fixture(scope="module")
def files(folder):
    """Clean files of each reader."""

    def saved(population, suffix, **options):
        mt.save(population, folder / f"clean{suffix}", **options)
        return (folder / f"clean{suffix}").read_bytes()

    networks = populations()["graph"][:1], populations()["self-loops"][:1]
    return {
        "ours.json": [saved(each, ".json") for each in populations().values()],
        "ours.npz": [saved(each, ".npz") for each in populations().values()],
        "neat.json": [saved(each, ".json", format="neat-python") for each in networks],
        "sharpneat.net": [SHARPNEAT.encode()],
    }


def load(path, contents):
    path.write_bytes(contents)
    return mt.load(path)


def assert_legal_or_refused(read, *arguments):
    try:
        population = read(*arguments)
    except mt.MutatisError as error:
        refusal = str(error)
    else:
        assert mt.check(population) == []
        assert mt.from_payload(mt.to_payload(population)) == population
        return
    assert 20 < len(refusal) < 3000


def places(value):
    """Each (container, key) of a document."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mangled(document, data):
    document = copy.deepcopy(document)
    for _ in range(data.draw(st.integers(1, 2))):
        container, key = data.draw(st.sampled_from(list(places(document))))
        change = data.draw(st.sampled_from(["set", "set", "set", "drop", "repeat", "wrap"]))
        if change == "set":
            container[key] = copy.deepcopy(data.draw(ODD_VALUES))
        elif change == "drop":
            del container[key]
        elif change == "repeat" and isinstance(container, list):
            container.append(copy.deepcopy(container[key]))
        else:
            container[key] = [container[key]]
    return document


@pytest.mark.parametrize("name", ["ours.json", "ours.npz", "neat.json", "sharpneat.net"])
@EXAMPLES
@given(data=st.data())
def test_mangled_bytes(name, files, folder, data):
    contents = data.draw(st.sampled_from(files[name]))
    start = data.draw(st.sampled_from(range(len(contents))))
    stop = start + data.draw(st.sampled_from([0, 1, 1, 4, 60, len(contents)]))
    inserted = data.draw(
        st.binary(max_size=4) | st.text("0123456789-.e,\n ", max_size=9).map(str.encode)
    )
    assert_legal_or_refused(load, folder / name, contents[:start] + inserted + contents[stop:])


@pytest.mark.parametrize("name", ["ours.json", "neat.json"])
@EXAMPLES
@given(data=st.data())
def test_mangled_json_values(name, files, folder, data):
    document = mangled(json.loads(data.draw(st.sampled_from(files[name]))), data)
    assert_legal_or_refused(load, folder / name, json.dumps(document).encode())


@EXAMPLES
@given(data=st.data())
def test_mangled_payloads(data):
    payload = mt.to_payload(populations()[data.draw(st.sampled_from(list(populations())))])
    assert_legal_or_refused(mt.from_payload, mangled(payload, data))


@EXAMPLES
@given(data=st.data())
def test_mangled_arrays_in_a_sound_archive(files, folder, data):
    arrays = dict(np.load(io.BytesIO(data.draw(st.sampled_from(files["ours.npz"])))))
    name = data.draw(st.sampled_from(["header"] * 3 + list(arrays)))
    array = arrays.pop(name)
    if name == "header":
        arrays[name] = json.dumps(mangled(json.loads(array.item()), data)).encode()
    elif data.draw(st.booleans()):
        raw = array.copy().reshape(-1).view(np.uint8)
        raw[data.draw(st.sampled_from(range(len(raw))))] = data.draw(
            st.sampled_from([0, 1, 9, 127, 255])
        )
        arrays[name] = raw.view(array.dtype)
    else:
        forms = [array[1:], array[::-1], array[None], array[0], array.astype(str), array.byteswap()]
        arrays[data.draw(st.sampled_from([name, name, "other", "attachments/-1"]))] = forms[
            data.draw(st.integers(0, 5))
        ]
    np.savez(file := io.BytesIO(), **arrays)
    assert_legal_or_refused(load, folder / "ours.npz", file.getvalue())


@EXAMPLES
@given(data=st.data())
def test_mangled_sharpneat_fields(folder, data):
    lines = mangled([line.split() for line in SHARPNEAT.splitlines()], data)
    text = "\n".join(" ".join(map(ascii, x)) if isinstance(x, list) else ascii(x) for x in lines)
    assert_legal_or_refused(load, folder / "sharpneat.net", text.replace("'", "").encode())


@pytest.mark.parametrize("name", ["ours.json", "neat.json", "sharpneat.net"])
def test_a_byte_order_mark_and_windows_line_ends_change_nothing(name, files, folder):
    for contents in files[name]:
        resaved = b"\xef\xbb\xbf" + contents.replace(b"\n", b"\r\n")
        assert load(folder / name, resaved) == load(folder / name, contents)


def every_reader(folder, encoding, count):
    """Calls that each read `count` empty genomes of an encoding."""
    header = {"format": "mutatis/1", "encoding": encoding}
    text = json.dumps(header | {"genomes": [{}] * count}).encode()
    like = mt.to_payload(populations()[{"flat": "tensors"}.get(encoding["name"], "graph")][:0])
    columns = {name: cells * (count + 1) for name, cells in like["genomes"].items()}
    columns["generation"] = [0] * count
    mt.save(populations()[{"flat": "tensors"}.get(encoding["name"], "graph")][:0], folder / "e.npz")
    arrays = {
        n: np.array(columns.get(n, []), a.dtype) for n, a in np.load(folder / "e.npz").items()
    }
    np.savez(file := io.BytesIO(), **arrays | {"header": json.dumps(header).encode()})
    yield lambda: load(folder / "ours.json", text)
    yield lambda: load(folder / "ours.npz", file.getvalue())
    yield lambda: mt.from_payload(header | {"genomes": columns})


def peak_of_refusal(read, message):
    tracemalloc.start()
    try:
        with pytest.raises(mt.MutatisError, match=message):
            read()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("encoding", "count"),
    [
        ({"name": "graph", "inputs": 10**6, "outputs": 10**6}, 1),
        ({"name": "graph", "inputs": 1000, "outputs": 1}, 1000),
        ({"name": "masked", "layers": [14_000, 14_000]}, 1),
        ({"name": "masked", "layers": [14_000, 14_000]}, 0),
        ({"name": "masked", "layers": [1] * 20_000}, 1),
        ({"name": "flat", "layers": [14_000, 14_000]}, 0),
        ({"name": "flat", "genes": 2**31 - 1, "frozen": [0]}, 1),
        ({"name": "flat", "shapes": {"w": [40_000, 40_000]}, "scale": {"w": 2}}, 1),
    ],
)
def test_a_small_file_cannot_ask_for_much_memory(encoding, count, folder):
    for read in every_reader(folder, encoding, count):
        assert peak_of_refusal(read, "left out|would need|past the limit") < 2_000_000


def test_a_long_word_among_numbers_is_not_made_an_array(folder):
    cells = [[0] * 3000 + ["x" * 3000]]
    clean = {"format": "mutatis/1", "encoding": {"name": "flat", "genes": 3001}, "genomes": []}
    tensors = {"name": "flat", "shapes": {"w": [1, 3001]}}
    for change in (
        {"genomes": cells},
        {"encoding": tensors, "genomes": [{"w": cells}]},
        {"encoding": clean["encoding"] | {"scale": cells}},
    ):
        text = json.dumps(clean | change).encode()
        assert (
            peak_of_refusal(lambda text=text: load(folder / "ours.json", text), "numbers?")
            < 2_000_000
        )


def test_a_payloads_offsets_cannot_ask_for_much_memory():
    payload = mt.to_payload(graph((0, 1)))
    payload["genomes"]["nodes"][-1] = 10**9
    assert peak_of_refusal(lambda: mt.from_payload(payload), "damaged") < 2_000_000


@pytest.mark.parametrize("name", ["lurker:Encoding", "lurker", "os:system", "builtins:breakpoint"])
def test_no_reader_imports_or_calls_what_a_file_names(name, folder, monkeypatch):
    (folder / "lurker.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(folder)
    for read in every_reader(folder, {"name": name}, 1):
        with pytest.raises(mt.MutatisError, match=r"not installed|unknown encoding|not a subclass"):
            read()
    assert "lurker" not in sys.modules


def test_an_archive_is_never_unpickled(folder):
    class Lurker:
        def __reduce__(self):
            return (folder / "ran").touch, ()

    np.savez(folder / "ours.npz", header=np.array([Lurker()]))
    with pytest.raises(mt.MutatisError, match="damaged"):
        mt.load(folder / "ours.npz")
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("depth", [33, 100_000])
def test_deep_nesting_is_refused(depth, folder):
    with pytest.raises(mt.MutatisError, match="more than 32 levels"):
        load(folder / "ours.json", b"[" * depth + b"]" * depth)
