"""The paper's tables against independent packages on the same rows, and what they leave empty.

Pinned figures are pingouin 0.7.0's (mixed_anova, rm_anova, anova, compute_effsize, compute_esci, cronbach_alpha),
and for AMCEs linearmodels 7.1's (IV2SLS without instruments, clustered and debiased).
"""

import tarfile
from random import Random
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.anova import AnovaRM

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.reports.paper.summaries import of_answers
from pytest_humanbench.stats.anova import CellSummary, factorial_anova
from pytest_humanbench.stats.conjoint import component_effects
from pytest_humanbench.stats.reliability import alpha_of_wordings
from support.answers import any_allowed
from support.fake_server import FakeServer
from support.paper_studies import BETWEEN, CONJOINT, MIXED, between_people, conjoint_people, mixed_people
from support.running import ROOT
from support.scoring_server import ScoringServer


def of(table, source):
    return table.frame[table.frame.source == source]


def with_approval(people):
    return people.assign(approval=(people.fair + people.fine + 8 - people.greedy) / 3)


def test_a_mixed_design_matches_pingouin(pilot):
    tables = pilot(MIXED).tables(people=mixed_people())
    anova = of(tables.anova, "people")
    assert list(anova.term) == ["owner", "cause", "owner × cause"]
    assert list(anova.F) == approx([12.7711355119, 141.5452746959, 7.5986900147])
    assert list(anova.partial_eta_squared) == approx([0.1804568405, 0.7093391458, 0.1158360024])
    assert (list(anova.df), list(anova.error_df), anova.p.iloc[0]) == (
        [1, 2, 2],
        [58, 116, 116],
        approx(7.168454663e-4),
    )

    effects = of(tables.effects, "people")
    assert list(effects.d) == approx([1.1755384896, 2.0717295895]) and list(effects.n) == [60, 30]
    assert effects[["low", "high"]].to_numpy() == approx(np.array([[0.58507662, 1.50381226], [1.3116826, 2.15498406]]))
    # pingouin's approximation is another: t times the whole error, and for pairs as if they were uncorrelated.
    assert effects[["d_low", "d_high"]].to_numpy() == approx(np.array([[0.6158, 1.7352], [1.4094, 2.734]]), abs=0.08)

    alpha = of(tables.reliability, "people").iloc[0]
    assert (alpha.alpha, round(alpha.low, 3), round(alpha.high, 3)) == (approx(0.8970950377), 0.842, 0.935)

    cells = with_approval(mixed_people()).groupby(["owner", "cause"], sort=False).approval.agg(["mean", "std"])
    means = of(tables.means, "people").set_index("cell")
    for (owner, cause), (mean, sd) in cells.iterrows():
        assert list(means.loc[f"{owner}, cause = {cause}", ["mean", "sd", "n"]]) == approx([mean, sd, 30])

    model = of(tables.effects, "model")
    assert list(model.d_people_sd) == approx(list(model.difference.to_numpy() / effects.sd.to_numpy()))
    assert list(model.d) == approx(list(model.difference / model.sd))


def test_the_correction_for_sphericity_matches_pingouin():
    firm = with_approval(mixed_people()).query("owner == 'firm'").approval.to_numpy().reshape(-1, 3)
    (term,) = factorial_anova(CellSummary.of([firm]), {}, {"cause": 3})
    assert (term.f, term.epsilon, term.p) == approx((48.3404479024, 0.9567161987, 1.3020083014e-12), rel=1e-6, abs=0)


def test_rounding_is_no_error_to_test_against():
    """Each wording moves all six cells alike."""
    cells = CellSummary.of([np.array([[3.0] * 6, [5.0] * 6])])
    assert np.isnan([term.p for term in factorial_anova(cells, {}, {"owner": 2, "cause": 3})]).all()


def test_unequal_cells_match_pingouin_from_rows_and_from_anchors(pilot, project):
    cells = [(owner, cause) for owner in ("person", "firm") for cause in ("costs", "demand")]
    levels = "".join(
        f'[findings.{owner}_{cause}]\nkind = "level"\nmeasure = "fair"\ncondition = "{owner}+{cause}"\n'
        f'anchor = "made_up.{owner}_{cause}"\n'
        for owner, cause in cells
    )
    (project / "rent.toml").write_text(BETWEEN + levels)
    between_people().to_csv("answers.csv", index=False)
    assert main(["anchor", "import", "answers.csv", "--study", "rent.toml", "--citation", "Made up"]) == 0
    result = pilot(BETWEEN + levels)
    for people in (None, "answers.csv"):
        anova = of(result.tables(people=people).anova, "people").query("measure == 'fair'")
        assert list(anova.F) == approx([5.5301705496, 19.5458347904, 2.3057876816], rel=1e-4)
        assert list(anova.p) == approx([0.0200273680, 0.0000190539, 0.1310553990], rel=1e-3)


