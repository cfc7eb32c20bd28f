"""UAI, BIF and CNF files give each state the weight that their format defines."""

import gzip
import itertools
import lzma
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import orderopt
from orderopt.files.objects.carried import Clause, carried_by

SEEDS = st.integers(0, 2**32)
UAI = "MARKOV\n3\n2 2 3\n2\n1 0\n2 1 2\n\n2\n1 3\n\n6\n1 2 3\n4 5 6\n"
BIF = """network lawn { }
variable rain { type discrete [ 2 ] { no, yes }; }
variable grass { type discrete [ 3 ] { dry, damp, wet }; }
probability ( rain ) { table 0.8, 0.2; }
probability ( grass | rain ) {
  (no) 0.7, 0.2, 0.1;
  (yes) 0.0, 0.3, 0.7;
}
"""
ROWS = "(no) 0.7, 0.2, 0.1;\n  (yes) 0.0, 0.3, 0.7;"
CNF = "p cnf 3 2\n1 -2 0\n2 3 0\n"


def weight(graph, state):
    """`state` gives each label the place of its value."""
    product = 1.0
    for factor in carried_by(graph).factors:
        entry = tuple(state[label] for label in factor.scope)
        product *= entry != factor.forbidden if isinstance(factor, Clause) else factor.table[entry]
    return product


def states(shape):
    return list(itertools.product(*map(range, shape)))


@given(SEEDS)
def test_the_last_variable_of_a_uai_scope_changes_fastest(write, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 4, 4).tolist()
    scopes = [rng.permutation(4)[: rng.integers(4)].tolist() for _ in range(3)]
    tables = [{entry: rng.random() for entry in states([counts[at] for at in scope])} for scope in scopes]
    words = ["MARKOV", 4, *counts, 3]
    for scope in scopes:
        words += [len(scope), *scope]
    for table in tables:
        words += [len(table), *table.values()]
    text = "".join(f"{word}{rng.choice([' ', chr(9), chr(10), ' # 7' + chr(10)])}" for word in words)
    graph = orderopt.read_graph(write("model.txt", text))
    assert list(graph.nodes(data="cardinality")) == list(enumerate(counts))
    for state in states(counts):
        entries = [table[tuple(state[at] for at in scope)] for scope, table in zip(scopes, tables, strict=True)]
        assert weight(graph, state) == pytest.approx(math.prod(entries))


def bif_body(rng, rows, comma):
    """`rows` maps the parents' values to the probabilities."""
    form = rng.choice(["table", "rows", "default"])
    if form == "table" or () in rows:
        return f"table {comma.join(str(p) for column in zip(*rows.values(), strict=True) for p in column)};"
    lines = [f"({comma.join(f's{at}' for at in key)}) {comma.join(map(str, row))};" for key, row in rows.items()]
    if form == "default":
        lines[0] = "default" + lines[0].partition(")")[2]
    return " // a comment; }\n".join(rng.permutation(lines))


@given(SEEDS, st.booleans())
def test_every_form_of_a_bif_block_gives_the_same_network(write, seed, is_old_style):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 4, 4).tolist()
    names = [f"v {at}" if is_old_style else f"v{at}" for at in range(4)]
    written = [f'"{name}"' if is_old_style else name for name in names]
    comma, bar = (" ", " ") if is_old_style else (", ", " | ")
    blocks, network = {}, []
    for child, count in enumerate(counts):
        parents = rng.permutation(child)[: rng.integers(child + 1)].tolist()
        rows = {key: rng.dirichlet([1] * count).tolist() for key in states([counts[at] for at in parents])}
        network.append((parents, rows))
        values = comma.join(f"s{at}" for at in range(count))
        blocks[names[child]] = (
            f'variable {written[child]} {{ property "a; b}}" ;\n type discrete[{count}] {{{values}}};\n'
            "property url = http://example.org/a;}"
        )
        scope = written[child] + (bar + comma.join(written[at] for at in parents) if parents else "")
        blocks[child] = f"probability ({scope}) /* {{ \n */ {{ {bif_body(rng, rows, comma)} property p = (1, 2); }}"
    sequence = [list(blocks)[at] for at in rng.permutation(len(blocks))]
    graph = orderopt.read_graph(write("net.txt", '// made\nnetwork "n" {}\n' + "\n".join(map(blocks.get, sequence))))
    assert list(graph) == [key for key in sequence if key in names] and "notes" not in graph.graph
    for state in states(counts):
        entries = [
            rows[tuple(state[at] for at in parents)][own] for own, (parents, rows) in zip(state, network, strict=True)
        ]
        assert weight(graph, dict(zip(names, state, strict=True))) == pytest.approx(math.prod(entries))


