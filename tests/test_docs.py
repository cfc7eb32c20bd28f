"""Runs the `sh` and `python` examples of the manual. Other kinds of block need an install or a cluster."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from evaluation.fitted import Lattice

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def write_shown_files(page, write):
    """A block that opens with ```text NAME is a file for the page's commands."""
    for name in re.findall(r"^```text (\S+)$", page.read_text(encoding="utf-8"), re.MULTILINE):
        write(name, blocks(page, f"text {name}")[0])


@pytest.mark.parametrize(
    "code", [code for page in PAGES for code in blocks(page, "python")], ids=lambda code: code.split()[-1]
)
def test_python_examples(code, tmp_path, monkeypatch):
    assert "assert " in code
    for peer in re.findall(r"^(?:from|import) (pgmpy|pyagrum|pytoulbar2|torch)", code, re.MULTILINE):
        pytest.importorskip(peer)
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_shell_examples(page, cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = Lattice(3, "uniform-glass").draw(5000)
    np.savetxt("spins.csv", np.column_stack([samples.counts, samples.to_array()]), "%d", ",")
    write_shown_files(page, write)
    write("plan.toml", "".join(blocks(page, "toml")))
    printed = []
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "orderopt"
        printed += [row.split()[:3] for row in cli(*arguments).out.splitlines()]
    if page.name in ("orders.md", "campaigns.md"):  # Their first table shows each order's d and K.
        shown = blocks(page, "text")[0].split("…")[0].splitlines()
        assert [row for row in shown if row.split()[:3] not in printed] == []


def test_the_readme_shows_what_the_main_job_prints(cli):
    printed = cli("search", "--graph", "dwave", "--no-tie-break").out.splitlines()
    shown = blocks(ROOT / "README.md", "text")[0].splitlines()
    assert [line.split()[:3] for line in shown[:6]] == [line.split()[:3] for line in printed[:6]]


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_page_on_paths_shows_what_its_first_example_prints(capsys):
    page = ROOT / "docs" / "paths.md"
    exec(blocks(page, "python")[0], {})
    # The network is symmetric, so the lists of indices and pairs are one choice among equals.
    assert re.sub(r"\[.*\]", "", capsys.readouterr().out) == re.sub(r"\[.*\]", "", blocks(page, "text")[0])


def test_the_page_on_tables_shows_what_its_first_example_prints(capsys):
    page = ROOT / "docs" / "tables.md"
    exec(blocks(page, "python")[0], {})
    printed, shown = capsys.readouterr().out, blocks(page, "text")[0]
    assert printed.startswith(shown.split("…")[0])
    # Another processor rounds the fit differently, so the filled rows are not compared to the last digit.
    for own, other in zip(printed.split()[-8:], shown.split()[-8:], strict=True):
        assert own == other or float(own) == pytest.approx(float(other), abs=0.15)


def test_the_page_on_ising_models_shows_what_its_examples_print(cli, write, tmp_path, monkeypatch):
    page = ROOT / "docs" / "ising.md"
    monkeypatch.chdir(tmp_path)
    write_shown_files(page, write)
    for commands, shown in zip(blocks(page, "sh")[:2], blocks(page, "text"), strict=True):
        printed = cli(*shlex.split(commands.splitlines()[0])[1:]).out.splitlines()
        assert [line for line in shown.splitlines() if line not in printed and not re.match("…|seconds", line)] == []


def test_the_page_on_networks_shows_what_its_first_example_prints(capsys):
    pytest.importorskip("pgmpy")
    page = ROOT / "docs" / "networks.md"
    exec(blocks(page, "python")[0], {})
    printed, shown = (re.sub("seconds.*", "", text) for text in (capsys.readouterr().out, blocks(page, "text")[0]))
    assert printed.split() == shown.split()
