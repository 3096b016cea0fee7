"""A finished run is resumed after its study has gained a condition and larger cells."""

from dataclasses import dataclass

import pytest_humanbench as hb


def study(version, units, *sides):
    @dataclass(frozen=True)
    class Dice(hb.Game):
        id = "dice"
        study_version = version
        sizes = {"standard": hb.Size(units, units)}
        sides: int = 6

        async def play(self, table):
            await table.seat("You throw a die.").ask("throw", "What comes up?", hb.Amount(1, self.sides))

    def throws(count):
        def test_throws(sample):
            hb.assert_above(sample.answers("throw"), 1)

        test_throws.__name__ = f"test_throws_{count}"
        return hb.finding(Dice(count), perturbed=False)(test_throws)

    return list(map(throws, sides))


def test_a_resume_asks_for_a_later_versions_cells_only_once_the_profile_is_named(server, capsys):
    def resumed(findings, **chosen):
        result = hb.run(*findings, model="m", url=server.url, resume=True, **chosen)
        return len(server.requests), len(result.findings)

    assert resumed(study(1, 10, 6)) == (10, 1)
    assert resumed(study(1, 12, 6, 8)) == (24, 2)  # its author is still at work on this version
    assert "earlier version" not in capsys.readouterr().out

    later = study(2, 15, 6, 8, 20)
    assert [resumed(later), resumed(later)] == [(24, 2)] * 2
    assert "conditions and sizes of an earlier version of dice" in capsys.readouterr().out
    assert resumed(later, profile="release") == (45, 3)
    assert resumed(later) == (45, 3) and "earlier version" not in capsys.readouterr().out
