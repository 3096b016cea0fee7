"""Tables in the terminal keep all their text, as text."""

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