@given(st.lists(st.lists(st.sampled_from([1, 2, 3, 4, -1, -2, -3, -4]), max_size=5), max_size=5), st.booleans())
def test_a_cnf_gives_weight_to_the_states_that_satisfy_it(write, clauses, ends_as_satlib):
    text = f"c x\np cnf 5 {len(clauses)}\n" + "".join(" ".join(map(str, [*clause, 0])) + "\n" for clause in clauses)
    graph = orderopt.read_graph(write("formula.txt", text + "%\n0\n" * ends_as_satlib))
    assert list(graph.nodes(data="values")) == [(label, (0, 1)) for label in range(1, 6)]
    for bits in states([2] * 5):
        state = dict(enumerate(bits, 1))
        assert weight(graph, state) == all(any(state[abs(x)] == (x > 0) for x in clause) for clause in clauses)


def test_bif_rows_are_placed_by_their_names(write):
    shuffled = BIF.replace(ROWS, "( yes ) 0 3e-1 .7;(no)0.7,0.2,0.1 ;")
    table = carried_by(orderopt.read_graph(write("a.bif", shuffled))).factors[1].table
    assert table.tolist() == [[0.7, 0.2, 0.1], [0, 0.3, 0.7]]
    # Together, these rows have the right number of entries.
    with pytest.raises(orderopt.InputError, match="the row has 2 entries, but needs 3"):
        orderopt.read_graph(write("b.bif", BIF.replace(ROWS, "(no) 0.7, 0.2; (yes) 0.1, 0.0, 0.3, 0.7;")))


def test_the_weights_of_a_cnf_are_factors(write):
    text = CNF + "c p weight 1 3 0\nc p weight -1 1/2 0\nc p weight -3 0.25 0\n"
    graph = orderopt.read_graph(write("f.cnf", text))
    assert weight(graph, {1: 1, 2: 1, 3: 0}) == 3 * 0.25 and weight(graph, {1: 0, 2: 0, 3: 1}) == 0.5 * 0.75


def test_names_with_spaces_and_signs(write):
    text = BIF.replace("dry, damp, wet", "<7.5, a/b, very wet").replace("yes", "a lot").replace("rain", "rain fall")
    graph = orderopt.read_graph(write("n.bif", text.replace("( rain fall )", '( "rain fall" )')))
    assert dict(graph.nodes(data="values")) == {"rain fall": ("no", "a lot"), "grass": ("<7.5", "a/b", "very wet")}


@pytest.mark.parametrize(("format", "text", "total"), [("uai", UAI, 84), ("bif", BIF, 1), ("cnf", CNF, 4)])
def test_compressed_and_windows_files_and_a_named_format(write, format, text, total):
    for graph in (
        orderopt.read_graph(write(f"m.{format}.gz", gzip.compress(text.encode()))),
        orderopt.read_graph(write("m.xz", lzma.compress(text.encode()))),
        orderopt.read_graph(write("m.csv", "\ufeff" + text.replace("\n", " \r\n") + "\x1a"), format=format),
    ):
        shape = [count for _, count in graph.nodes(data="cardinality")]
        assert sum(weight(graph, dict(zip(graph, s, strict=True))) for s in states(shape)) == pytest.approx(total)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (UAI.replace("MARKOV", "BAYES"), "of 0, 2 do not sum to 1"),
        (UAI.partition("\n\n")[0], "a graph and no model"),
        (CNF.removesuffix("0\n"), "no closing 0"),
        (CNF.replace("2 3 0", "0"), "no state satisfies"),
    ],
)
def test_a_doubt_is_a_warning(write, text, note):
    with pytest.warns(orderopt.InputWarning) as caught:
        orderopt.read_graph(write("model.txt", text))
    assert any(note in str(warning.message) for warning in caught)


