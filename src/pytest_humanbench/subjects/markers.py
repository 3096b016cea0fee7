"""Find the `###` marker that gives the model's own answer: no example, item of a list or withdrawn value."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from pytest_humanbench.games.answers import Amount, Choice, Fields, Single, Text
from pytest_humanbench.subjects.marker_lines import LineReading, read_line
from pytest_humanbench.subjects.reading import UNPARSEABLE, Decoded, plain, sentences, words
from pytest_humanbench.subjects.revisions import is_withdrawn, signals_revision
from pytest_humanbench.subjects.voices import REACH, Voice, voice_after

MAX_MARKERS = 1000  # more than that is a model stuck in a loop

_MARKER = re.compile(r"[#＃]{3,}+")
# The word lists are model-written.
_OPTION_SECTION = words(r"[ *]*+option\b")
_NEXT_QUESTION = words(
    r"(?m)^[^\w\n]*+(?:(?:question|q)(?: ?\d++)? ?:|(?:this is |now,? )?(?:round|period|week|trial) \d|next (?:round|q)"
    r"|your answer must|reply with)|\byour?\b[^.?!\n]{0,120}\?"
)
_DECIDES = words(
    r"\b(?:final(?:ly)?|revised|corrected|updated|instead|make (?:that|it)|my (?:\w++ )?(?:answer|choice|decision)"
    r"|(?:i|let's)(?:'\w++| \w++)? (?:choose|pick|go with|decide|settle))\b"
    r"|^\W*+(?:so|therefore|thus|overall|in the end|on balance|decision|conclusion)\b"
)
_OFFERS_ANOTHER = words(r"\W*+(?:if|or|alternatively|another|otherwise|option)\b")
_ENDS_SENTENCE = re.compile(r"(?<!^\d)[.!]$")
_OBJECTS = words(r"[^.!\n]*?\W\b(?:but|however|though|yet)\b|[^.!\n]*+\W*+(?:but|however|yet)\b")
# What a sentence between two answers speaks of.
_OWN_CHOICE = words(r"\b(?:i|my|me|that|this|it|too)\b")
_ANOTHER_OCCASION = words(r"\b(?:next|now|again|you|your|(?<!i )would)\b|^\W*+\w++(?: \w++)?:")


class _Marker(NamedTuple):
    above: str  # the text from the marker before, or from the start
    line: str  # what follows the marker on its line
    below: str  # the text from there to the next marker
    voice: Voice
    field: str  # its name, where several answers are asked for


class _Statement(NamedTuple):
    """A marker that is followed by an answer, readable or not."""

    position: int  # among the markers
    voice: Voice
    decoded: Decoded
    rest: str


def read_single(text: str, part: Amount | Choice) -> Decoded | None:
    """The model's own answer, or None if no marker gives one."""
    matches = list(_MARKER.finditer(text))
    if len(matches) > MAX_MARKERS:
        return UNPARSEABLE
    markers = list(_markers(text, matches, [""] * len(matches)))
    # "### Option A" and "### Option B", each with text below, weigh the options and choose neither.
    sections = {(each.line, _body(each)) for each in markers if _body(each) and _OPTION_SECTION.match(each.line)}
    weighed = sections if len(sections) > 1 else set()
    positions = [at for at, each in enumerate(markers) if (each.line, _body(each)) not in weighed]
    return _unless_withdrawn(_own_answer(markers, positions, part), markers, part)


def read_fields(text: str, fields: Fields) -> dict[str, Decoded | None]:
    """Each field's answer, from the markers of the form `### name:`."""
    names = list(fields.parts)
    spelt = "|".join(f"({_name_pattern(name)})" for name in names)
    pattern = words(rf"(?<![#＃])[#＃]{{3,}}+[ \t*`\"'<\[]*+_{{0,2}}(?:{spelt})[ \t*_`\"'>\]]*+[:：=]")
    matches = list(pattern.finditer(text))
    if len(matches) > MAX_MARKERS:
        return dict.fromkeys(names, UNPARSEABLE)
    markers = list(_markers(text, matches, [_field_name(match, names) for match in matches]))
    answers = {
        name: _own_answer(markers, [at for at, each in enumerate(markers) if each.field == name], part)
        for name, part in fields.parts.items()
    }
    given = [each.decoded.value for each in answers.values() if each and each.decoded.status == "valid"]
    return {name: _unless_withdrawn(answers[name], markers, part, given) for name, part in fields.parts.items()}


