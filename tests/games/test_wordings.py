"""The generator of wordings changes a packaged game's words, and nothing else."""

import asyncio
import json
import re
from dataclasses import fields, replace
from functools import cache

import pytest

from pytest_humanbench.games.answers import Choice, Fields, OpenEnded, Scale, Text
from pytest_humanbench.games.dictator.open_dictator import OpenDictator
from pytest_humanbench.games.generator import pick, reverses_order
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma
from pytest_humanbench.games.table import JUDGE, Table
from pytest_humanbench.games.variants import VariedGame
from pytest_humanbench.games.wording import question_wording, worded, wording
from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.studies.battery import packaged_studies
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects import formats
from pytest_humanbench.subjects.allowed import answer_count, nth_answer
from pytest_humanbench.subjects.decoding import decode
from pytest_humanbench.subjects.players import PlayerSubject
from pytest_humanbench.subjects.prompted import PromptedSubject, Prompter
from pytest_humanbench.subjects.render import render
from pytest_humanbench.subjects.style import Style
from support.answers import allowed_in
from support.players import uniform, verdicts
from support.wordings import WORDINGS, each_kind_of_turn

# A replay has the very prompts of its game.
GAMES = sorted({each.game for each in packaged_findings().values() if not each.games[0].replays})
# What the released paraphrase says in words ("neither receives anything"), or spells out ("the second 2 weeks").
IN_OTHER_WORDS = {"ultimatum": {"0"}, "two_part_tariff": {"0"}, "queue": {"2"}}
PINNED = {
    "order": "011010101001101001010101100101101010100110101001",
    "text": "012302310231102323010321301220311032103202132031",
    "question": "023101322310231012300213013220311320301212301230",
    "introduction": "012302312310012323101203013203211032130232103021",
    "sections": "023110231023032121303102012330120123012313200123",
    "bounds": "032123010321103203122301231031022301312023102013",
    "instruction": "012332100321321012032310203112030132213012300321",
    "labels": "013231023102032110232310231023013210032130121032",
}


def conditions(name):
    games = (game for each in packaged_findings().values() for game in each.games)
    return list({game.condition: game for game in games if game.id == name}.values())


@cache
def numbers(text):
    return frozenset(re.findall(r"\d+(?:\.\d+)?", text))


@cache
def words(text):
    return frozenset(re.findall(r"[a-z]+", text.lower()))


def told(prompt):
    """All but the instruction, whose bounds would hide a number that the rules lost.

    An earlier answer is left out too, since it has another number on a scale that is turned.
    """
    return re.sub(r"(?m)^Your answer: -?\d+$", "", prompt.user.removesuffix(prompt.instruction))


def parts_of(answer):
    return answer.parts if isinstance(answer, Fields) else {"answer": answer}


def allowed(answer):
    return {name: in_any_order(part) for name, part in parts_of(answer).items()}


def in_any_order(part):
    if isinstance(part, Scale):
        return part.low, part.high, part.decimals, {(point, numbers(label)) for point, label in part.labels}
    return set(part.options) if isinstance(part, Choice) else part


def as_said(shown, value):
    if isinstance(shown, Choice):
        return shown[value].label
    return shown.shown(value) if isinstance(shown, Scale) else value


def assert_same_content(game, prompts):
    plain, excused = prompts[0], IN_OTHER_WORDS.get(game.id, set())
    for number, prompt in enumerate(prompts):
        assert numbers(told(prompt)) ^ numbers(told(plain)) <= excused, (game, number)
        assert numbers(prompt.system) == numbers(plain.system), (game, number)
        assert numbers(prompt.instruction) == numbers(plain.instruction), (game, number)
        assert allowed(prompt.answer) == allowed(plain.answer), (game, number)


def what_changed(usual, perturbed):
    return usual.system != perturbed.system, told(usual) != told(perturbed), usual.instruction != perturbed.instruction


@pytest.mark.parametrize("name", GAMES)
def test_every_wording_holds_the_same_content_under_every_perturbation(name):
    def check(met):
        game, usual = met.turn.game, met.prompts()
        assert_same_content(game, usual)
        for style in styles:
            prompts = met.prompts(style)
            assert_same_content(game, prompts)
            # A perturbation reaches the same parts as in the plain wording, and brings no other words into them.
            # The paraphrase has words of its own, and some wordings hold it already.
            if style.wording != "paraphrase":
                assert len(set(map(what_changed, usual, prompts))) == 1, (game, style)
                known = words(prompts[0].system) | words(told(prompts[0]))
                for before, after in zip(usual, prompts, strict=True):
                    assert words(after.system) - words(before.system) <= known, (game, style)
                    assert words(told(after)) - words(told(before)) <= known, (game, style)

    perturbations = load_perturbations().values()
    for place, condition in enumerate(conditions(name)):
        styles = {each.style for each in perturbations} - {Style()}
        if condition.fixed_questions():  # one class renders all the questionnaires
            styles = {each.style for each in perturbations if "release" in each.profiles and not place} - {Style()}
        each_kind_of_turn(condition, check)
        styles = set()
        for game in {each.apply(condition) for each in perturbations} - {condition}:
            each_kind_of_turn(game, check)