WIDE = "".join(f"variable v{at} {{type discrete[2]{{a,b}};}} probability(v{at}){{table .5 .5;}}\n" for at in range(40))
MALFORMED = [
    (UAI, "4 5 6", "4 5", r"line 13, the table of factor 1 \(variables 1, 2\): it has 5 of its 6"),
    (UAI, "4 5 6", "4 5 6\n7", "line 14: '7' is left over after the last table"),
    (UAI, "\n6\n", "\n4\n", "line 11, .*needs 6 entries, but declares '4'"),
    (UAI, "1 3\n", "1\n", "line 12, the table of factor 1 .* the table before it too few"),
    (UAI, "1 2 3", "1 -2 3", r"line 12, .*variables 1, 2\): the entry '-2' is negative"),
    (UAI, "4 5", "nan 5", "line 13, .*'nan' is not a finite"),
    (UAI, "4 5", "1e999 5", "not a finite"),
    (UAI, "4 5", "1e-999 5", "too small"),
    (UAI, "4 5", "0,4 5", "'0,4' is not a finite"),
    (UAI, "2 1 2", "2 1 3", "line 6: factor 1 names the variable 3, outside"),
    (UAI, "2 1 2", "2 1 1", "line 6: .*variable 1 twice"),
    (UAI, "2 2 3", "2 0 3", "line 3: variable 1 has no values"),
    (UAI, "2 2 3", "2 2 999999999999", "the limit"),
    (UAI, "2 2 3", "2 999999 999999", "line 6: .*the limit"),
    (UAI, "MARKOV\n3", "MARKOV\n3000000", "the limit"),
    ("BAYES 2 2 2 2\n2 1 0\n2 0 1\n4 1 0 1 0 4 1 0 1 0", "", "", "line 2: the variable 0 lies on a cycle"),
    (BIF, "0.3, 0.7", "0.3", "line 7, variable 'grass': the row has 2 entries, but needs 3"),
    (BIF, "0.3, 0.7", "-0.3, 0.7", "line 7, variable 'grass': .*negative"),
    (BIF, "0.8", "NaN", "line 4, variable 'rain': .*not a finite"),
    (BIF, "| rain", "| snow", "line 5, variable 'grass': its parent 'snow' is unknown"),
    (BIF, "| rain", "| rain, rain", "a parent twice"),
    (BIF, "| rain", "| grass", "its own parent"),
    (BIF, "(yes)", "(Yes)", "line 7, variable 'grass': its parent 'rain' has no value 'Yes'"),
    (BIF, "(yes)", "(yes, no)", "line 7, .*names 2 values, for 1 parents"),
    (BIF, "(yes)", "(no)", r"line 7, variable 'grass': the row \(no\) is repeated"),
    (BIF, "(yes)", "//", r"line 5, variable 'grass': the row \(yes\) is missing"),
    (BIF, ROWS, "table 0.7 0.2 0.1 0.0 0.3 0.7;", "line 6, .*changes slowest"),
    (BIF, ROWS, "table 0.7 0.2 0.1;", "has 3 entries, but needs 6"),
    (BIF, ROWS, ROWS + " table 0.7 0.0 0.2 0.3 0.1 0.7;", "repeats rows"),
    (BIF, ROWS, "default 1 0 0; default 0 1 0;", "default is repeated"),
    (BIF, "0.1;", "0.1", "line 6, variable 'grass': .*its numbers and a ';'"),
    (BIF, "( rain ) { table", "( rain | grass ) { default", "line 4: the variable 'rain' lies on a cycle"),
    (BIF, "probability ( rain )", "//", "line 2, variable 'rain': it has no probability block"),
    (BIF, "( grass | rain )", "( rain )", "line 5, variable 'rain': it has its probabilities already"),
    (BIF, "variable grass", "variable rain", "line 3, variable 'rain': it was declared already"),
    (BIF, "[ 3 ]", "[ 4 ]", "line 3, variable 'grass': it declares 4 values, but lists 3"),
    (BIF, "damp", "dry", "a value twice"),
    (BIF, "discrete", "continuous", "line 2, variable 'rain': its block should hold 'type discrete"),
    (BIF, "0.7;\n}", "0.7;\n", "line 5: 'probability . grass.*cut short"),
    (BIF + "0.5", "", "", "line 9: '0.5' starts no whole block"),
    (BIF, "0.8", "/* 0.8", "line 4, variable 'rain': the entry '/.' is not"),
    (BIF + BIF, "", "", "line 9 starts a second network"),
    (BIF + WIDE, "| rain", "| " + ", ".join(f"v{at}" for at in range(40)), "line 5: the table of 'grass' .*limit"),
    (CNF, "2 3 0", "2 4 0", "line 3 names the variable 4"),
    (CNF, "2 3 0", "2 3 0\n1 0", "line 4: .*there are more"),
    (CNF, "2 3 0", "%\n0", "declares 2 clauses, but there are 1"),
    (CNF, "2 3 0", "x2 3 0", "line 3 is an XOR clause"),
    (CNF, "2 3 0", "2 3 0\nw 1 0.3", "line 4 is a weight in the style of Cachet"),
    (CNF + "c p weight 2 -1 0", "", "", "line 4, variable 2: .*negative"),
    (CNF + "c p weight 2 7 0", "", "", "-2 has none"),
    (CNF + "c weights 0.5 0.5", "", "", "line 4 should hold two weights for each"),
    (CNF + "c w 1 0.5", "", "", "line 4 should be 'c p weight"),
    (CNF + "c MUST MULTIPLY BY 0 0", "", "", "line 4: the multiplier should be a positive"),
    (BIF, "0.0", "1e-999", "line 7, .*too small"),
    (CNF, "3 2", "3 20000000", "the limit"),
]