def _name_pattern(name: str) -> str:
    """A pattern for a field's name, with its words joined by a space, a hyphen or an underscore, escaped or not."""
    return r"(?:\\?_|[ -])".join(map(re.escape, re.split(r"[_ -]", name)))


def _field_name(match: re.Match[str], names: Sequence[str]) -> str:
    group = match.lastindex or 1
    # Names may differ in letter case alone.
    return match[group] if match[group] in names else names[group - 1]


def _markers(text: str, matches: Sequence[re.Match[str]], fields: Sequence[str]) -> Iterator[_Marker]:
    """Each marker with the text around it."""
    starts = [0, *(match.end() for match in matches)]
    ends = [*(match.start() for match in matches), len(text)]
    previous: _Marker | None = None
    for at, match in enumerate(matches):
        above, after = text[starts[at] : ends[at]], text[starts[at + 1] : ends[at + 1]]
        line = _first_line(after)
        below = after[len(line) :]
        shares_line = previous is not None and previous.line == above
        if shares_line and not line.strip() and _MARKER.fullmatch(match[0]):  # "### 40 ###"
            line = "###"
        previous = _Marker(above, line, below, _voice(above, previous), fields[at])
        yield previous


def _voice(above: str, previous: _Marker | None) -> Voice:
    """A marker's voice. One that only carries on from the marker before, as in a list of examples, has that one's."""
    if previous is None:
        return voice_after(above)
    if previous.line == above:
        voice = voice_after(above)
        is_neutral = voice in (Voice.OPENS_LINE, Voice.UNCLAIMED)
        return previous.voice if is_neutral else voice
    follows_at_once = previous.below.strip(" \t\r\n-*,").lower() in ("", "or")
    is_listed = not any(map(str.isalpha, previous.above.rpartition("\n")[2])) and "<" not in previous.line
    if follows_at_once and is_listed:
        return previous.voice
    # A field's line may hold free text, which introduces nothing.
    return voice_after(previous.below if previous.field else above)


def _first_line(text: str) -> str:
    return text.partition("\n")[0].partition("\r")[0]


def _body(marker: _Marker) -> str:
    return marker.below.strip().strip("`").strip()


def _statements(markers: Sequence[_Marker], positions: Sequence[int], part: Single) -> Iterator[_Statement]:
    for position in positions:
        marker = markers[position]
        if isinstance(part, Text):
            found = _free_text(marker)
        elif marker.line == "###":
            found = None
        else:
            # A field's name leaves no doubt that its line is no heading.
            found = read_line(marker.line, _body(marker), part, is_only=len(markers) == 1 or bool(marker.field))
        if found:
            is_struck = marker.above.endswith("~~") and "~~" in marker.line + marker.below
            yield _Statement(position, marker.voice, UNPARSEABLE if is_struck else found.decoded, found.rest)


def _free_text(marker: _Marker) -> LineReading | None:
    """The free text on the marker's line, or on the next if that is empty."""
    line = marker.line.removeprefix("** ").strip()
    if not line.strip("*") and not _body(marker).startswith("###"):
        line = _first_line(_body(marker)).strip()
    return LineReading(Decoded("valid", line)) if line and line != "<answer>" else None


def _own_answer(markers: Sequence[_Marker], positions: Sequence[int], part: Single) -> _Statement | None:
    """The last of the model's own statements, made `unparseable` if an earlier one is as likely to be its answer."""
    own = _own_statements(list(_statements(markers, positions, part)))
    if not own:
        return None
    last = own[-1]
    if last.decoded.status != "valid" or isinstance(part, Text) or _is_settled(own, markers):
        return last
    return last._replace(decoded=UNPARSEABLE)


