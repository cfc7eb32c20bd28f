"""Whether an edge list has names for its columns, and where they stand."""

from collections import Counter
from collections.abc import Collection, Sequence

from orderopt.files.columns.edges import Ends, named_ends, weight_among
from orderopt.files.columns.names import is_index_name
from orderopt.files.table import Table, is_text
from orderopt.support.errors import require

_SAY_WHICH = "say --graph-header yes or no"


def names_above(table: Table) -> list[str] | None:
    """Names that are no row of the table: R's, which are one short, or NumPy's, which are a comment."""
    if short := table.short_header():
        ends = named_ends(short)
        if (ends and ends.certain) or (table.is_quoted(table.skipped[-1]) and table.is_quoted(table.head[0])):
            return ["", *short]
    above = [table.cells(comment) for comment in table.comments()[-1:]]
    if table.skipped and table.separator and len(title := table.skipped[-1].cells) > table.width:
        ends = named_ends(title)
        if ends and ends.certain and not any(map(is_text, table.head[0].cells[2:])) and max(ends.columns) < table.width:
            above.append(title[: table.width])  # its last columns are empty
    for names in above:
        if len(names) == table.width and (ends := named_ends(names)) and ends.certain:
            return names
    return None


def starts_with_header(table: Table, columns: Sequence[Sequence[str]], notes: list[str]) -> bool:
    """Whether the first row of `columns` is a header or a title. A row that could be an edge too is refused."""
    cells = [column[0] for column in columns]
    if len(columns[0]) == 1:
        return _names_ends_in_words(cells)
    if is_index_name(cells[0]) and len(cells) > 2:
        return True
    if cells == [str(column) for column in range(len(cells))]:
        return _are_pandas_names(table, columns, notes)
    texts = [at for at, cell in enumerate(cells) if is_text(cell) and not cell.startswith("{")]
    if not texts:
        return False
    weight, ends = weight_among(cells), named_ends(cells)
    # Of two columns, one headed w or j is an end.
    names_weights = (
        weight is not None and (len(cells) > 2 or len(cells[weight]) > 1) and not is_text(columns[weight][1])
    )
    if names_weights and len(texts) == len(cells):
        return True
    end_columns = ends.columns if ends else (0, 1)
    beside = [at for at in texts if at not in end_columns]
    if ends and ends.certain and beside:
        return True
    u, v = (columns[at] for at in end_columns)
    # Where files were joined, the header's repeats do not make nodes of its names.
    edges = [pair for pair in zip(u[1:], v[1:], strict=True) if not ends or pair != (u[0], v[0])]
    uses = Counter(cell for pair in edges for cell in pair)
    if is_text(u[0]) and is_text(v[0]) and not (uses[u[0]] or uses[v[0]]):
        if any(ends or not is_text(columns[at][1]) for at in beside) or (ends and _are_no_nodes(u[0], ends, uses)):
            return True
        nodes = {cell for pair in edges[1:] or edges for cell in pair}
        if _names_ends_in_words([column[1] for column in columns]) or not any(map(is_text, nodes)):
            return True
        # Among named nodes, a first row that is the only edge apart from all others may be a header.
        doubtful = len(edges) > 2 and all(uses[a] > 1 or uses[b] > 1 for a, b in edges)
    else:
        # "Run 3" may be a title above numbered nodes, or an edge with one named end.
        doubtful = is_text(u[0]) != is_text(v[0]) and not any(map(is_text, uses))
    require(not doubtful, f"line {table.head[0].line}, {' '.join(cells)!r}, could be a header or an edge; {_SAY_WHICH}")
    return False


def _names_ends_in_words(cells: Sequence[str]) -> bool:
    ends = named_ends(cells)
    return bool(ends and ends.certain and len(cells[ends.source]) > 1 and cells[ends.source].isalpha())


def _are_no_nodes(name: str, ends: Ends, nodes: Collection[str]) -> bool:
    """`gene1` and `gene2` head columns, unless there is a `gene3` below."""
    stem = name.rstrip("0123456789")
    has_siblings = stem != name and any(node.rstrip("0123456789") == stem for node in nodes)
    return (ends.certain or len(stem) > 2) and not has_siblings


def _are_pandas_names(table: Table, columns: Sequence[Sequence[str]], notes: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1 and 2, which is also an edge of weight 2."""
    line, nodes = table.head[0].line, {*columns[0][1:], *columns[1][1:]}
    if nodes - {"0", "1"} and all(map(is_text, nodes - {"0", "1"})) and ("0" in nodes) == ("1" in nodes):
        return True
    if table.separator and len(columns[0]) > 3:
        is_odd_weight = len(columns) > 2 and not any(cell.isdigit() and cell != "1" for cell in columns[2][1:])
        require(not is_odd_weight, f"line {line}, '0 1 2', could be pandas' header or an edge; {_SAY_WHICH}")
        if nodes.isdisjoint("01"):
            notes.append(f"line {line} is read as the edge 0–1; if it is a header, say --graph-header yes")
    return False


def repeated_headers(names: Sequence[str], lines: Sequence[int], columns: Sequence[Sequence[str]]) -> list[int]:
    """The rows at which joined files repeat their header, perhaps in another letter case, from the last upwards."""
    if not (any(map(is_text, names)) or any(map(is_text, columns[0][:1]))):
        return []
    folded = [name.casefold() for name in names]
    suspects = [row for row, cell in enumerate(columns[0]) if cell.lstrip("\ufeff").casefold() in folded]
    repeats = []
    for row in reversed(suspects):
        cells = [column[row].lstrip("\ufeff").casefold() for column in columns]
        if set(cells) == set(folded):
            is_same = cells == folded or len(names) == 2
            require(is_same, f"line {lines[row]} repeats the header with the columns in another sequence")
            repeats.append(row)
    return repeats
