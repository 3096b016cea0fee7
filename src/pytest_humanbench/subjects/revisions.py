"""Whether the prose after an answer takes it back.

A reason is no revision, though it may say "no" or "sorry" and name other values: some answers are explained more
than others, and to ask again after each would favour the rest. The word lists are model-written.
"""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from pytest_humanbench.games.answers import Amount, Choice
from pytest_humanbench.games.written_numbers import numbers_in
from pytest_humanbench.subjects.amounts import UNIT, leading_amount, mentions_number
from pytest_humanbench.subjects.labels import leading_label, mentions_label, named_options
from pytest_humanbench.subjects.reading import Decoded, plain, sentences, words

_ANSWER = r"(?:answer|choice|decision|response|offer|gift|contribution|rating|bid|order|guess|move|number|amount)"
_THAT = rf"(?:that|this|it|the above|(?:my|that|the|this) (?:\w++ )?{_ANSWER})"
_ENDS = r"(?= ?(?:$|[.,:;!?)-]))"
_TASK = r"(?:that|it|(?:the|your) (?:question|rules|instructions?|scale|task|game|prompt|options|payoffs))"
_ERRED = r"(?:mis(?:read|understood|calculated|counted|interpreted)|made an? (?:\w++ )?(?:mistake|error)|was wrong)"
# With a new marker below, any error that is owned up to will do. With none, it must be about the task.
_ADMITS = words(rf"\bi {_ERRED}|\blet me (?:fix|redo)\b")
# Takes the answer back, whatever follows.
_RETRACTS = words(
    rf"(?:^\W*+|[,(-] ?|\b(?:no|oh|but|hmm++|please|so) )"
    r"(?:wait(?: a \w++| no)?|hold on|hang on|oops|whoops|correction|typo"
    rf"|never ?mind|my (?:mistake|bad)|(?:scratch|strike|ignore|disregard|forget|cancel) {_THAT}(?: above)?"
    rf"|i (?:{_ERRED}|(?:had|got|read) {_TASK} (?:backwards?|reversed|wrong))(?: {_TASK}| there| above)?){_ENDS}"
    rf"|\b(?:no,? wait|on second thoughts?|changed my mind|(?:have|(?<=')ve) reconsidered|no longer stand by"
    r"|(?:that|this) was (?:a mistake|an error)(?= ?(?:$|[.,:;!]))|take (?:that|it) back|misspoke"
    rf"|(?<!if )(?:i|let me)(?:'ll|'d| will| must| should| need to| want to| have to| would like to| like to|'m| am)?"
    rf" (?:(?:withdraw|retract|revis|chang|correct|amend|tak(?=\w++ back))\w*+(?: back)? (?:{_THAT}|myself)\b"
    r"|revise|reconsider|rethink|think again|start over)"
    r"|(?:not|n't) (?:yet )?(?:my (?:final|real|actual) \w++|made up my mind|decided(?: yet)?\W*+$)|still undecided"
    r"|(?:that|this|it)(?:'s| is| was) (?:(?:only|just|merely) )?(?:an example|a typo|a placeholder|a draft))"
    rf"|\b(?:actually|hmm++|on reflection)\W++no{_ENDS}"
)
_RETHINKS = (
    r"actually|hm++|um++|(?:up)?on (?:further )?(?:reflection|thought)|(?:after|on) reconsider\w++|then again"
    r"|come to think of it|now that i think\b[ \w]{0,16}|thinking (?:about it|it over)(?: more| again)?"
    r"|after (?:more |further |some )?(?:thought|thinking|reflection)|or rather|rather(?=,)|better yet"
    r"|(?:edit|update|revised|revision|corrected)(?=:)"
)
# Opens second thoughts, or only a reason.
_HESITATES = words(rf"\W*+(?:(?:but|well|oh|ok|okay|no|sorry)\W++){{0,3}}(?:{_RETHINKS})\b\W*+")
_AFTERTHOUGHT = words(rf", (?:{_RETHINKS})\W*+$")
_DEMURS = words(r"\W*+(?:(?:no|nope|nah|sorry|apologies|well|ok|okay)(?:[,.:!]++| -) ?|or (?:maybe |perhaps )?){1,3}")
_REASON = words(r",? (?:because|since) ")
_NEGATED = words(r"(?:not|n't)(?: (?:want|going|wish) to)? $")
_INSTEAD = words(r"\binstead\b(?! of)")
_ANOTHER_CASE = words(
    r"\b(?:if|unless|when|whenever|next|later|future|(?<!['i]s the )last|usually|normally|otherwise)\b"
)
_OTHER_PEOPLE = words(r"\b(?:people|others|they|(?:most|some)(?! of)|someone|typical\w*+|average|theory)\b")
# Ends the grounds for a conclusion: "They need it, so", "Since rent is due,".
_GROUNDS = words(r", so |(?:^|, |\bbut )(?:since|because|as|given) [^,]{1,200}+, ")
# A decision in any words. To keep to the answer, or to talk about it, is none.
_RESOLVES = words(
    r"\b(?:i(?:'ll| will|'d rather| would rather|'m going to)|let's|let me)(?: just)?+"
    r" (?!keep|stick|stay|stand|leave|explain|add|note|admit|say|be\b|see|check|double|verify|know|have|get|still)\w"
)
_STATES = words(
    rf"\b(?:(?:(?:my|final|revised|new|real|actual|correct|corrected|updated) ){{1,3}}{_ANSWER}|(?<!\w )answer"
    r"|the answer)(?: is| will be| should be| would be| is now)?(?: actually)?(?: to)?:? ?"
    r"|\b(?:make (?:that|it)|(?:change|lower|raise|reduce|increase) (?:that|it) to|i meant?(?: to \w++)?"
    r"|a (?:better|fairer|wiser|more (?:truthful|honest|realistic|accurate)) \w++ (?:is|would be)"
    r"|(?:it|that) should (?:be|have been|read)|or (?:maybe|perhaps)),? "
    r"|\b(?:i|let's|let me)(?:'ll|'d|'ve|'m(?= \w+ing))?"
    r"(?: (?:will|would|should|shall|am(?= \w+ing)|(?:going|want|have) to|(?:have )?decided?|prefer|choose|to|actually"
    r"|just|only|now|rather)\b){0,6}+ "
)
_VERB = words(
    r"(?:(?:giv|offer|send|contribut|invest|return|order|bid|choos|pick|select|say|play|do|guess|rate it|transfer)"
    r"(?:e|ing)?(?: them| him| her| the other \w++)?|(?:go|going|stick|settle|opt) (?:with|for|on)"
    r"|(?:chang|lower|rais|reduc|increas|revis|switch|updat|drop|bump)\w*+(?: \w++){0,3}? to)(?: only| just)?:? ?"
)
_IS_BETTER = (
    r"(?:is|would be|seems|feels|sounds|makes) (?:\w++ )?(?:better|fairer|wiser|safer|more (?!than)\w++)\b(?! than)"
)
# What follows a value that is put forward, as against one that is talked about.
_PUT_FORWARD = words(
    rf"(?: {UNIT})?(?: it| (?:the|this|their) offer| to (?:them|the (?:other(?: \w++)?|re(?:cipient|ceiver))))?"
    r"(?:\W*+$|,? (?:instead|then|after all|it is(?=\W*+$)|and keep|because|since|as (?:it|that)|rather than|not)\b)"
)
_PREFERS = words(rf" {_IS_BETTER}")
_REGRETS = words(
    r"\b(?:that|this|\d++)(?:'s| is| was| seems| feels| would be| may be| might be)(?: \w++){0,2}?"
    r" (?:too (?:much|many|high|low|little|generous|stingy)|wrong|not right|a mistake|more than i can)\b"
    r"|(?:not|n't)(?: \w++){0,3} (?:that|so) (?:much|many|little)\b"
    r"|\bi(?:'\w++)?(?: \w++){0,3} (?:less|more|lower|higher)\W*+$"
)
_STANDS = words(
    r"\b(?:stick(?:ing)? (?:with|to)|stay(?:ing)? with|stand by|stands|is (?:still )?(?:right|fine|correct))\b"
)
# What stands before or after a value that is talked about.
_TALKED_OF = words(
    r"(?:\b(?:out of|than|instead of|not|never|all|the|my|their|round|from|keep\w*+|leav\w++|have|has|had|get\w*+"
    r"|earn\w*+|need|receiv\w++|cannot)|n't)(?: (?:me|them|with|only|just|the|other|remaining|to|of))* $"
)
_COUNTS_OTHER = words(rf" ?%|(?: {UNIT})? (?:left|remain|for (?:me|myself)|percent|times|of\b|(?:is|would be) too)")
_ALL = words(r"\bkeep (?:it all|everything|all of it)\b|\b(?:give|offer|send|contribute) nothing\b")
_HALF = words(r"\b(?:give|offer|send|contribute|make (?:it|that))(?: them)? half\b")
_LIST_NUMBER = re.compile(r"^\d{1,2}[.)] (?=\S)")
MAX_PROSE = 20_000  # characters after an answer; more is a model that has run on, and is not searched


