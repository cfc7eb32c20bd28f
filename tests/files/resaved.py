"""A table as Windows, spreadsheets and people save it."""


def _joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


RESAVINGS = {
    "clean": _joined,
    "byte-order mark and CRLF": lambda rows: "\ufeff" + _joined(rows, end="\r\n"),
    "semicolons and decimal commas": lambda rows: _joined(rows, ";").replace(".", ","),
    "tabs": lambda rows: _joined(rows, "\t"),
    "quotes": lambda rows: _joined([[f'"{cell}"' for cell in row] for row in rows]),
    "blank rows": lambda rows: "\n" + _joined(rows, end="\n,,\n\n"),
    "a title with accents": lambda rows: "Mesures de l'été" + "," * (len(rows[0]) - 1) + "\n\n" + _joined(rows),
    "stray spaces": lambda rows: _joined(rows, " , ", " \n "),
    "trailing separators": lambda rows: _joined(rows, end=",\n"),
    "comments": lambda rows: "# made for a test run\n" + _joined(rows) + "# the end",
}