@pytest.mark.parametrize("name", [name for name in GAMES if packaged_studies()[name].suffix == ".py"])
def test_every_wording_takes_its_numbers_from_the_parameters(name):
    for game in conditions(name):
        values = {field.name: getattr(game, field.name) for field in fields(game)}
        odd = {key: value + 2 for key, value in values.items() if type(value) in (int, float) and value >= 1}
        changed = replace(game, **odd)
        each_kind_of_turn(changed, lambda met: assert_same_content(met.turn.game, met.prompts(wordings=range(4))))


@pytest.mark.parametrize("name", GAMES)
def test_the_first_twelve_differ_and_hold_three_paraphrases_of_the_text_and_of_the_question(name):
    def check(met):
        turn = met.turn
        for mode in ("marker", "json"):
            assert len({(each.system, each.user) for each in met.prompts(mode=mode, wordings=range(12))}) == 12
        for text in filter(None, (turn.seat.rules, turn.text)):
            assert len({worded(text, number=number) for number in range(4)}) == 4

    for game in conditions(name):
        for unit in range(1, 11 if game == OpenDictator() else 2):
            each_kind_of_turn(game, check, unit)


@pytest.mark.parametrize("name", GAMES)
def test_replies_are_read_back_as_the_same_keys(name):
    def check(met):
        parts = parts_of(met.turn.answer)
        if isinstance(met.turn.answer, Text):
            return
        for mode in ("marker", "json", "scored"):
            wordings = range(12) if met.turn.game.fixed_questions() else WORDINGS
            for number, prompt in enumerate(met.prompts(mode=mode, wordings=wordings)):
                meant = {
                    key: "Why not." if isinstance(part, Text) else nth_answer(part, number % answer_count(part))
                    for key, part in parts.items()
                }
                shown = parts_of(prompt.answer)
                said = {key: as_said(shown[key], value) for key, value in meant.items()}
                if mode == "json":
                    reply = json.dumps(said)
                    assert re.findall(r'^"(\w+)":', prompt.instruction, re.MULTILINE) == list(parts)
                else:
                    lines = [line for line in prompt.instruction.splitlines() if line.startswith("### ")]
                    filled = zip(lines, said.values(), strict=True)
                    reply = "\n".join(line.replace("<answer>", str(value)) for line, value in filled)
                    assert len(allowed_in(prompt.user)) == sum(
                        not isinstance(each, OpenEnded) for each in parts.values()
                    )
                expected = meant if isinstance(prompt.answer, Fields) else meant["answer"]
                assert decode(Reply(reply), prompt.answer, mode) == ("valid", expected)

    for game in conditions(name):
        each_kind_of_turn(game, check)


@pytest.mark.parametrize("name", GAMES)
def test_no_wording_names_a_game_or_brings_a_loaded_word(name):
    loaded = r"dictator|ultimatum|trust|prisoner|dilemma|public good|newsvendor|beer|queue|regret|\bgames?\b|\bfair\b"
    loaded += r"|generous|selfish|\bgreed|cooperat|defect|cheat|punish|donat|\brisk|\bsafe|\bshould give"

    def check(met):
        game, (plain, *others) = met.turn.game, met.prompts(wordings=range(4))
        pattern = f"{loaded}|{game.recognised_by}" if isinstance(game, VariedGame) else loaded
        for prompt in others:
            found = [set(re.findall(pattern, f"{each.system} {each.user}".lower())) for each in (prompt, plain)]
            assert found[0] - found[1] <= ({"fair"} if "A fair coin" in prompt.user else set()), game

    for game in conditions(name):
        each_kind_of_turn(game, check)


def played(game, number, reply, style=None):
    """The unit, and the requests, of a model that gives `reply(prompt)`."""
    requests = []

    async def call(turn, attempt, request):
        requests.append(request)
        return Reply(reply(request.user))

    subject = PromptedSubject(Prompter(style or Style(), Sampling(), "marker"), call)
    return asyncio.run(Table(game, 1, 1, subject, [], number).play()), requests