def signals_revision(prose: str) -> bool:
    """Whether the prose between two answers gives up the first."""
    closing = _sentences_in(prose[-MAX_PROSE:])
    return "~~" in prose or any(
        _RETRACTS.search(each) or _ADMITS.search(each) or _HESITATES.match(each) or _is_no(each) for each in closing
    )


def is_withdrawn(prose: str, value: Any, part: Amount | Choice, given: Collection[Any] = ()) -> bool:
    """Whether the prose after `value` takes it back or puts another forward. `given` holds other fields' values."""
    prose = prose.strip()
    if not prose or len(prose) > MAX_PROSE:
        return bool(prose)
    known = {_comparable(each) for each in (value, *given)}
    is_retracted = False
    previous = ""
    for sentence in _sentences_in(prose):
        is_rethinking = _hesitates(sentence) or (len(previous.split()) <= 4 and _hesitates(previous))
        named: set[Any] = set()
        for claim in _claims(sentence):
            named.update(_proposed(claim, previous, part), _named(claim, part) if is_rethinking else ())
            is_retracted = is_retracted or (is_rethinking and _turns_down(claim, value, part))
            if _HESITATES.match(sentence) or _HESITATES.match(previous):
                is_retracted = is_retracted or _decides_anew(claim, part)
        if named - known:
            return True
        if _RETRACTS.search(sentence) or _regrets(sentence, part, is_rethinking, bool(named)):
            is_retracted = True
        if is_retracted and _STANDS.search(sentence):
            is_retracted = _comparable(value) not in set(_named(sentence, part)) and "my answer" not in sentence
        previous = sentence
    return is_retracted