def test_without_peoples_rows_their_side_is_empty_with_the_reason(pilot):
    tables = pilot(MIXED).tables()
    for table in (tables.means, tables.effects, tables.anova, tables.reliability):
        people = of(table, "people")
        assert len(people) and people.select_dtypes("number").drop(columns="items", errors="ignore").isna().all().all()
        assert people.remark.str.contains("table of").all() and "People: " in table.latex()
    assert of(tables.effects, "model").d.notna().all() and tables.effects.frame.d_people_sd.isna().all()
    assert tables.amce.frame.empty and "[trials.attributes]" in tables.amce.note


def clustered(rows, by):
    """Least squares on the profiles, with Liang and Zeger's errors and Stata's correction, written out."""
    sides = [
        pd.DataFrame({"y": rows.choice == side, "rooms": rows[f"{side}_rooms"], "rent": rows[f"{side}_rent"], "by": by})
        for side in ("left", "right")
    ]
    long = pd.concat(sides)
    x = np.column_stack([np.ones(len(long)), long.rooms == 3, long.rooms == 4, long.rent == "high"]).astype(float)
    bread, y = np.linalg.inv(x.T @ x), long.y.to_numpy(float)
    estimates = bread @ x.T @ y
    scores = pd.DataFrame(x * (y - x @ estimates)[:, None]).groupby(long.by.to_numpy()).sum().to_numpy()
    correction = len(scores) / (len(scores) - 1) * (len(y) - 1) / (len(y) - 4)
    return estimates[1:], np.sqrt(np.diag(bread @ scores.T @ scores @ bread) * correction)[1:]


def test_a_conjoints_effects_are_clustered_by_participant_or_by_wording(pilot):
    people = conjoint_people()
    with FakeServer(any_allowed) as server:
        result = pilot(CONJOINT, server, wordings=4, units=16)
    table = result.tables(people=people).amce
    theirs, (estimates, errors) = of(table, "people"), clustered(people, people.participant)
    assert list(theirs.level) == ["rooms: 3 against 2", "rooms: 4 against 2", "rent: high against low"]
    assert list(theirs.amce) == approx([0.216074125, 0.2679482537, -0.3499001044]) == list(estimates)
    assert list(theirs.se) == approx([0.0674779356, 0.0613018004, 0.0510980827]) == list(errors)
    assert list(theirs.high - theirs.amce) == approx(errors * stats.t.ppf(0.975, 39))

    rows = result.decisions.assign(choice=result.decisions.value)
    left_out = np.array([clustered(own, own.unit)[0] for own in (rows[rows.wording != each] for each in range(4))])
    model = of(table, "model")
    assert list(model.amce) == approx(clustered(rows, rows.unit)[0])
    assert list(model.se) == approx(np.sqrt(3 * left_out.var(axis=0)))
    assert set(zip(model.clustered_by, model.clusters, model.n, strict=True)) == {("wording", 4, 16)}


def test_a_level_that_nobody_met_has_no_effect():
    found = component_effects(
        np.array([0.0, 1, 0, 1]), np.array([[0.0, 0], [1, 0], [0, 0], [1, 0]]), np.arange(4.0), False
    )
    assert np.isnan(found.estimates).all() and np.isnan(found.errors).all()


def replies(prompt):
    """Probabilities that hang on every word of the prompt."""
    rng = Random(crc32(prompt.encode()))
    return {answer: (0.2 + rng.random()) / 4 for answer in "123"}