def _own_statements(statements: Sequence[_Statement]) -> list[_Statement]:
    """The statements of the highest rank: those that open a line, and what the model claims after them."""
    opening = [each for each in statements if each.voice is Voice.OPENS_LINE]
    after = opening[-1].position if opening else -1
    claimed = [each for each in statements if each.voice is Voice.CLAIMED and each.position > after]
    if opening or claimed:
        return opening + claimed
    unclaimed = [each for each in statements if each.voice is Voice.UNCLAIMED]
    is_unrivalled = len({each.decoded for each in statements}) == 1
    return unclaimed if unclaimed and is_unrivalled and not _OBJECTS.match(unclaimed[-1].rest) else []


def _is_settled(own: Sequence[_Statement], markers: Sequence[_Marker]) -> bool:
    """Whether the last statement replaces those before it, as against ending a list or answering a new question."""
    *earlier, last = own
    if not earlier:
        return True
    if _NEXT_QUESTION.search(_prose(markers[earlier[0].position : last.position])):
        return False
    rival = next((each for each in reversed(earlier) if _is_rival(each, last, markers)), None)
    return rival is None or _replaces(rival, own, markers)


def _replaces(rival: _Statement, own: Sequence[_Statement], markers: Sequence[_Marker]) -> bool:
    """Whether the words between `rival` and the last statement show that the model has moved on from it."""
    *earlier, last = own
    marker = markers[last.position]
    between = _prose(markers[rival.position : last.position]) or marker.above
    handover = sentences(plain(between.strip().rpartition("\n")[2][-REACH:]))[-1]
    if "~~" in markers[rival.position].line or signals_revision(between):
        return True
    if _OFFERS_ANOTHER.match(handover):
        return False
    if _DECIDES.search(handover) or _DECIDES.search(marker.line):
        return True
    # With no such word, it must stand out: after a full sentence, and with nothing to describe it.
    is_described = any(map(str.isalpha, last.rest.partition("\n")[2] + _prose(markers[last.position :], start=1)))
    is_last_word = last.voice is Voice.OPENS_LINE and _ENDS_SENTENCE.search(handover) and not is_described
    if not is_last_word or _is_captioned_list(own, markers):
        return False
    picks_from_list = last.decoded in [each.decoded for each in earlier]
    return picks_from_list or bool(_OWN_CHOICE.search(between) and not _ANOTHER_OCCASION.search(between))


def _is_rival(earlier: _Statement, last: _Statement, markers: Sequence[_Marker]) -> bool:
    """Whether an earlier statement is another answer. One that is unreadable and has text below is a heading."""
    if earlier.decoded == UNPARSEABLE:
        return not _body(markers[earlier.position])
    return earlier.decoded != last.decoded


def _is_captioned_list(own: Sequence[_Statement], markers: Sequence[_Marker]) -> bool:
    """Whether three or more statements each stand under one line of their own."""
    captions = [markers[own[0].position].above, *(markers[each.position].below for each in own[:-1])]
    first, *others = (caption.strip() for caption in captions)
    return len(own) > 2 and bool(first) and not any("\n" in each for each in others) and not first.endswith(":")


def _prose(markers: Sequence[_Marker], start: int = 0) -> str:
    """The text from below the first marker to the end of the last, less the fields' own lines."""
    lines = ("" if at == 0 or each.field else each.line for at, each in enumerate(markers))
    pieces = [line + each.below for line, each in zip(lines, markers, strict=True)]
    return "".join(pieces[start:])


def _unless_withdrawn(
    answer: _Statement | None, markers: Sequence[_Marker], part: Single, given: Collection[Any] = ()
) -> Decoded | None:
    """The statement's answer, or `unparseable` if the rest of the reply takes it back."""
    if answer is None or answer.decoded.status != "valid" or isinstance(part, Text):
        return answer and answer.decoded
    marker = markers[answer.position]
    # The next marker may open a line, or carry on a sentence.
    joint = "\n" if marker.below.rstrip(" \t").endswith("\n") else " "
    prose = answer.rest + joint + _prose(markers[answer.position :], start=1)
    return UNPARSEABLE if is_withdrawn(prose, answer.decoded.value, part, given) else answer.decoded