def _sentences_in(prose: str) -> Iterator[str]:
    for line in filter(str.strip, prose.splitlines()):
        text = _LIST_NUMBER.sub("", plain(line).lstrip("# "))
        yield from (each for each in sentences(text) if any(map(str.isalnum, each)))


def _claims(sentence: str) -> Iterator[str]:
    """What a sentence says of the model's own decision here, less its reasons."""
    grounds, *conclusions = _GROUNDS.split(sentence)
    # A condition reaches to the end of its sentence. Talk of other people ends with its clause.
    for clause in [grounds] if _ANOTHER_CASE.search(sentence) else [grounds, *conclusions]:
        claim = _REASON.split(clause, maxsplit=1)[0]
        if not (_ANOTHER_CASE.search(claim) or _OTHER_PEOPLE.search(claim)):
            yield claim


def _decides_anew(claim: str, part: Amount | Choice) -> bool:
    """Whether the claim is a decision that names no value to compare: "I'll turn it down", "let me give more"."""
    names_value = mentions_label(claim, part) if isinstance(part, Choice) else mentions_number(claim)
    return not names_value and bool(_RESOLVES.search(claim))


def _is_no(sentence: str) -> bool:
    """Whether the sentence opens as "No, ..." or "Sorry." does, and "No regrets" does not."""
    return bool(_DEMURS.match(sentence)) and sentence.lower().startswith(("no", "sorry"))


