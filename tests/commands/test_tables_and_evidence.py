"""Table sizes, evidence and `.elim` files on the command line."""

import csv

import networkx as nx
import pytest

import orderopt

# Two variables of 50 values, each joined to the same three of two values.
PAIRS = [(u, v) for u in (0, 1) for v in (2, 3, 4)]
MODEL = "MARKOV\n5\n50 50 2 2 2\n6\n" + "".join(f"2 {u} {v}\n" for u, v in PAIRS) + f"100\n{'1 ' * 100}\n" * 6


def test_the_json_has_the_size_its_bound_and_its_proof(cli, write):
    result = cli("search", "--graph", write("m.uai", MODEL), "--objective", "size", "--json").json
    assert (result["table_size"], result["largest_table"], result["lower_bound"]["table_size"]) == (800, 400, 800)
    assert result["optimal"]["table_size"]
    assert result["baselines"]["sequential"]["table_size"] == 15_000


def test_the_report_says_what_was_proved(cli, write):
    path = write("m.uai", MODEL)
    assert "Table size 800, optimal" in cli("search", "--graph", path).out
    narrow = " ".join(cli("search", "--graph", path, "--objective", "dk").out.split())
    assert "optimal" not in narrow
    assert "proves nothing about the table size" in narrow
    assert "15,000" in narrow
    unproved = cli("search", "--graph", "grid:9", "--objective", "size", "--steps", "200000").out
    assert "the least is open, at least" in unproved
    assert "optimal" not in unproved


def test_observed_variables_come_first_and_have_one_value(cli, write):
    path = write("m.uai", MODEL)
    for flags in ["--given", "1=7"], ["--evidence", write("m.evid", "1 1 7\n")]:
        result = cli("search", "--graph", path, *flags, "--first", "3,1", "--json").json
        assert result["order"][:2] == [1, 3]
        scored = cli("score", "--graph", path, *flags, "--json").json
        assert (scored["order"], scored["table_size"]) == ([1, 0, 2, 3, 4], 300)
        assert scored["notes"] == ["the observed variables were moved to the front of the order"]
    with pytest.warns(orderopt.InputWarning, match="moved to the front"):
        orderopt.score_order("grid:2", "sequential", given={4: 1})


@pytest.mark.parametrize("flags", [["--evaluate"], ["--objective", "fit"]])
def test_many_values_are_not_taken_for_a_ferromagnet(cli, write, flags):
    assert "0 has 50 values" in cli("search", "--graph", write("m.uai", MODEL), *flags, status=2).err


def test_couplings_on_many_values_do_not_pass_for_spins():
    graph = nx.cycle_graph(5)
    nx.set_edge_attributes(graph, 0.5, "coupling")
    nx.set_node_attributes(graph, {0: 9, 2: 9}, "cardinality")
    with pytest.raises(orderopt.InputError, match="two values"):
        orderopt.compare(graph, {"plain": "sequential"})
    with pytest.raises(orderopt.InputError, match="two values"):
        orderopt.find_order(graph, objective="fit")
    assert orderopt.find_order(graph).table_size == orderopt.find_order(graph, objective="size").table_size


def test_an_elim_file_holds_the_elimination_order_on_one_line(tmp_path):
    path = tmp_path / "order.elim"
    orderopt.write_order(orderopt.score_order("grid:2", [4, 1, 2, 3]), path)
    assert path.read_text() == "3 2 1 4\n"
    for text in "3 2 1 4\n", "3\t2  1\r\n4", "3,2,1,4":
        path.write_text(text)
        assert orderopt.read_order(path, "grid:2") == [4, 1, 2, 3]
    labels = ["a b", 'say "c"', "#d", "-1"]
    orderopt.write_order(orderopt.score_order(nx.path_graph(labels), labels), path)
    assert orderopt.read_order(path, nx.path_graph(labels)) == labels


def test_json_keeps_only_the_logarithm_of_a_huge_size():
    graph = nx.complete_graph(25)
    nx.set_node_attributes(graph, 10**16, "cardinality")
    result = orderopt.find_order(graph, objective="size")
    content = result.to_json()
    assert result.table_size == result.largest_table == result.table_size_bound == 10**400
    assert content["log10_table_size"] == content["lower_bound"]["log10_table_size"] == 400
    assert not {"table_size", "largest_table"} & {*content, *content["lower_bound"]}


@pytest.mark.parametrize("flags", [["--evaluate"], ["--objective", "fit"]])
def test_tables_of_two_values_are_replaced_only_on_request(cli, write, flags):
    search = ["search", "--graph", write("pair.uai", "MARKOV 2  2 2  1  2 0 1  4 1 2 3 9"), *flags]
    assert "--couplings" in cli(*search, status=2).err
    assert "replaced by a glass" in cli(*search, "--couplings", "glass", "--json").json["notes"][0]


def test_a_batch_tells_evidence_and_table_sizes_apart(cli, write, tmp_path):
    graph = f"graph = '{write('m.uai', MODEL)}'"
    jobs = ["objective = ['dk', 'size']", "objective = 'size'\ngiven = '1=7'", "command = 'derive'\ngiven = '0=3'"]
    plan = write("plan.toml", "".join(f"[[job]]\n{graph}\n{job}\n" for job in jobs))
    printed = cli("batch", plan, "--out", tmp_path / "runs", "--jobs", "1").out
    _, narrow, least, observed, _, _, derived = (line.split() for line in printed.splitlines())
    assert (narrow[1], least[3], observed[:3], observed[5]) == ("2", "800", ["m.uai", "given", "1=7"], "300")
    assert derived[:3] == ["m.uai", "given", "0=3"]
    with (tmp_path / "runs" / "summary.csv").open() as file:
        rows = [(row["given"], row["table_size"]) for row in csv.DictReader(file)]
    assert rows == [("", ""), ("", "800"), ("1=7", "300"), ("0=3", "")]
