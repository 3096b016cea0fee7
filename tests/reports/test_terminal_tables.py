"""Tables in the terminal keep all their text, as text."""

from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from pytest_humanbench.findings.records import EffectCheck, FindingResult
from pytest_humanbench.reports.terminal.misses import worst_findings
from pytest_humanbench.reports.terminal.screen import Screen
from pytest_humanbench.reports.terminal.tables import terminal_table


def test_columns_line_up_under_an_ascii_rule():
    assert terminal_table(("game", "units", ""), [("dictator", 1.5, "x"), ("東京", "007", "")]) == [
        "game      units",
        "--------- ------ -",
        "dictator  1.5    x",
        "東京      007",
    ]


def test_no_text_is_cropped_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    long = " ".join(["word"] * 500)
    assert terminal_table(("a", "b"), [(long, long)])[2:] == [f"{long}  {long}"]


def test_cells_and_headers_stay_text(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    header, _, row = terminal_table(("[bold]a",), [("[red]x[/] :smile:\x1b[2J\n::error::",)])
    assert (header, row) == ("[bold]a", "[red]x[/] :smile: [2J ::error::")


def test_a_table_without_rows_keeps_its_headers():
    assert terminal_table(("game", "units"), []) == ["game  units", "----- -----"]


def test_the_worst_misses_come_first_a_domain_at_a_time():
    def miss(id, domain, low, verdict="different", **fields):
        return FindingResult(
            id=id, game=id.partition(".")[0], domain=domain, verdict=verdict, estimate=low, interval=(low, low + 0.1),
            margin=0.1, perturbation="baseline", perturbation_level=None, kind="level", claim="", needed_for_tier=3,
            weak=False, description="", **fields,
        )  # fmt: skip

    unsure = EffectCheck(verdict="not_replicated", key="", label="", estimate=0.0, least=0.05)
    findings = [
        miss("unsure.effect", "c", 0.0, "not_replicated", checks=[unsure]),
        miss("near.level", "b", 0.15),
        miss("far.level", "a", 0.3),
        miss("far.other", "a", 0.2),
        miss("furthest.level", "a", -0.6),
        miss("undecided.level", "d", 0.9, "inconclusive"),
        miss("silent.level", "e", 0.0, "too_few_valid"),
    ]
    worst = [each.game for each in worst_findings(SimpleNamespace(judged=findings))]
    assert worst == ["silent", "furthest", "near", "far", "unsure"]


@pytest.mark.parametrize("width", [40, 80])
def test_nothing_is_wider_than_the_screen_and_folding_loses_nothing(width):
    line = "模型" * 30 + " and a path " + "/folder" * 20
    folded = Screen(width).fold([line])
    assert "".join(folded).replace(" ", "") == line.replace(" ", "")
    table = Screen(width).table(["a", "b", "c"], [["x" * 30, "y" * 30, "z" * 30]])
    assert max(map(cell_len, folded + table)) <= width and "x" * 30 in table[1]