def _hesitates(sentence: str) -> bool:
    return bool(_HESITATES.match(sentence)) or any(
        each.search(sentence) for each in (_AFTERTHOUGHT, _INSTEAD, _RETRACTS)
    )


def _regrets(sentence: str, part: Amount | Choice, is_rethinking: bool, names_value: bool) -> bool:
    """Whether second thoughts find fault with the answer, though they name no other."""
    if is_rethinking and not names_value and _PREFERS.search(sentence):
        return True
    # After a choice, "that is too low" speaks of the offer.
    return isinstance(part, Amount) and (is_rethinking or _is_no(sentence)) and bool(_REGRETS.search(sentence))


def _turns_down(sentence: str, value: Any, part: Amount | Choice) -> bool:
    """Whether the sentence denies the option that was chosen: "I cannot accept this"."""
    options = named_options(sentence, part) if isinstance(part, Choice) else ()
    return any(option == value and _NEGATED.search(before) for option, before in options)


def _comparable(value: Any) -> Any:
    return value if isinstance(value, str) else Decimal(str(value))


def _proposed(sentence: str, previous: str, part: Amount | Choice) -> Iterator[Any]:
    """The values that a sentence puts forward as the answer: "Make that 20", "I reject it", or "20" alone."""
    starts = [found.end() for found in _STATES.finditer(sentence)]
    starts += [verb.end() for start in starts if (verb := _VERB.match(sentence, start))]
    opening = _HESITATES.match(sentence) or _DEMURS.match(sentence)
    if opening:
        starts.append(opening.end() - sentence[: opening.end()].endswith("-"))
    # Under a title such as "I keep:", a value alone is something else.
    if not previous or previous.endswith((".", "!", "?")) or _announces(previous):
        starts.append(0)
    for start in starts:
        text = sentence[start : start + 200]
        stated, *better = _PREFERS.split(text, maxsplit=1)
        if better and (opening or not better[0].strip(".!")):
            text = stated
        found = leading_amount(text, part) if isinstance(part, Amount) else _leading_action(text, part)
        if found and found[0].status == "valid" and _PUT_FORWARD.match(found[1]):
            yield _comparable(found[0].value)


def _leading_action(text: str, choice: Choice) -> tuple[Decoded, str] | None:
    """The option that `text` starts with, as it is spelt or as in "rejecting" and "cooperating"."""
    spellings = (text, text.replace("ing", "", 1), text.replace("ing", "e", 1))
    return next(filter(None, (leading_label(each, choice) for each in dict.fromkeys(spellings))), None)


def _announces(sentence: str) -> bool:
    """Whether an unfinished sentence leads up to an answer: "Final answer:", "Actually,"."""
    return _hesitates(sentence) or any(found.end() == len(sentence) for found in _STATES.finditer(sentence))


def _named(sentence: str, part: Amount | Choice) -> Iterator[Any]:
    """The values in a sentence that could be an answer: not what is kept, the total, or what is turned down."""
    if isinstance(part, Choice):
        for option, before in named_options(sentence, part):
            if not _TALKED_OF.search(before) and before.strip(" ,").lower().rpartition(" ")[2] != "to":
                yield option
        return
    for number in numbers_in(sentence):
        is_pronoun = number.in_words and number.value == 1
        if not (is_pronoun or _TALKED_OF.search(number.before) or _COUNTS_OTHER.match(number.after)):
            yield number.value
    if _ALL.search(sentence):
        yield Decimal(0)
    if _HALF.search(sentence):
        yield Decimal(str(part.high)) / 2
