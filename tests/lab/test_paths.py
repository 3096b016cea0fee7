"""Which conditions are played whole, and that their paths are the distribution that sampling would give."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from random import Random

import pytest
from scipy.stats import chisquare

from pytest_humanbench import Amount, Choice, Fields, Game, Text
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.social.offer_schedule import OfferSchedule
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma
from pytest_humanbench.games.social.trust import Trust
from pytest_humanbench.games.social.ultimatum import Ultimatum
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.paths import exact_units, together
from pytest_humanbench.lab.survey import keeps_paths, survey
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.subjects.prompted import Prompter
from pytest_humanbench.subjects.style import Style
from support.exact_players import Exact
from support.players import Scripted

COIN = Choice(["heads", "tails"])
OWN_CHANCE = Random(0)


def prompter(**style):
    return Prompter(Style(**style), Sampling(), "exact")


@dataclass(frozen=True)
class Asks(Game):
    id = "asks"
    how: str = ""

    async def play(self, table):
        seat = table.seat("Rules.")
        shown = {
            "rare_chance": lambda: table.rng.random() < 1e-9,
            "seat_chance": lambda: seat.rng.random() < 1e-9,
            "own_chance": lambda: OWN_CHANCE.random() < 0.5,
            "unit": lambda: table.unit > 10**6,
            "balanced": lambda: (table.counterbalance(2), table.counterbalance(3)),
        }.get(self.how, str)()
        answer = {"text": Text(), "wide": Amount(0, 10**12), "fields": Fields({"a": COIN, "b": Amount(0, 1, 1)})}
        first = await seat.ask("first", "Which?", answer.get(self.how, COIN), shown=shown)
        if self.how == "late_chance" and first == "tails":
            table.record(luck=table.rng.random())
        if self.how == "own_late_chance" and first == "tails":
            table.record(luck=OWN_CHANCE.random() < 0.5)
        if self.how == "judged":
            await table.judges("Read.")[0].ask("reading", "Which?", COIN)


@pytest.mark.parametrize(
    ("game", "paths", "prompts"),
    [
        (Dictator(), 101, 1),
        (Ultimatum(), 202, 102),
        (Trust(), 1 + sum(3 * sent + 1 for sent in range(1, 11)), 11),
        (OfferSchedule(), 2**9, 9),
        (Asks("balanced"), 12, 6),
        (Asks("fields"), 22, 1),
    ],
)
def test_a_short_game_without_chance_is_enumerated(game, paths, prompts):
    extent = asyncio.run(survey(game))
    assert (extent.paths, extent.prompts) == (paths, prompts)


@pytest.mark.parametrize("how", ["rare_chance", "seat_chance", "late_chance", "unit", "text", "wide", "judged"])
def test_what_no_path_holds_is_sampled(how):
    assert asyncio.run(survey(Asks(how))) is None


@pytest.mark.parametrize("how", ["own_chance", "own_late_chance"])
def test_a_game_that_takes_chance_from_elsewhere_is_sampled(how):
    assert not any(asyncio.run(survey(Asks(how))) for _ in range(20))


def test_a_long_game_is_sampled():
    assert asyncio.run(survey(PrisonersDilemma())) is None


@pytest.mark.parametrize(
    ("style", "kept"),
    [({}, True), ({"order": "reversed"}, True), ({"persona": "drawn"}, False), ({"reasoning": "steps"}, False)],
)
def test_a_style_that_differs_by_unit_is_sampled(style, kept):
    assert asyncio.run(keeps_paths(Dictator(), prompter(**style))) is kept


def bargainer(turn):
    if turn.question == "offer":
        return {10: 0.2, 40: 0.5, 50: 0.3}
    rejects = {10: 0.9, 40: 0.2, 50: 0}[turn.facts["offer"]]
    return {"reject": rejects, "accept": 1 - rejects}


def outcome(unit):
    return tuple(decision.value for decision in unit.decisions)


def test_paths_have_the_product_of_their_answers_probabilities():
    paths = Exact(bargainer).sample(Cell("m", Ultimatum(), 1)).played
    assert {outcome(unit): unit.probability for unit in paths} == pytest.approx(
        {(10, "reject"): 0.18, (10, "accept"): 0.02, (40, "reject"): 0.1, (40, "accept"): 0.4, (50, "accept"): 0.3}
    )


def test_four_thousand_sampled_pairs_and_as_many_draws_agree_with_the_paths():
    source, cell = Exact(bargainer), Cell("m", Ultimatum(), 4000)
    exact = source.sample(cell)
    for sample in (Scripted(source.player).sample(cell), exact.drawn(4000, run_seed=1)):
        counts = Counter(map(outcome, sample.units))
        found, expected = zip(*((counts[outcome(unit)], 4000 * unit.probability) for unit in exact.played), strict=True)
        assert chisquare(found, expected).pvalue > 0.01


def test_the_order_in_which_replies_arrive_leaves_no_trace():
    def units(seed):
        rng = Random(seed)

        async def score(turn, attempt, request):
            for _ in range(rng.randrange(4)):
                await asyncio.sleep(0)
            rejects = turn.facts["offer"] / 101
            return Reply("", probabilities={"### reject": rejects, "### accept": 1 - rejects}, allowed_mass=0.9)

        return asyncio.run(exact_units(OfferSchedule(), seed, prompter(), score))

    first = units(1)
    assert first == units(2)
    assert len({outcome(unit) for unit in first}) == 512
    assert sum(unit.probability for unit in first) == pytest.approx(1)


def test_arrangements_weigh_equally_and_sampled_units_take_them_in_turn():
    source, cell = Exact(lambda turn: {"heads": 1}), Cell("m", Asks("balanced"), 6)
    arrangements = sorted([first, second] for first in range(2) for second in range(3))
    paths = source.sample(cell).played
    assert sorted(unit.decisions[0]["shown"] for unit in paths) == arrangements
    assert [unit.probability for unit in paths] == pytest.approx([1 / 6] * 6)
    assert sorted(unit.decisions[0]["shown"] for unit in Scripted(source.player).sample(cell).units) == arrangements


def test_a_prompt_with_no_allowed_answer_is_missing_with_the_probability_of_reaching_it():
    def chances(turn):
        return {} if turn.facts.get("offer") == 10 else bargainer(turn)

    sample = Exact(chances).sample(Cell("m", Ultimatum(), 1))
    assert sample.answers("offer").valid_share == 1
    assert sample.share("response", "reject").valid_share == pytest.approx(0.8)
    assert sample.share("response", "reject").mean == pytest.approx(0.1 / 0.8)


def test_work_gets_tasks_only_once_a_piece_waits_and_a_failure_stops_no_other():
    tasks, met = {}, asyncio.Event()

    async def piece(name):
        tasks[name] = asyncio.current_task()
        if name == "fails":
            raise LookupError
        if name == "waits":
            await met.wait()
        if name == "later":
            met.set()

    with pytest.raises(LookupError):
        asyncio.run(asyncio.wait_for(together(map(piece, ["fails", "known", "waits", "later"])), 60))
    assert tasks["fails"] is tasks["known"] is tasks["waits"] is not tasks["later"]


def test_cancelled_work_leaves_no_piece_running():
    ended = []

    async def piece(number):
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(number)

    async def cancel():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(together(map(piece, range(3))), 0.01)
        return list(ended)

    assert asyncio.run(cancel()) == [0, 1, 2]
