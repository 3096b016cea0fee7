"""`humanbench export`: its files, and that names stay text in all of them."""

import csv
import re
import shutil
import subprocess
from dataclasses import dataclass

import matplotlib
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.reports.paper.folder import write_export
from support.answers import any_allowed
from support.fake_server import FakeServer
from support.paper_studies import BETWEEN, between_people
from support.scoring_server import ScoringServer

MODEL = r"R&D_100%\input{secret}"
NAMES = [r"a&b_50% \input{secret} #1", "=1+1 $\\frac$ ^~ <b>[x]--", "Москва 北京 Zoë"]


@dataclass(frozen=True)
class Odd(hb.Game):
    id = "odd_one"

    place: int = 0

    @property
    def condition(self):
        return NAMES[self.place]

    async def play(self, table):
        seat = table.seat(f"You hold 10 points.\n```\n# {NAMES[self.place]}")
        await seat.ask("gift", "How many do you pass on?", hb.Amount(0, 10))
        seat.note(memo="=HYPERLINK(1)")


@hb.finding(*map(Odd, range(3)))
def odd_finding(samples):
    first, second, third = (each.per_unit(NAMES[1], lambda unit: unit.numbers("gift"), (0, 10)) for each in samples)
    hb.assert_above(first, second)
    hb.assert_above(third, second)
    hb.describe(NAMES[0], [{NAMES[1]: name, **{f"column_{n}": n / 7 for n in range(16)}} for name in NAMES], NAMES[2])


def text_of(path):
    return path.read_text(encoding="utf-8")


def test_names_stay_text_in_every_file_and_it_compiles(project, capsys):
    with FakeServer(any_allowed) as server:
        result = hb.run(odd_finding, model=MODEL, url=server.url, perturbation="baseline", units=8, wordings=2)
        calls = server.count
        style = dict(matplotlib.rcParams.copy())
        capsys.readouterr()
        assert main(["export", "reports", "--out", "paper"]) == 0
        assert server.count == calls and dict(matplotlib.rcParams.copy()) == style
    out = project / "paper"
    assert not capsys.readouterr().err
    for path in out.rglob("*.csv"):
        cells = [cell for row in csv.reader(text_of(path).splitlines()) for cell in row]
        assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)], path
    assert set(pd.read_csv(out / "data/odd_one.csv").condition) == {NAMES[0], f"'{NAMES[1]}", NAMES[2]}
    page = MarkdownIt().render(text_of(out / "methods.md"))
    assert "R&amp;D_100%\\input{secret}" in page and "<b>" not in page and page.count("<h1>") == 1
    assert "three times" in page and "divided by their sum" not in page
    assert "temperature 0.7" in page and server.url not in page and page.count("You hold 10 points") == 3
    for path in out.glob("figures/*.png"):
        with Image.open(path) as image:
            assert image.width == 1950 and image.convert("L").getextrema()[0] < 50
    with matplotlib.rc_context({"axes.prop_cycle": "cycler(color=['red'])"}):
        figure = result.tables().means.figure()
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert matplotlib.colors.same_color(figure.axes[0].lines[0].get_color(), "red")
    assert {label.get_text() for label in figure.axes[0].get_yticklabels()} == {*NAMES[:2], "Москва BeiJing Zoë"}
    assert "<b>[x]" not in result.tables()._repr_html_()

    if not all(map(shutil.which, ("pdflatex", "pdffonts", "pdftotext"))):
        pytest.skip("the rest needs pdflatex and poppler")

    def output(*command):
        return subprocess.run(command, cwd=out, capture_output=True, check=True, timeout=120).stdout.decode(
            errors="replace"
        )

    for path in out.glob("figures/*.pdf"):
        assert re.fullmatch(r"\S+ +CID TrueType +\S+ +yes .*", output("pdffonts", path).splitlines()[2])
    (out / "secret.tex").write_text("LEAKED")
    output("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main")
    printed = "".join(output("pdftotext", "main.pdf", "-").split())
    assert "LEAKED" not in printed and "MoskvaBeiJing" in printed
    assert all("".join(name.split()) in printed for name in (MODEL, NAMES[0]))


def test_an_exact_run_exports_its_paths_with_a_codebook_and_peoples_tables(pilot, project, monkeypatch):
    monkeypatch.setattr("pytest_humanbench.reports.paper.export.figure_files", lambda table: {"pdf": b""})
    with ScoringServer(lambda prompt: {"1": 0.25, "2": 0.15, "3": 0.1}, ignores_sampling=True) as server:
        result = pilot(BETWEEN, server, wordings=2)
    between_people().rename(columns={"fair": "Q1"}).to_csv("answers.csv", index=False)
    assert main(["export", "reports", "--people", "answers.csv", "--column", "fair=Q1"]) == 0
    out = project / "paper"
    data, codebook = pd.read_csv(out / "data/rent.csv"), pd.read_csv(out / "codebook.csv")
    assert list(data.groupby(["condition", "question"]).probability.sum()) == pytest.approx([1] * 8)
    assert list(codebook[codebook.value.isna()].column) == list(data)
    assert "3 = extremely | In the score approval | Reversed" in codebook.set_index("value").meaning["greedy"]
    assert pd.read_csv(out / "tables/rent-reliability.csv").alpha[1] == pytest.approx(0.6544426729)  # pingouin's
    inputs = set(re.findall(r"\\input\{(.*)\}", text_of(out / "main.tex")))
    assert {f"{name}.tex" for name in inputs} == {str(path.relative_to(out)) for path in out.rglob("*.tex")} - {
        "main.tex"
    }
    methods = text_of(out / "methods.md")
    told = ("exact probabilities, in 2 wordings", "Cronbach, L. J.", "divided by their sum", "held 50.0% of")
    for part in (*told, "model-written", "has no paraphrases", "wording 0\n"):
        assert part in methods
    assert "three times" not in methods and "In a sampled cell" not in methods
    assert ["not the rows" in text_of(out / f"tables/rent-{name}.tex") for name in ("findings", "means")] == [1, 0]
    for wrong in ({"study": "rant"}, {"domain": "x"}, {"also": [1]}, {"column": "a=b"}, {"out": "answers.csv"}):
        with pytest.raises(hb.UsageError):
            result.export(**wrong)


def test_only_unchanged_files_of_an_earlier_export_are_replaced(project):
    out = project / "paper"
    write_export(out, {"main.tex": b"1", "tables/a.tex": b"a", "tables/b.tex": b"b"})
    (out / "tables/b.tex").write_text("edited")
    (out / "notes.md").write_text("mine")
    write_export(out, {"main.tex": b"2"})
    assert {path.name for path in out.rglob("*.*")} == {"export.json", "main.tex", "b.tex", "notes.md"}
    for name in ("notes.md", "tables/b.tex"):
        with pytest.raises(hb.UsageError, match=name):
            write_export(out, {"main.tex": b"3", name: b"ours"})
    assert [text_of(out / name) for name in ("main.tex", "notes.md", "tables/b.tex")] == ["2", "mine", "edited"]
    (out / "export.json").write_text('{"mine": 1}')
    with pytest.raises(hb.UsageError, match="no export's list"):
        write_export(out, {"other.tex": b""})
