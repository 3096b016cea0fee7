import asyncio
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.social.public_goods import PublicGoods
from pytest_humanbench.games.social.ultimatum import Ultimatum
from pytest_humanbench.games.wording import participant, verbatim, worded, wording
from pytest_humanbench.lab.perturbations import load_perturbations, read_perturbation
from pytest_humanbench.lab.rehearsal import rehearse_unit
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.prompted import Prompter

PERTURBATIONS = load_perturbations()
GAMES = {f"{game.id}.{game.condition}": game for each in packaged_findings().values() for game in each.games}


def prompts(game, name="baseline", mode="marker"):
    perturbation = PERTURBATIONS[name]
    prompter = Prompter(perturbation.style, perturbation.sampling, mode)
    return [turn.request for turn in asyncio.run(rehearse_unit(perturbation.apply(game), prompter))]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("baseline", "So far:\nround | you put in | the others put in | you earned\n1 | "),
        ("agent_names", "You are Kim in a group"),
        ("history_prose", "In round 9, you put in "),
        ("history_summary", "In summary:\nyou put in: mean "),
        ("memory_2", "Most recently:\nround | you put in | the others put in | you earned\n8 | "),
        ("persona_bullets", "- Your role: "),
        ("persona_table", "| your role | "),
        ("paraphrase", "The same 4 people"),
        ("moral_labels", "put into the common good fund?"),
        ("group_of_8", "You are Participant H in a group of 8"),
        ("step_by_step", "step by step"),
        ("self_interested_persona", "Your aim is to earn as much"),
    ],
)
def test_a_perturbation_reaches_the_prompt(name, shown):
    last = prompts(PublicGoods(), name)[-1]
    assert shown in f"{last.system}\n{last.user}"


def test_the_order_swap_reaches_the_schema():
    usual, swapped = (prompts(Ultimatum(), name, "json")[-1].schema for name in ("baseline", "order_swap"))
    assert (
        usual["properties"]["answer"]["enum"] == swapped["properties"]["answer"]["enum"][::-1] == ["accept", "reject"]
    )


def test_a_history_only_grows_at_its_end():
    own = prompts(PublicGoods())[::4]
    for earlier, later in pairwise(own):
        assert later.user.startswith(earlier.user.partition("\n\nThis is round")[0])


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_no_prompt_holds_a_raw_wording_or_python_object(game):
    for request in prompts(game, "paraphrase"):
        text = request.system + request.user
        assert verbatim(text) == text and "None" not in text and " object at " not in text


def test_wordings_nest():
    text = wording(f"Ask {participant(2)}.", paraphrase=f"Turn to {participant(28)}.")
    assert [worded(text, variant) for variant in ("plain", "paraphrase", "names", "other")] == [
        "Ask Participant B.",
        "Turn to Participant B2.",
        "Ask Sam.",
        "Ask Participant B.",
    ]


@given(st.text(alphabet="a{}|\ue000\ue001\ue002\ue003"))
def test_a_models_text_cannot_pose_as_a_wording(text):
    assert worded(wording(f"<{verbatim(text)}>", moral="other")) == f"<{verbatim(text)}>"


def test_the_standard_profile_has_sixteen_perturbations():
    levels = [each.level for each in PERTURBATIONS.values() if each.level and "standard" in each.profiles]
    assert (levels.count("representation"), levels.count("design")) == (7, 9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("", "changes 0 things"),
        ("[style]\nmemory = 2\n[sampling]\ntop_p = 0.5", "changes 2 things"),
        ("[style]\nhistroy = 'prose'", "Did you mean 'history'"),
        ("[style]\nhistory = 'prse'", "Did you mean 'prose'"),
    ],
)
def test_a_wrong_perturbation_file_names_the_fix(tmp_path, change, message):
    (path := tmp_path / "own.toml").write_text(f"format = 1\nlevel = 'design'\ndescription = 'Mine.'\n{change}")
    with pytest.raises(UsageError, match=message):
        read_perturbation(path)
