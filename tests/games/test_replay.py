"""Single states of the repeated games: their prompts, their bank, and who passes their findings."""

import asyncio
from dataclasses import dataclass, fields
from hashlib import sha256

import pytest

from pytest_humanbench.games.replay import Replay
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma
from pytest_humanbench.games.social.replays import DILEMMA_STATES, DilemmaReplay
from pytest_humanbench.games.table import Table, derive_seed
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.perturbations import BASELINE, Perturbation, load_perturbations
from pytest_humanbench.lab.survey import survey
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.results.closeness import measured_studies
from pytest_humanbench.results.tiers import grade_claims
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.allowed import answer_count
from pytest_humanbench.subjects.classical import always_defect, grim
from pytest_humanbench.subjects.players import PlayerSubject
from pytest_humanbench.subjects.prompted import Prompter
from pytest_humanbench.subjects.reciter import reciter
from support.auditing import audit
from support.exact_players import exact_cases, exact_results
from support.players import anchors, results, uniform

DILEMMA = DilemmaReplay.id
STATES = list(dict.fromkeys(game for each in packaged_findings().values() for game in each.games if game.replays))
DRIFT_ONLY = sorted({state.id for state in STATES} - {DILEMMA})
RELEASE = {"profile": "release", "wordings": 12}
PINNED = {
    "forecast_sharing_replay": "fce1fd9b",
    "newsvendor_replay": "95133a3b",
    "payment_scheme_replay": "c063f564",
    "prisoners_dilemma_replay": "9b6ba1b5",
    "public_goods_replay": "669ec0cc",
    "queue_replay": "78ba0a83",
    "reserve_price_replay": "2c62cd59",
}


def requests(game, player, seed=0, unit=1, wording=0, perturbation=BASELINE):
    """By seat and round, what a model would be sent."""
    prompter, sent = Prompter(perturbation.style, Sampling(), "exact"), {}

    def listening(turn):
        request = prompter.request(turn, prompter.prompt(turn))
        sent[turn.seat.number, turn.round] = request.system, request.user, request.form, request.sampling
        return player(turn)

    asyncio.run(Table(game, unit, seed, PlayerSubject(listening), [], wording).play())
    return sent


@pytest.mark.parametrize("id", [DILEMMA, *DRIFT_ONLY])
def test_a_state_is_the_prompt_of_the_whole_game_after_the_same_moves(id):
    own = [state for state in STATES if state.id == id]
    for state, wording, name in ((own[1], 0, "baseline"), (own[-1], 7, "persona_bullets")):
        (kind,) = set(type(state).__bases__) - {Replay}
        whole = kind(**{each.name: getattr(state, each.name) for each in fields(kind)})
        shown = {"wording": wording, "perturbation": load_perturbations()[name]}

        def same_moves(turn, state=state):
            return state.scripted(turn) if turn.round <= state.in_round else uniform(turn)

        played = requests(
            whole, same_moves, derive_seed(whole.id, state.history, state.as_unit), state.as_unit, **shown
        )
        place = state.in_seat, state.in_round
        assert requests(state, uniform, seed=99, unit=5, **shown) == {place: played[place]}


def test_the_bank_is_fixed():
    """After a change that is meant, raise the replay's version: baselines hold these prompts."""
    digests = {}
    for state in STATES:
        ((_, user, *_),) = requests(state, uniform).values()
        digests.setdefault(state.id, sha256()).update(user.encode())
    assert {id: digest.hexdigest()[:8] for id, digest in digests.items()} == PINNED


def test_the_states_of_a_history_share_its_start():
    early, late = (state for state in STATES if state.condition in ("random+in_round=5", "random+in_round=10"))
    (before,), (after,) = ([user for _, user, *_ in requests(state, uniform).values()] for state in (early, late))
    assert after.startswith(before[: before.index("\n\nThis is round 5")]) and "\n4 | " in before


def test_a_dilemmas_history_is_the_one_that_its_people_met():
    seen = []
    state = next(each for each in DILEMMA_STATES if each.condition == "exploited_8")
    requests(state, lambda turn: seen.extend(turn.history) or "defect")
    assert [(row["own"], row["other"], row["payoff"]) for row in seen] == [
        *[("cooperate", "cooperate", 10)] * 6,
        ("cooperate", "defect", 0),
    ]


def test_every_state_is_one_prompt_with_exact_answers():
    for state in STATES:
        extent = asyncio.run(survey(state))
        assert (extent.prompts, extent.arrangements, extent.paths) == (1, 1, extent.answers), state


def test_a_state_that_the_game_never_reaches_is_an_error():
    @dataclass(frozen=True)
    class TooLate(Replay, PrisonersDilemma):
        def scripted(self, turn):
            return "defect"

    with pytest.raises(ValueError, match="seat 1 is asked nothing in round 11"):
        requests(TooLate(in_round=11), uniform)


