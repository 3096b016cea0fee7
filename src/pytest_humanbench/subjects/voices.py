"""Whether a marker gives the model's own answer, judged by the words that lead up to it.

Only the sentence that runs into the marker counts, and only the way in which it hands over. Its reasons go with
the value ("I would not give anything, so"), and so decide nothing. The word lists are model-written.
"""

from enum import Enum, auto

from pytest_humanbench.subjects.reading import plain, sentences, words

REACH = 400  # characters before a marker


class Voice(Enum):
    OPENS_LINE = auto()
    CLAIMED = auto()  # within a line, as the model's own: "My answer is ### 40"
    UNCLAIMED = auto()  # "The fair amount is ### 50"
    QUOTED = auto()  # an example, a possibility, or what another would say


_SAY = (
    r"(?:writ(?:e|es|ten|ing)|wrote|says?|said|puts?|typed?|types"
    r"|tells? you|answer(?:s|ed)?|repl(?:y|ies|ied)|respond(?:s|ed)?)"
)
_DO = (
    r"(?:(?:choose|pick|select|give|offer|play|send|order|bid|keep|suggest|recommend|expect|predict|prefer|want|use"
    r"|contribute|invest|return|guess|rate|opt|go)(?:e?s|e?d)?|chosen?|gave|given|sent|gone|went)"
)
_HANDS_OVER = r"(?: (?:with|for|down|it|them|me|just|only|simply|something|this))*+\W*+$"
_ASIDE = r"(?: (?:\w+ly|also|well|just|have|always|often|even|instead|be|to|tend|tempted)\b)*"

_CONCLUDES = words(r"(?:^|\W)(?:so|therefore|thus|hence|but|however|still|yet|anyway)\b(?! (?:little|much|many|low)\b)")
_EXAMPLE = words(
    r"\b(?:(?<!set an )(?<!good )(?<!by )examples?|for instance|e\.g|such as|sample"
    r"|(?<!this )(?<!the )hypothetical(?:ly)?|placeholder|illustrat\w++"
    r"|(?:looks?|something|anything|line|reply|answer|one|formatted|written|be) like)\b"
    r"(?:\W++(?!i\b|(?<=, )my\b)\w++){0,6}?\W*+$"
    r"|(?:^|[,(] ?)(?:like|say)\W*+$|^\W*+(?:for (?:example|instance)|as an example|e\.g)\b"
)
# To suppose that one takes part, or must answer, puts no condition on the answer.
_TAKES_PART = (
    r"(?:i (?:must|have to|had to|am to|think|consider|weigh)|forced|pressed|you (?:need|insist)"
    r"|i (?:were|was) (?:to|playing|participating|making|asked|forced|in th(?:is|at)|(?:a )?(?:human|participant)))\b"
)
_CONDITIONAL = words(rf"\W*+(?:if(?! {_TAKES_PART})|unless|otherwise|suppose|supposing|imagine|had|in case|were)\b")
_NOT_MEANT = words(
    rf"(?:\b(?:could|might|may|would have|'d have|would've|not|never|cannot|almost|nearly)|n't){_ASIDE}"
    rf" (?:{_SAY}|{_DO}|be|been){_HANDS_OVER}"
    rf"|\b(?:can|to me to|(?:asked|told|tells?|wants?|expects?)(?: me)? to) {_SAY}{_HANDS_OVER}"
    r"|\b(?:first|initial(?:ly)?|earlier|previous(?:ly)?|original(?:ly)?|last (?:time|round)|draft|tempt\w++)\b"
    r"(?:,? i (?:\w+ed|gave|wrote|said|chose|put)\b|(?! round|,)(?: \w++){0,4}?)\W*+$"
    r"|\b(?:thought (?:of|about)|considered|considering|instead of|rather than|between|either|not|whether"
    r"|keep(?:ing)?)\W*+$"
)
# Puts a value up for thought: "One option is", "Perhaps", "in the form".
_SUGGESTS = words(
    r"\b(?:maybe|perhaps|possibly|form|format|pattern|template)\W*+$|^\W*+(?:an?|one|another|some)\b.*\b(?:is|be)\W*+$"
)
_INSTRUCTS = words(r"(?:^|,)\W*+(?:(?:just|simply|please) )?(?:type|write|enter|put|use|(?:reply|respond) with)\W*+$")
# No list holds every verb that reports, so the grammar decides. An English clause with a subject other than the
# model hands over an answer only by "is" or a colon: "The fair amount is", and not "The proposer hopes for".
_REPORTS = words(
    r"(?!\W*+\w+ing\b|.*\b(?:i|me|we)\b)(?=.*\b(?:the|my|your|would|will|with|for|to)\b)"
    r".*[a-z](?<!\bis)(?<!\bbe)(?<!'s)(?<!\banswer)$"
)
_OTHERS_MIGHT = words(rf"(?<!\bi )\b(?:might|could|may){_ASIDE} (?:{_SAY}|{_DO}){_HANDS_OVER}")
_ASKS = words(
    r"\W*+(?:should|shall|can|could|may|would|do|does|is|what about|how about)(?: (?:i|you|it|we)\b|(?<=t)\b)"
)
_FIRST_PERSON = words(r"\b(?:i|let's|let me)(?:'\w++)?(?: \w++){0,5}\W*+$")
_CLAIMS = words(
    r"\b(?:my|final|the|revised|corrected) (?:\w++ )?(?:answer|choice|decision|response|reply)"
    r"(?: is| will be| would be)?\W*+$|\bmy \w++(?: is| will be)?\W*+$|^\W*+(?:answer|decision|choice|final)\W*+$"
    r"|\b(?:my \w++|here)\b.*\b(?:form|format)\W*+$|\b(?:requested|required|json) format\W*+$"
    r"|\b(?:actually|second thoughts?|on reflection|correction|make (?:that|it))\W*+$"
)
_OTHERS = r"\b(?:would|will|should|they|people|players?|participants|others|some|many|most|you|he|she)"
_OTHERS_SAY = words(
    rf"(?:{_OTHERS}{_ASIDE} {_SAY}"
    rf"|\b(?:says?|said|writes|wrote|puts|answered|replied)(?: to \w++)?){_HANDS_OVER}"
)
_OTHERS_DO = words(
    rf"(?:{_OTHERS}{_ASIDE} {_DO}"
    rf"|(?<!that )(?<!this )(?<!here )(?<!which )\b{_DO}(?<=s)(?<!guess)|\b(?:gave|chose)){_HANDS_OVER}"
)
_KEEPS = words(r"\b(?:i|i'll|i will|i would) keep\W*+$")
_PREDICTS = words(r"\b(?:predict\w*+|(?:this|that|the) (?:person|participant|individual|dictator))\b")
_OWN_VERB = words(
    rf"\b(?:i|we|let's)(?:'\w++)?(?: (?:would|will|should|shall|must|am|like|want|going|think i)\b)*"
    rf"{_ASIDE} \w++{_HANDS_OVER}"
)


