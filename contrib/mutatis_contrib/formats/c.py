"""A network as a C99 file that needs the maths library alone."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

import attrs

from mutatis import Population
from mutatis.extension import Activation, Aggregation
from mutatis_contrib.formats.networks import NetworkFormat, only_graph
from mutatis_contrib.formats.source_code import Listing, in_rows, name_of, names_called, wrapped
from mutatis_plugins.activations.aggregations import median
from mutatis_plugins.activations.printing import ARITHMETIC, Language, indented
from mutatis_plugins.activations.tracing import fold_of, formula_of

_C = Language(
    ARITHMETIC
    | {"abs": "fabs({})", "power": "pow({}, {})", "where": "{} ? {} : {}"}
    | {"logical_and": "{} && {}", "logical_or": "{} || {}", "logical_not": "!{}"},
    lambda x: "NAN" if math.isnan(x) else repr(x).replace("inf", "HUGE_VAL"),
    "const double {} = {};",
    "const int {} = {};",
)
# fmin and fmax would hide a NaN.
_HELPERS = {
    "minimum": "(double a, double b) { return b < a || b != b ? b : a; }",
    "maximum": "(double a, double b) { return b > a || b != b ? b : a; }",
    "sigmoid": "(double x) { return 1.0 / (1.0 + exp(-x)); }",
}
_MEDIAN = """\
static int compare(const void *a, const void *b) {
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_aggregation(double *terms, long count) {
    if (count == 0) return 0.0;
    qsort(terms, (size_t)count, sizeof *terms, compare);
    return (terms[(count - 1) / 2] + terms[count / 2]) / 2.0;
}"""
_WITH_ONE_STATE = """\
static double own_state[NETWORK_STATE];

/* One step, which remembers the steps before it. */
void network(const double *inputs, double *outputs) { network_step(own_state, inputs, outputs); }

/* Forget earlier steps. */
void network_reset(void) {
    for (long i = 0; i < NETWORK_STATE; i++) own_state[i] = 0.0;
}"""
_MOST_ON_THE_STACK = 4096


@attrs.frozen(kw_only=True)
class C(NetworkFormat):
    """Writes one network as a C file, with `void network(const double *inputs, double *outputs)`.

    A recurrent network remembers earlier calls, until `network_reset()`.
    """

    suffixes: ClassVar[tuple[str, ...]] = (".c",)

    def write(self, population: Population) -> bytes:
        listing = Listing(only_graph(population, self.name))
        functions = [
            *map(_activation, listing.activations),
            *map(_aggregation, listing.aggregations),
        ]
        called = names_called(functions)
        sizes = {"INPUTS": len(listing.inputs), "OUTPUTS": listing.outputs}
        sizes |= {"STATE": len(listing.nodes)} if listing.recurrent else {}
        parts = [
            f"/* {listing.summary}\n   It is C99. Link it with -lm. */",
            "#include <math.h>" + "\n#include <stdlib.h>" * (median in listing.aggregations),
            "\n".join(f"#define NETWORK_{name} {size}" for name, size in sizes.items()),
        ]
        if listing.inputs[0].name is not None:
            names = [_quoted(each.name or "") for each in listing.inputs]
            parts.append(_table("const char *const network_input_names", names, 1))
        parts += [
            f"static double {name}{text}" for name, text in _HELPERS.items() if name in called
        ]
        parts += functions
        parts += _tables(listing) if listing.is_large else []
        body = _from_tables(listing) if listing.is_large else _written_out(listing)
        if listing.recurrent:
            head = (
                "/* One step. `state` is NETWORK_STATE numbers of your own, which start at 0. */\n"
                "void network_step(double *state, const double *inputs, double *outputs)"
            )
            parts += _function(head, body), _WITH_ONE_STATE
        else:
            parts.append(_function("void network(const double *inputs, double *outputs)", body))
        return ("\n\n".join(parts) + "\n").encode()


def _written_out(listing: Listing) -> list[str]:
    lines, inputs = [], len(listing.inputs)
    for place in listing.inputs_read():
        name = listing.inputs[place].name
        comment = "" if name is None else f" /* {_quoted(name)} */"
        lines.append(f"const double input{place} = {listing.standardised(place)};{comment}")
    lines = lines or ["(void)inputs;"]
    for node in listing.nodes:
        expression = listing.expression(node, "(double[]){{{terms}}}, {count}")
        lines += wrapped(f"const double {listing.variable(node.place)} = {expression};")
    for array, size in (
        ("state", len(listing.nodes) * listing.recurrent),
        ("outputs", listing.outputs),
    ):
        lines += [f"{array}[{i}] = {listing.variable(inputs + i)};" for i in range(size)]
    return lines


def _from_tables(listing: Listing) -> list[str]:
    count, terms = len(listing.nodes), max(1, *(len(node.sources) for node in listing.nodes))
    memory = f"double values[NETWORK_INPUTS + {count}], terms[{terms}];"
    if len(listing.inputs) + count + terms > _MOST_ON_THE_STACK:
        memory = f"static {memory} /* Too large for a stack, so for one thread at a time. */"
    results = "state" if listing.recurrent else "values + NETWORK_INPUTS"
    recall = "for (long i = 0; i < NETWORK_STATE; i++) values[NETWORK_INPUTS + i] = state[i];"
    return [
        memory,
        f"double *const results = {results};",
        "for (long i = 0; i < NETWORK_INPUTS; i++)",
        "    values[i] = (inputs[i] - offsets[i]) / scales[i];",
        *[recall] * listing.recurrent,
        f"for (const struct node *node = nodes; node < nodes + {count}; node++) {{",
        "    for (long i = 0; i < node->count; i++)",
        "        terms[i] = weights[node->first + i] * values[sources[node->first + i]];",
        "    const double total = node->aggregation(terms, node->count);",
        "    results[node->place - NETWORK_INPUTS] =",
        "        node->activation(node->bias + node->gain * total);",
        "}",
        "for (long i = 0; i < NETWORK_OUTPUTS; i++) outputs[i] = results[i];",
    ]


def _tables(listing: Listing) -> list[str]:
    nodes = listing.nodes
    firsts = accumulate((len(node.sources) for node in nodes), initial=0)
    rows = [
        f"{{{node.place}, {first}, {len(node.sources)}, {node.bias!r}, {node.gain!r}, "
        f"{name_of(node.activation)}, {name_of(node.aggregation)}}}"
        for node, first in zip(nodes, firsts, strict=False)
    ]
    return [
        "/* The values are the inputs, the outputs and the hidden nodes. A node has its place\n"
        "   among them, and a range of the edges. */\n"
        "struct node {\n"
        "    long place, first, count;\n"
        "    double bias, gain;\n"
        "    double (*activation)(double), (*aggregation)(double *, long);\n"
        "};",
        _table("static const struct node nodes", rows, 1),
        _table("static const long sources", [s for node in nodes for s in node.sources], 12),
        _table("static const double weights", [w for node in nodes for w in node.weights], 4),
        _table("static const double offsets", [each.offset for each in listing.inputs], 4),
        _table("static const double scales", [each.scale for each in listing.inputs], 4),
    ]


def _table(declaration: str, items: Sequence[object], width: int) -> str:
    return "\n".join([f"{declaration}[] = {{", *in_rows(items or [0], width), "};"])


def _activation(activation: Activation) -> str:
    head = f"static double {name_of(activation)}(double x)"
    return _function(head, _C.spell(formula_of(activation), "return {};"))


def _aggregation(aggregation: Aggregation) -> str:
    if aggregation == median:
        return _MEDIAN
    start, step, finish = fold_of(aggregation)
    body = [
        f"if (size == 0) return {start or 0.0!r};",
        f"double total = {'terms[0]' if start is None else repr(start)};",
        f"for (long i = {int(start is None)}; i < size; i++) {{",
        *indented(["const double term = terms[i];", *_C.spell(step, "total = {};")]),
        "}",
        *["const double count = (double)size;"] * finish.reads("count"),
        *_C.spell(finish, "return {};"),
    ]
    return _function(f"static double {name_of(aggregation)}(double *terms, long size)", body)


def _function(head: str, body: list[str]) -> str:
    return "\n".join([f"{head} {{", *indented(body), "}"])


def _quoted(name: str) -> str:
    """A string literal that can stand in a comment too: it can end neither, and has no trigraph."""
    characters = (
        each
        if each.isprintable() and each not in '"\\*?'
        else "".join(f"\\{byte:03o}" for byte in each.encode(errors="replace"))
        for each in name
    )
    return f'"{"".join(characters)}"'