@pytest.mark.parametrize(("text", "old", "new", "message"), MALFORMED, ids=[case[-1] for case in MALFORMED])
def test_a_malformed_model_is_refused_with_its_place(write, text, old, new, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.read_graph(write("model.txt", text.replace(old, new, 1)))


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("m.net", "% by hand\nnet\n{\n}\nnode a { }", "Hugin"),
        ("m.xml", '<?xml version="1.0"?>\n<BIF VERSION="0.3">', "XML"),
        ("m.bif", '<BIF VERSION="0.3">', "XML"),
        ("m.xml", '<?xml version="1.0"?>\n<smile version="1.0">', "XML"),
        ("m.txt", 'belief network "unknown"\nnode a {', "DSC"),
        ("m.txt", "// ~->[DNET-1]->~\nbnet a {", "Netica"),
        ("m.wcsp", "a 2 2 1 9\n2 2\n", ".wcsp"),
        ("m.cfn", '{"problem": {}}', ".cfn"),
        ("m.wcnf", "h 1 2 0\n3 1 0\n", ".wcnf"),
        ("m.txt", "p wcnf 2 1 9\n3 1 2 0\n", "weighted CNF"),
        ("m.fg", "1\n\n1\n0\n2\n2\n0 1\n1 2\n", ".fg"),
        ("m.LG", UAI, ".lg"),
    ],
)
def test_other_network_formats_are_refused_by_name(write, name, text, format):
    with pytest.raises(orderopt.InputError, match=f"{format}.*as BIF or UAI"):
        orderopt.read_graph(write(name, text))


@given(
    st.sampled_from([("m.uai", UAI), ("m.bif", BIF), ("m.cnf", CNF + "c p weight 1 1/3 0")]),
    st.floats(0, 1),
    st.sampled_from([0, 1, 3, 999]),
    st.sampled_from(["", *'\n,;"#-/09(){}|²\0', "/*", "1e999", "9" * 5000]),
)
def test_a_damaged_file_is_refused_or_gives_valid_tables(write, file, share, length, piece):
    name, text = file
    at = int(share * len(text))
    with suppress(orderopt.InputError):
        for factor in carried_by(orderopt.read_graph(write(name, text[:at] + piece + text[at + length :]))).factors:
            assert isinstance(factor, Clause) or (np.isfinite(factor.table).all() and factor.table.min() >= 0)
