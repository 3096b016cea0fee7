"""Each kind of finding has a loss in the gate, on sampled and on exact answers."""

import pytest
from msgspec.structs import replace

from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.baseline_file import baseline_text, read_baseline
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.results.runs import CaseEvidence
from support.gate_runs import Claimed, compare, measure, stored_run
from support.judged_studies import TICKETS_FINDINGS, gambler, study_cases, tenant
from support.study_files import LANDLORD, TICKETS

UNRATED = LANDLORD.partition("[items.fair]")[0]
FAIR = LANDLORD.partition("[items.greedy]")[0] + '[findings.it]\nmeasure = "fair"\n'
OPTIONS = UNRATED + LANDLORD[LANDLORD.index("[items.response]") : LANDLORD.index("[scores]")]
OPTIONS += '[findings.it]\nkind = "distribution"\nanchor = "rent.responses"\n'
COMPARED = 'condition = "costs"\nabove = "demand"\n'
SIZE = f'{FAIR}kind = "effect_size"\n{COMPARED}'
TRACKS = TICKETS.replace('"tickets.csv"', '"tickets.csv"\neach = 2') + TICKETS_FINDINGS


def paying(share):
    return tenant(responses={"pay": 0.4 + share, "bargain": 0.3 - share, "move": 0.2, "complain": 0.1})


def shifted(share):
    """Gives this share of the ratings of a rise for costs one point more."""
    return lambda turn: {5: 1 - share, 6: share} if "repairs" in turn.seat.rules else {3: 1}


# The study, the baseline's player, a worse one, and what it loses.
CHANGES = {
    "effect": (f'{FAIR}kind = "effect"\n{COMPARED}', tenant(), tenant(4, 4), {"effect"}),
    "size": (SIZE + 'anchors = ["rent.costs", "rent.demand"]', tenant(), tenant(6, 2), {"size"}),
    "size within": (f'within = ["cause"]\n{SIZE}anchor = "rent.paired"', tenant(), tenant(4, 3), {"size"}),
    "null": (
        f'{FAIR}kind = "null"\ncondition = "firm"\nagainst = "person"\nmargin = 0.3',
        tenant(),
        tenant(firm=(1, 1)),
        {"size"},
    ),
    "interaction": (
        f'{FAIR}kind = "interaction"\n{COMPARED}larger_in = "firm"\nthan_in = "person"',
        tenant(4, 4, firm=(1, -1)),
        tenant(),
        {"effect"},
    ),
    "level": (f'{FAIR}kind = "level"\nanchor = "rent.middle"', tenant(), tenant(6, 4), {"mean"}),
    "distribution": (f'{FAIR}kind = "distribution"\nanchor = "rent.fair"', tenant(), tenant(6, 2), {"distance"}),
    "options": (OPTIONS, paying(0), paying(0.3), {"distance"}),
    "tracking": (TRACKS, gambler(1), gambler(-0.3), {"tracking", "effect"}),
}


def runs_of(root, study, players, exact):
    runs = []
    for seed, player in enumerate(players):
        ((name, case),) = study_cases(root, study, player, exact, units=100, seed=seed).items()
        run = stored_run({f"study.{name}": Claimed("level", list(case.evidence.measures.values())[:1])}, seed)
        run.evidence.cases = [CaseEvidence(f"study.{name}", "baseline", case.evidence)]
        runs.append(run)
    return runs


def report_on(root, before, after):
    (path := root / "baseline.json").write_bytes(baseline_text(make_baseline(before)))
    return Gate(read_baseline(path), path.name, Anchors(root)).compare(after)


@pytest.mark.parametrize("exact", [False, True], ids=["sampled", "exact"])
@pytest.mark.parametrize(("study", "usual", "worse", "losses"), CHANGES.values(), ids=CHANGES)
def test_a_worse_release_fails_and_a_better_one_passes(tmp_path, study, usual, worse, losses, exact):
    good, bad = runs_of(tmp_path, study, (usual, worse), exact)
    assert {row.loss for row in report_on(tmp_path, good, bad).regressions} == losses
    assert report_on(tmp_path, bad, good).passed


@pytest.mark.parametrize(
    ("name", "player", "loss", "change"), [("size", shifted, "size", 0.05), ("options", paying, "distance", 0.3)]
)
def test_a_loss_is_a_share_of_the_range_or_a_total_variation(tmp_path, name, player, loss, change):
    usual, other = runs_of(tmp_path, CHANGES[name][0], map(player, (0, 0.3)), exact=True)
    (row,) = (row for row in report_on(tmp_path, usual, other).rows if row.loss == loss)
    assert row.change == pytest.approx(change, abs=1e-3)


def test_units_that_a_baseline_dropped_unseen_are_no_regression_now_that_they_count():
    unseen, invalid = (measure("game.standard.baseline", [0.4] * 54 + [dropped] * 46) for dropped in ([], None))
    counted = replace(invalid, blocks=[replace(invalid.blocks[0], excluded={"undefined": list(range(54, 100))})])

    def passes(candidate):
        cases = [{"game.level": Claimed("level", [each], "summary")} for each in (unseen, candidate)]
        return compare(*cases).passed

    assert passes(counted) and not passes(invalid)