@pytest.mark.parametrize("wordings", [1, 4])
def test_exact_paths_are_no_participants(pilot, wordings):
    with ScoringServer(replies, ignores_sampling=True) as server:
        result = pilot(BETWEEN, server, wordings=wordings)
    tables, paths = result.tables(), result.probabilities
    means, effect = of(tables.means, "model").query("measure == 'fair'"), of(tables.effects, "model").iloc[0]
    anova, alpha = of(tables.anova, "model").query("measure == 'fair'"), of(tables.reliability, "model").iloc[0]
    fair = paths[paths.question == "fair"].assign(part=lambda rows: rows.value * rows.probability * wordings)
    cells = fair.groupby(["wording", "owner", "cause"]).part.sum().reset_index()
    gaps = cells.pivot_table("part", "wording", "cause").eval("costs - demand")
    assert means.n.isna().all() and pd.isna(effect.n) and pd.isna(alpha.n)
    assert effect.difference == approx(gaps.mean()) and anova.rms_effect.iloc[1] == approx(abs(gaps.mean()) / 2)
    assert anova.partial_eta_squared.isna().all()

    points = paths.pivot_table("value", ["wording", "condition", "unit", "probability"], "question").reset_index()
    within = [
        np.cov(each.fair, 4 - each.greedy, aweights=each.probability, ddof=0) for _, each in points.groupby("wording")
    ]
    assert alpha.alpha == approx(2 * (1 - np.trace(sum(within)) / sum(within).sum()))
    if wordings == 1:
        assert means.low.isna().all() and np.isnan([effect.low, effect.d_low, alpha.low]).all()
        assert anova[["F", "p", "n"]].isna().all().all() and anova.remark.str.contains("Exact in one wording").all()
        return
    assert (effect.low, effect.high) == approx(tuple(stats.ttest_1samp(gaps, 0).confidence_interval()))
    expected = AnovaRM(cells, "part", "wording", within=["owner", "cause"]).fit().anova_table
    assert list(anova.F) == approx(list(expected["F Value"])) and list(anova.p) == approx(list(expected["Pr > F"]))
    assert set(zip(anova.unit, anova.n, strict=True)) == {("wording", 4)}


def test_intervals_across_wordings_cover_d_and_alpha():
    """Eight wordings of 12 participants, whose effects and SDs differ. The true d is 0.5, and alpha 0.75."""
    rng, runs, covered = np.random.default_rng(0), 300, np.zeros(2)

    def arm(name, means, sds):
        blocks = [
            Block(rng.normal(*each, (12, 1)).tolist(), place) for place, each in enumerate(zip(means, sds, strict=True))
        ]
        return Measure(name, "x", "x", blocks)

    for _ in range(runs):
        levels, sds = rng.normal(0, 1, 8), np.sqrt(rng.uniform(0.5, 1.5, 8))
        found = of_answers(arm("a", levels + rng.normal(0.5, 0.4, 8), sds) - arm("b", levels, sds))
        d = found.standardised(found.spread)
        items = rng.normal(size=(8, 12, 1)) + rng.normal(size=(8, 12, 3)) + levels[:, None, None]
        alpha = alpha_of_wordings([np.cov(each.T) for each in items], [11] * 8, 0.025)
        covered += [d.low < 0.5 < d.high, alpha.low < 0.75 < alpha.high]
    assert list(covered / runs) == approx([0.955, 0.955], abs=0.03)


def test_tables_are_of_the_study_as_it_was_played_wherever_the_run_has_gone(pilot, project):
    first = pilot(BETWEEN)
    before = first.tables().means.frame
    second = pilot(BETWEEN.replace("reverse = true", ""), seed=5)
    (project / "rent.toml").unlink()
    assert first.tables().means.frame.equals(before) and not second.tables().means.frame.equals(before)
    with pytest.raises(hb.UsageError, match="Did you mean 'rent'"):
        first.tables("rant")


def test_a_released_run_has_tables_from_its_findings(project):
    with tarfile.open(ROOT / "tests/released/4fc1893.tar.xz") as archive:
        archive.extractall(project, filter="data")
    result = hb.load("project/reports")
    tables, gifts = (
        result.tables("dictator"),
        result.decisions.query("game == 'dictator' and perturbation == 'baseline'"),
    )
    model, people = tables.means.frame.query("measure == 'gift'").itertuples()
    assert (model.mean, model.n, people.n) == (approx(gifts.value.mean()), len(gifts), 10_335)
    framing = result.tables("framing")
    gain, loss = of(framing.means, "people")["mean"]
    assert list(of(framing.effects, "people").difference) == approx([gain - loss])
    assert main(["export", "project/reports", "--study", "framing"]) == 0
    assert "[user]" in (project / "paper/methods.md").read_text()
    with pytest.raises(hb.UsageError, match="keeps none for dictator"):
        result.tables("dictator", people=between_people())
