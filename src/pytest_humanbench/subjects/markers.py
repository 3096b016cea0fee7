"""Find the answers that follow `###` markers, and tell them from Markdown headings.

A reader returns None where there is no answer, so that an earlier marker is tried, and `unparseable` where
there is one that cannot be read, which ends the search. The word lists are model-written.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_humanbench.games.answers import Amount, Choice, Fields, Single, Text
from pytest_humanbench.subjects.amounts import leading_amount, mentions_number
from pytest_humanbench.subjects.labels import exact_label, leading_label, mentions_label
from pytest_humanbench.subjects.reading import UNPARSEABLE, Decoded, plain

_MARKER = re.compile(r"[#＃]{3,}+")
_WORD = re.compile(r"[^\W\d]++")
_LEAD_IN = re.compile(
    r"(?:(?:so|therefore|thus),? )?(?:"
    r"(?:(?:my|the|your|final|revised|corrected) ){0,3}"
    r"(?:answer|choice|decision|response|reply|number|amount|offer|contribution|guess|bid|estimate|transfer"
    r"|investment|order(?: quantity)?|quantity|rating|action|move)\b(?: is\b| will be\b| would be\b)?"
    r"|final\b"
    r"|i(?:'ll|'d| will| would)?(?: (?:choose|decide|like) to)?"
    r"(?: (?:choose|pick|select|go with|say|play|give|offer|send|contribute|invest|return"
    r"|order|guess|bid)\b)?"
    r"(?= |:|$))? ?[:=]? ?",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"(?:(?:us|experimental|currency|monetary|money|whole) ){0,2}"
    r"(?:(?:dollar|euro|pound|buck|point|pt|token|unit|coin|credit|chip|franc|shekel|rupee|item|year|ecu|mu)s?"
    r"|usd|eur|gbp|chf|yen|yuan|box|boxes)\b",
    re.IGNORECASE,
)
_REMARK = re.compile(r"(?:because|since|as|to|for|is my|it is|i|that|this|it)\b", re.IGNORECASE)
_HEDGE = re.compile(
    r"^\W*+(?:\w++ )?(?:not|no|more|less|fewer|at (?:least|most)|and (?:up|above|below))\b"
    r"|^(?:(?!because|since).)*?\b(?:if|unless|or)\b"
    r"|\b(?:maybe|perhaps|wait|actually|instead|is (?:not|too|wrong)|isn't|(?:for|to) (?:me|myself|keep))\b",
    re.IGNORECASE,
)
_TOPIC = re.compile(
    r"\b(?:reason|option|factor|thing|step|way|scenario|case|consideration|outcome|approach|choice|round"
    r"|player|thought|note|pro|con|possibilitie|strategie|takeaway)s\b"
    r"|\b(?:vs|versus|consider|analysis|reasoning|explanation|summary|conclusion|overview|introduction)\b",
    re.IGNORECASE,
)
_SECTION = re.compile(r"(?:step|part|round|case|scenario|section) \d", re.IGNORECASE)
_NUMBERED = re.compile(r"\(?(\d{1,2})(?:\.\d{1,2}){0,3}(?: ?[.):]| -) (?=[^\W\d])")
_MAX_SECTIONS = 12  # "40. Fair enough" is no numbered heading
# A line that withdraws or blurs an answer, which no heading does.
_BLURRED = re.compile(
    r"[-~<>≈≤≥]|(?:not|don't|do not|about|around|between|maybe|actually|wait|revised|correction|updated)\b",
    re.IGNORECASE,
)
_LETTERED = re.compile(r"\(?[A-Z][.)] (?!I\b)[A-Z]")
_OPTION_SECTION = re.compile(r"[ *]*+option\b", re.IGNORECASE)


class _Marked(NamedTuple):
    line: str  # what follows the marker on its line
    below: str  # the text from there to the next marker


def read_single(text: str, part: Amount | Choice) -> Decoded | None:
    """The answer at the last marker that is followed by one."""
    found = list(_marked(text, list(_MARKER.finditer(text))))
    # "### Option A" and "### Option B", each with text below, weigh the options and choose neither.
    sections = {each for each in found if each.below and _OPTION_SECTION.match(each.line)}
    if len(sections) > 1:
        found = [each for each in found if each not in sections]
    return _last(found, part)


def read_fields(text: str, fields: Fields) -> dict[str, Decoded | None]:
    """Each field's answer, at the last `### name:` that is followed by one."""
    names = list(fields.parts)
    spelt = "|".join(f"({_name_pattern(name)})" for name in names)
    pattern = re.compile(
        rf"(?<![#＃])[#＃]{{3,}}+[ \t*`\"'<\[]*+_{{0,2}}(?:{spelt})[ \t*_`\"'>\]]*+[:：=]", re.IGNORECASE
    )
    matches = list(pattern.finditer(text))
    found: dict[str, list[_Marked]] = {name: [] for name in names}
    for match, marked in zip(matches, _marked(text, matches), strict=True):
        group = match.lastindex or 1
        # Names may differ in letter case alone.
        name = match[group] if match[group] in found else names[group - 1]
        found[name].append(marked)
    return {name: _last(found[name], part) for name, part in fields.parts.items()}


def read_value(text: str, part: Amount | Choice) -> Decoded | None:
    """The answer that a line holds, where it cannot be a heading."""
    return _read(_Marked(text, ""), part)


