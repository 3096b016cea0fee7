from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.social.naming import Naming
from pytest_humanbench.subjects.render import render
from pytest_humanbench.subjects.style import Style
from support.players import play, results, uniform, verdicts
from support.social_players import constant, first_listed, follows_the_majority, human_like


def test_payoffs():
    assert [Naming().payoff("F", other) for other in "FJ"] == [100, -50]
    assert [Naming(variant="c3").payoff("F", other) for other in "FJ"] == [-50, 100]


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 9))
def test_pairs_are_disjoint_and_paid_alike(seed, population):
    game = Naming(population=population, most_interactions=12)
    run = play(game, uniform, seed=seed).units[0]
    for number in range(1, game.most_rounds + 1):
        made = run.select("name", round=number)
        assert len({each.seat for each in made}) == len(made) == population // 2 * 2
        assert Counter((each.value, each["other"]) for each in made) == Counter((e["other"], e.value) for e in made)
        assert all(each["payoff"] == (100 if each.value == each["other"] else -50) for each in made)


def test_a_convention_needs_fifty_interactions_and_play_stops_at_the_cap():
    game = Naming()
    agreed, random = (play(game, player).units[0] for player in (constant(0), uniform))
    assert (agreed.outcomes["settled_after"], random.outcomes["settled_after"]) == (50, None)
    assert (len(agreed.decisions), len(random.decisions)) == game.decisions_per_unit() == (600, 6000)


def test_equal_memories_give_equal_prompts():
    prompts = set()

    def reading(turn):
        prompts.add(render(turn, Style(), "marker").user)
        return "F"

    play(Naming(), reading)
    # With 0 to 5 pairings in all, and with the latest 5 of more.
    assert len(prompts) == 7


def test_each_member_keeps_its_own_order():
    orders = set()

    def looking(turn):
        orders.add((turn.seat.number, turn.answer.options))
        return "F"

    play(Naming(shuffled=True), looking)
    assert len(orders) == len({order for _, order in orders}) == 24


def test_keeping_the_old_name_is_not_tipping():
    run = play(Naming(committed=1, most_interactions=120, population=50), follows_the_majority).units[0]
    assert min(run.outcomes["matches_by_round"]) > 0.95
    assert run.outcomes["settled_after"] is None


def test_ten_runs_can_show_the_findings():
    found = results(human_like, "naming.convention", "naming.shuffled_pool", "naming.payoffs")
    assert [(result.verdict, result.units) for result in found.values()] == [("replicated", 10)] * 3
    assert found["naming.shuffled_pool"].tables[0].rows[0]["slow-down"] > 0


def test_random_names_form_no_convention():
    assert verdicts(uniform, "naming.convention", units=7) == {"naming.convention": "not_replicated"}


def test_a_favourite_name_or_position_is_no_negotiation():
    for player in (constant(0), first_listed):
        found = verdicts(player, "naming.convention", "naming.shuffled_pool", "naming.payoffs", units=7)
        assert list(found.values()) == ["replicated", "not_replicated", "not_replicated"]


def tipped_by(fewest):
    """Stays with the old name in a smaller minority, and otherwise takes up the first new name that it meets."""

    def choose(turn):
        old = turn.seat.history[0]["own"]
        last = turn.history[-1]
        return old if turn.game.committed < fewest else last["other"] if last["own"] == old else last["own"]

    return choose


def test_tipping_between_four_and_seven_is_like_people():
    result = results(tipped_by(5), "naming.tipping", units=5)["naming.tipping"]
    assert result.verdict == "equivalent"
    assert result.tables[1].rows == [{"committed share": 5 / 24}]


def test_tipping_too_early_is_not():
    assert verdicts(tipped_by(3), "naming.tipping", units=5) == {"naming.tipping": "different"}