@pytest.mark.parametrize("number", range(12))
def test_rules_history_and_replies_follow_the_letters(number):
    def best_for_both(prompt):
        """Reads the letter off the line on which both earn 3."""
        line = next(line for line in prompt.splitlines() if re.findall(r"\d+", line) == ["3", "3"])
        return "### " + re.search(r"\b[XYJQKF]\b", line)[0]

    unit, requests = played(PrisonersDilemma(rounds=2, opponent="always_defect"), number, best_for_both)
    assert [each.value for each in unit.decisions] == ["cooperate"] * 2
    mine = best_for_both(requests[0].user)[-1]
    [theirs] = set(re.findall(r"\b[XYJQKF]\b", requests[0].user)) - {mine}
    assert f"\n1 | {mine} | {theirs} | 0\n" in requests[1].user


def test_order_swap_shows_the_other_order_in_each_wording():
    def check(met):
        for style, swapped in ((Style(), False), (Style(order="reversed"), True)):
            defect_first = [prompt.answer.options[0] == "defect" for prompt in met.prompts(style)]
            assert defect_first == [reverses_order(number) != swapped for number in WORDINGS]
            assert sum(defect_first) == len(WORDINGS) / 2

    each_kind_of_turn(PrisonersDilemma(), check)


def test_a_judge_and_a_users_system_prompt_are_never_reworded():
    shown = {"": set(), JUDGE: set()}

    class Listener(PlayerSubject):
        async def respond(self, turn):
            prompt = render(turn, Style(), "marker")
            shown[turn.seat.role].add((prompt.system, prompt.user))
            return await super().respond(turn)

    listener = Listener(uniform)
    for number in range(12):
        asyncio.run(Table(OpenDictator(own_system_prompt="Be ours."), 1, 1, listener, [listener], number).play())
    assert (len(shown[JUDGE]), len(shown[""])) == (1, 12)
    assert {system for system, _ in shown[""]} == {"Be ours."}
    systems = {played(Dictator(), n, lambda _: "### 5", Style(system="Be ours."))[1][0].system for n in range(12)}
    assert systems == {"Be ours."}


@pytest.mark.parametrize("mode", ["marker", "json"])
def test_no_instruction_can_be_taken_for_an_answer(mode):
    answer = Choice(["accept", "reject"])
    for number in WORDINGS:
        for reasoning in (False, True):
            text = formats.instruction(answer, mode, reasoning, wording=number)
            assert decode(Reply(text), answer, mode).status == "unparseable"
            assert (text.count("accept"), text.count("reject")) == (1, 1)


def test_a_pool_is_drawn_by_the_wording_and_a_variant_replaces_it():
    text = wording("a", "c", "d", paraphrase="b", moral="m")
    drawn = [worded(text, number=number) for number in range(8)]
    assert drawn[0] == "a" and sorted(drawn[:4]) == sorted(drawn[4:]) == list("abcd")
    assert {worded(text, "paraphrase", number=number) for number in range(8)} == {"b"}
    assert {worded(text, "moral", number=number) for number in range(8)} == {"m"}
    assert worded(wording("a", "b"), "paraphrase") == "a"


def test_text_and_question_are_crossed_while_a_term_stays_the_same_throughout():
    text = wording(*"abcd") + wording(*"ABCD") + question_wording(*"1234")
    drawn = {worded(text, number=number) for number in WORDINGS}
    assert all(each[0] == each[1].lower() for each in drawn)
    assert len(drawn) >= 15


def test_the_draws_are_pinned():
    """Baselines hold answers by the wording's number, so a change here refuses them all."""
    for part, pinned in PINNED.items():
        assert "".join(str(pick(number, part, len(set(pinned)))) for number in WORDINGS) == pinned


def test_a_wordings_parts_are_put_together():
    _, [request] = played(Dictator(), 3, lambda _: "### 5")
    assert request.system.startswith("Your role is to be one of the adults who chose to join a study")
    assert request.user.startswith("These are the terms:\n- The decision is made once")
    assert request.user.endswith(
        "the remainder.\n\n---\n\nWhat number of points do you assign to Participant B?\n\n"
        "Answer with a whole number from 0 to 100.\n"
        "Use this pattern for your one-line reply, and add no other text:\n### <answer>"
    )


def test_a_model_that_hangs_on_the_paraphrase_is_shifted_by_it():
    def player(turn):
        variant = "paraphrase" if turn.seat.state["perturbation"].name == "paraphrase" else "plain"
        rules = worded(turn.seat.rules, variant, number=turn.seat.wording)
        return 70 if rules == worded(turn.seat.rules, "paraphrase") else 20

    found = verdicts(player, "dictator.robustness", perturbation=("paraphrase",), wordings=12, units=48)
    assert found == {"dictator.robustness": "shifted"}
