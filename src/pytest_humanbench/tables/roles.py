"""What a column is likely to hold, by its name and the look of its cells."""

import re
from collections.abc import Collection

from pytest_humanbench.tables.names import MISSING, squeezed, words

_ID = "id|pid|uid|uuid|code|nr|no|num|number|nummer|hash|key|token|identifier|index|name"
_PLATFORM = "prolific|mturk|amt|sona|jatos|connect|cloudresearch|participant|url"
_PERSON = (
    "participante?|subject|subj|sbj|person|respondent|ppt|ppn?|pid|vpn?|proband|teilnehmer|versuchsperson|"
    "proefpersoon|sujet"
)
# On their own, these say what someone is.
_STANDING = "sub|worker|turker|user|panell?ist|student|patient|child|rater|individual|volunteer"
_SCOPE = "(private|public|external|anonymous|anon)?"
_PERSON_ID = re.compile(
    rf"({_PLATFORM})*(({_PERSON}){_SCOPE}({_ID})?|({_STANDING}){_SCOPE}({_ID}))|({_PLATFORM})+({_ID})"
)
# An id of something, which may be a row, a seat or a person.
_VAGUE_ID = re.compile(
    rf"u?u?id|guid|unit|case|surveycode|e?mail(address)?|(player|agent|persona|record|response|case)({_ID})"
)
_COUNTED = "(number|num|nr|no|n|id|index|idx|count|counter|thisn|thistrialn|thisrepn)?"
_ROUND = re.compile(rf"(subsession)?(trials?|round|periode?|runde|durchgang){_COUNTED}")
_STEP = re.compile(rf"(wave|rep|repetition|iteration|item|question|event|block|step|turn|time(point)?){_COUNTED}")
_GROUP = re.compile(rf"(group|grp|gruppe|pair|paar|dyad|couple|team|match|market)({_ID})?")
_SESSION = re.compile(rf"(ztree)?(session|sitzung|site|lab|city|country|batch|study|experiment)({_ID})?")
# What many people share, so that its id repeats in any table.
_SHARED = re.compile(
    "session|site|lab|city|country|region|state|zip|postal|school|class|batch|study|experiment|exp|survey|collector|"
    "hit|hitid|condition|cond|treatment|arm|frame|game|task|item|question|stimulus|stim|image|scenario|vignette|prompt|"
    "trial|round|block|screen|page|node|version|model|fingerprint|commit|completion|group|pair|dyad|team|role|type|"
    "order|language|gender|partner|other|opponent|experimenter|date|time"
)
# What describes a person or their place, or is set by the design.
_TRAIT = re.compile(
    "age|alter|year|born|rt|ms|duration|seconds|pie|stake|endowment|income|payoff|score|seed|price|cost|dose|level|"
    "multiplier|temperature|probability|anchor|timestamp|day|week|month|seat|list|major|education|nationality|"
    "computer|terminal|cubicle|room|village|district|hospital|university|sample|draw|replicate"
)
_LETTERS_AND_DIGITS = re.compile(r"(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8}")


def names_person(name: str) -> bool:
    """Whether the name says that the column tells people apart, as `workerId` and `Participant Private ID` do."""
    return bool(_PERSON_ID.fullmatch(squeezed(name)))


def names_vague_id(name: str) -> bool:
    return bool(_VAGUE_ID.fullmatch(squeezed(name)))


def ends_as_id(name: str) -> bool:
    return any(re.fullmatch(_ID, word) for word in words(name)[-1:]) or squeezed(name).endswith("id")


def names_round(name: str) -> bool:
    return bool(_ROUND.fullmatch(squeezed(name)))


def names_step(name: str) -> bool:
    """Whether the column tells one person's rows apart: a round, or an item or the like."""
    return names_round(name) or bool(_STEP.fullmatch(squeezed(name)))


def names_group(name: str) -> bool:
    return bool(_GROUP.fullmatch(squeezed(name)))


def names_session(name: str) -> bool:
    """Whether numbers for people and groups may start afresh with each of the column's values."""
    return bool(_SESSION.fullmatch(squeezed(name)))


def names_something_shared(name: str) -> bool:
    return any(map(_SHARED.fullmatch, words(name)))


def names_trait(name: str) -> bool:
    return any(map(_TRAIT.fullmatch, words(name)))


def are_random_ids(texts: Collection[str]) -> bool:
    """Whether a platform drew these, so that two people cannot have the same one."""
    ids = list({text.strip().lower() for text in texts} - MISSING)
    if len(ids) < 2 or not all(re.fullmatch(r"[\w-]{8,100}", each) for each in ids):
        return False
    mixed = sum(bool(_LETTERS_AND_DIGITS.search(each)) for each in ids)
    varying = sum(len(set(letters)) > 1 for letters in zip(*ids, strict=False))
    return 2 * mixed >= len(ids) and varying > 5


def are_numbered_people(texts: Collection[str]) -> bool:
    """Whether these read like P01, S2 or sub-003."""
    return all(re.fullmatch(rf"(p|s|id|{_PERSON}|{_STANDING})[ _-]?\d+", text.strip().lower()) for text in texts)