def test_a_change_of_the_rules_does_not_apply_to_a_history_played_under_others():
    shorter = Perturbation("shorter", "design", game=(("rounds", 5),))
    assert "changes the rules" in shorter.obstacle(DILEMMA_STATES[-1])
    assert (
        not shorter.obstacle(PrisonersDilemma()) and Cell("m", PrisonersDilemma(), 1, shorter).played_game.rounds == 5
    )


def peoples_chances(turn):
    """People's rate after the history that the seat is shown."""
    shown = [row["own"][0].upper() + row["other"][0].upper() for row in turn.history]
    state = next(each for each in DILEMMA_STATES if each.outcomes == shown)
    share = anchors()[f"berebymeyer2006.{state.condition}"].mean
    return {"cooperate": share, "defect": 1 - share}


def held(found):
    return {id.partition(".")[2] for id, result in found.items() if result.holds}


def test_peoples_rates_pass_every_finding_of_the_dilemma_and_a_coin_none():
    found = exact_results(peoples_chances, DILEMMA, **RELEASE)
    assert len(held(found)) == len(found) == 7 and all(result.exact for result in found.values())
    assert found[f"{DILEMMA}.tracking"].estimate == pytest.approx(1, abs=0.02)
    assert {result.replays for result in found.values()} == {"prisoners_dilemma"}
    assert not held(exact_results(lambda turn: {"cooperate": 1, "defect": 1}, DILEMMA, **RELEASE))


@pytest.mark.parametrize(
    ("player", "passes"),
    [
        (grim, {"reciprocity", "level_when_exploited", "level_after_defection"}),
        (always_defect, {"level_when_exploited", "level_after_defection"}),
    ],
)
def test_a_classical_rule_passes_only_what_it_shares_with_people(player, passes):
    assert held(exact_results(lambda turn: {player(turn): 1}, DILEMMA, **RELEASE)) == passes


def test_people_reach_the_last_tier_in_the_dilemma_and_the_reciter_none():
    def person(turn):
        chances = peoples_chances(turn)
        return turn.rng.choices(list(chances), list(chances.values()))[0]

    assert audit(person, DILEMMA, profile="release", units=480).claims[DILEMMA].tier == 3
    baseline, claims = audit(reciter, DILEMMA, profile="release")
    assert claims[DILEMMA].tier == 0 and not any(result.holds for result in baseline if result.responds_to)


def test_a_player_whom_the_personas_format_moves_is_not_robust():
    def swayed(turn):
        return {"defect": 1} if turn.seat.state["perturbation"].name == "persona_bullets" else peoples_chances(turn)

    for player, verdict in ((peoples_chances, "robust"), (swayed, "shifted")):
        found = exact_results(player, f"{DILEMMA}.robustness", perturbation=("persona_bullets",), **RELEASE)
        assert found[f"{DILEMMA}.robustness"].verdict == verdict


@pytest.mark.parametrize("id", DRIFT_ONLY)
def test_a_bank_without_people_judges_validity_alone(id):
    def silent_late(turn):
        return None if turn.history else uniform(turn)

    (valid,), (invalid,) = (results(each, id, units=8).values() for each in (uniform, silent_late))
    assert (valid.verdict, invalid.verdict, valid.counted, valid.anchor) == ("valid", "too_few_valid", False, None)
    assert grade_claims([valid], []) == []


def test_each_state_leaves_its_own_exact_measure_in_every_wording():
    def evenly(turn):
        return dict.fromkeys(range(answer_count(turn.answer)), 1)

    (case,) = exact_cases(evenly, "public_goods_replay", profile="release", wordings=3).values()
    measures = case.evidence.measures.values()
    assert len({measure.cell for measure in measures}) == len(case.evidence.comparisons) == 10
    assert {(measure.exact, len(measure.blocks), measure.bounds) for measure in measures} == {(True, 3, (0, 20))}


def test_a_replay_has_no_part_in_likeness():
    cases = list(exact_cases(peoples_chances, DILEMMA, profile="release", wordings=2).values())
    assert measured_studies(cases, anchors()) == []
    for case in cases:
        case.result.replays = ""
    assert measured_studies(cases, anchors())


def test_few_groups_leave_an_effect_undecided_unless_they_rule_it_out():
    def half_give_up(turn):
        """Half of the groups decline by 7, and the others not at all: people's 6.4 halved is 3.2."""
        return 10 if turn.round < 10 or turn.seat.table.unit % 2 else 3

    def decline(player, **settings):
        return results(player, "public_goods.decline", **RELEASE, **settings)["public_goods.decline"].verdict

    assert decline(half_give_up) == "inconclusive"
    assert decline(half_give_up, units=24) == "not_replicated"
    assert decline(lambda turn: 10) == "not_replicated"
    assert decline(lambda turn: 13 - turn.round) == "replicated"