def _name_pattern(name: str) -> str:
    """A pattern for a field's name, with its words joined by a space, a hyphen or an underscore, escaped or not."""
    words = re.split(r"[_ -]", name)
    return r"(?:\\?_|[ -])".join(map(re.escape, words))


def _marked(text: str, markers: list[re.Match[str]]) -> Iterator[_Marked]:
    """What follows each marker, up to the next."""
    is_open = False
    for following, marker in enumerate(markers, 1):
        end = markers[following].start() if following < len(markers) else len(text)
        after = text[marker.end() : end]
        line = _first_line(after)
        closes = is_open and not line.strip() and _MARKER.fullmatch(marker[0])  # "### 40 ###"
        below = after[len(line) :].strip().strip("`").strip()
        yield _Marked(line, "" if closes else below)
        is_open = line == after


def _first_line(text: str) -> str:
    return text.partition("\n")[0].partition("\r")[0]


def _last(found: list[_Marked], part: Single) -> Decoded | None:
    readings = (_text(each) if isinstance(part, Text) else _read(each, part) for each in reversed(found))
    return next(filter(None, readings), None)


def _text(marked: _Marked) -> Decoded | None:
    """The free text on the marker's line, or on the next if that is empty."""
    line = marked.line.removeprefix("** ").strip()
    if not line.strip("*") and not marked.below.startswith("###"):
        line = _first_line(marked.below).strip()
    return Decoded("valid", line) if line and line != "<answer>" else None


def _read(marked: _Marked, part: Amount | Choice) -> Decoded | None:
    """The answer at one marker. None if the marker opens a heading or holds no answer."""
    if isinstance(part, Choice) and (exact := exact_label(marked.line, part)):
        return exact
    line = plain(marked.line)
    if line.endswith("###"):
        line = line.rstrip("# ")
    if numbered := _NUMBERED.match(line):
        title = line[numbered.end() :]
        is_sentence = _REMARK.match(title) or _HEDGE.search(title)
        if marked.below:
            if is_sentence or int(numbered[1]) > _MAX_SECTIONS:
                return UNPARSEABLE
            return _below(marked.below, part, announced=True) if _LEAD_IN.fullmatch(title) else None
        if not is_sentence and title[0].isupper():
            return None if _TOPIC.search(title) else UNPARSEABLE
    lead_in = _LEAD_IN.match(line)
    stated = line[lead_in.end() :] if lead_in else line
    if found := _leading(line, part):
        _, rest = found
        if _is_title(rest, bool(marked.below)) or (marked.below and _LETTERED.match(line)):
            return None if marked.below else UNPARSEABLE
    elif not stated:
        return _below(marked.below, part, announced=bool(line))
    else:
        # In "I offer 40" the verb leads in; in "I pick" it may be the label.
        found = _leading(stated, part) or _after_pronoun(line, part) or _after_second_lead_in(stated, part)
    if found:
        decoded, rest = found
        readable = not _HEDGE.search(rest) and (isinstance(part, Choice) or _is_unit_or_remark(rest))
        return decoded if readable else UNPARSEABLE
    is_heading = _SECTION.match(line) or (marked.below and stated == line and not _BLURRED.match(line))
    return UNPARSEABLE if not is_heading and _mentions(stated, part) else None


def _leading(line: str, part: Amount | Choice) -> tuple[Decoded, str] | None:
    return leading_amount(line, part) if isinstance(part, Amount) else leading_label(line, part)


def _after_pronoun(line: str, part: Amount | Choice) -> tuple[Decoded, str] | None:
    pronoun = re.match(r"i(?:'ll|'d| will| would)? (?:choose to )?", line, re.IGNORECASE)
    return _leading(line[pronoun.end() :], part) if pronoun else None


def _after_second_lead_in(stated: str, part: Amount | Choice) -> tuple[Decoded, str] | None:
    """The answer after one more lead-in, as in "Decision: I will give 40"."""
    lead_in = _LEAD_IN.match(stated)
    return _leading(stated[lead_in.end() :], part) if lead_in else None


def _mentions(line: str, part: Amount | Choice) -> bool:
    return mentions_number(line) if isinstance(part, Amount) else mentions_label(line, part)


def _below(below: str, part: Amount | Choice, announced: bool) -> Decoded | None:
    """The value on the line under a lone marker, or under a heading such as "Final answer"."""
    lines = (each for each in below.splitlines() if plain(each).strip("$"))
    line = next(lines, "")
    if _NUMBERED.match(plain(line)):
        return None
    is_followed = next(lines, None) is not None
    if is_followed and not announced and not _leading(plain(line), part):
        return None
    return read_value(line, part) if line else None


def _is_title(rest: str, has_body: bool) -> bool:
    """Whether what follows a value makes its line a heading: "3 Key Points", "Defect: the risks"."""
    words = _WORD.findall(rest)
    if not words:
        return False
    said = rest.lstrip(" )$")
    if _TOPIC.search(rest) and said[:1].isalpha() and not _REMARK.match(said):
        return True
    in_title_case = words[0].istitle() and words[-1].istitle() and not _UNIT.fullmatch(said.rstrip("."))
    return has_body and (said.startswith(":") or (in_title_case and said[0].isalpha()))


def _is_unit_or_remark(rest: str) -> bool:
    """Whether what follows a number leaves it the answer. A lone word in lower case is taken as a unit."""
    said = rest.lstrip(" )$€£")
    if not said[:1].isalpha() or _UNIT.match(said) or _REMARK.match(said):
        return True
    word = said.rstrip(" .!)$")
    return rest.startswith(" ") and word.isalpha() and not word.istitle()