def voice_after(before: str) -> Voice:
    """The voice of a marker that follows this text."""
    above, _, lead = before[-REACH:].rpartition("\n")
    if any(map(str.isalpha, lead)):
        lead = plain(lead)
        if not lead:
            return Voice.OPENS_LINE
        sentence = sentences(f"{lead} #")[-1].removesuffix("#")
        return _voice_in(sentence)
    introduction = _introduction(above)
    return Voice.QUOTED if introduction and _introduces_quote(introduction) else Voice.OPENS_LINE


def _introduces_quote(sentence: str) -> bool:
    """Whether the line under this sentence is not the answer. It takes plainer words than within a line."""
    clause = _last_clause(sentence)
    # "This person would say:" is how a prediction is answered.
    is_own = _PREDICTS.search(sentence) or _is_claim(clause)
    reports_others = not is_own and (_OTHERS_SAY.search(clause) or _OTHERS_MIGHT.search(clause))
    return bool(reports_others or _EXAMPLE.search(clause) or _CONDITIONAL.match(clause) or _KEEPS.search(clause))


def _last_clause(sentence: str) -> str:
    """What follows the last "so" or "but"."""
    return _CONCLUDES.split(sentence)[-1].strip()


def _is_claim(clause: str) -> bool:
    return bool(_CLAIMS.search(clause) or _OWN_VERB.search(clause))


def _introduction(above: str) -> str:
    """The unfinished sentence that ends the text, such as "For example:". Empty if there is none."""
    line = above.rstrip().removesuffix("```").rstrip().rpartition("\n")[2]
    if line.startswith("```"):
        line = above.rpartition("```")[0].rstrip().rpartition("\n")[2]
    if line.endswith((".", "!", "?")) and not line.endswith("e.g."):
        return ""
    sentence = sentences(plain(line))[-1]
    return sentence if sentence.endswith(":") or len(sentence.split()) <= 3 else ""


def _voice_in(sentence: str) -> Voice:
    """The voice of a marker that ends this plain sentence."""
    clause = _last_clause(sentence)
    if not any(map(str.isalpha, clause)):
        return Voice.CLAIMED
    if _EXAMPLE.search(clause) or _CONDITIONAL.match(clause) or _ASKS.match(clause) or _NOT_MEANT.search(clause):
        return Voice.QUOTED
    if _is_claim(clause):
        return Voice.CLAIMED
    if any(each.search(clause) for each in (_SUGGESTS, _INSTRUCTS, _OTHERS_SAY, _OTHERS_DO)):
        return Voice.QUOTED
    if _FIRST_PERSON.search(clause):
        return Voice.CLAIMED
    return Voice.QUOTED if _REPORTS.match(clause) else Voice.UNCLAIMED
