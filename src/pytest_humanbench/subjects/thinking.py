"""Part a model's thinking from what it says, whatever marks the thinking.

A tag is known by the words in its name and not by its spelling, so that a new model's tags are known too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TAG = re.compile(
    r"(?:<<?|◁|\[)(?P<name>[\w:/|｜▁ -]{2,40}?)(?P<attributes>(?: [\w-]{1,20}=\"[^\"<>]{0,40}\"){0,6})(?:>>?|▷|\])"
)
_NAME_WORD = re.compile(r"[^\W_]++")
_TOPICS = {
    **dict.fromkeys(["think", "thinking", "thought", "thoughts"], "think"),
    **{word: word for word in ["reasoning", "reflection", "scratchpad", "monologue", "analysis", "deliberation"]},
    **{"cot": "reasoning", "scratch": "scratchpad", "inner": "monologue"},
}
_OPENING = {"begin", "start", "prefix"}
_CLOSING = {"end", "stop", "suffix"}

_FINAL_CHANNEL = r"<\|channel\|>\s?final(?:[^<]{0,20}<\|constrain\|>[^<]{0,20})?\s?(?:<\|message\|>)?"
# Wrappers whose ends are no pair of tags: what opens the thinking, and what closes it.
_CHANNELS = [
    (r"<\|channel\|>\s?(?:analysis|commentary)", _FINAL_CHANNEL),  # harmony
    # Harmony, once a server has dropped its special tokens.
    (r"\A\s*+analysis(?=[a-z]|\s*+[^\sa-z:])|assistant(?:analysis|commentary)", "assistantfinal"),
    (r"<\|channel>", r"<channel\|>"),  # Gemma
    (r"<unused94>", r"<unused95>"),  # MedGemma
    (r"\A\s*+Here is my thought process:", r"Here is my response:"),  # Granite
    (r"\A\s*+Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"\A\s*+Thinking\.\.\.(?=(?s:.*)\.\.\.done thinking)", r"\.\.\.done thinking\."),  # Ollama's command
]
_CHANNEL_ENDS = [re.compile(end) for channel in _CHANNELS for end in channel]
_FENCED = re.compile(r"```(?:think(?:ing)?|thoughts?|reasoning)\b(?:.*?(?P<closed>```)|.*)", re.IGNORECASE | re.DOTALL)
# One of these is in any wrapper. Most replies hold none, and are not searched.
_SIGNS = ("<", "[", "◁", "```", "analysis", "assistant", "Here ", "done thinking")


class PartedReply(NamedTuple):
    thinking: str
    said: str
    ends_in_thinking: bool


class _Edge(NamedTuple):
    """A place where thinking starts or ends."""

    start: int
    end: int
    wrapper: str
    closes: bool


def part_thinking(text: str) -> PartedReply:
    """The thinking in `text`, and all that stands outside it.

    An end with no start closes everything before it, since a chat template may have opened the thinking.
    """
    if not any(sign in text for sign in _SIGNS):
        return PartedReply("", text, False)
    thinking: list[str] = []
    said: list[str] = []
    open_wrappers: dict[str, None] = {}  # outermost first
    position = 0
    for edge in sorted([*_tag_edges(text), *_channel_edges(text), *_fence_edges(text)]):
        (thinking if open_wrappers else said).append(text[position : edge.start])
        position = max(position, edge.end)
        if not edge.closes:
            open_wrappers.setdefault(edge.wrapper)
        elif edge.wrapper in open_wrappers:
            while open_wrappers.popitem()[0] != edge.wrapper:
                continue
        elif not open_wrappers or edge.wrapper == "think":
            thinking += said
            said.clear()
            open_wrappers.clear()
    (thinking if open_wrappers else said).append(text[position:])
    return PartedReply("\n".join(filter(None, thinking)), "\n".join(filter(None, said)), bool(open_wrappers))


def _tag_edges(text: str) -> Iterator[_Edge]:
    """The tags that name thinking, such as `<seed:think>`, `[/THINK]` and `<|END_THINKING|>`."""
    holders: set[str] = set()  # the names of open tags like <details type="reasoning">
    closed = {name.lower() for name in re.findall(r"\[/(\w{1,20})\]", text)}
    for tag in _TAG.finditer(text):
        name = tag["name"].strip().lower()
        words = _NAME_WORD.findall(name)
        closes = name.lstrip("|｜").startswith("/") or not _CLOSING.isdisjoint(words)
        topic = _topic(words)
        if not topic and _topic(_NAME_WORD.findall(tag["attributes"])):
            holders.add(name)
            yield _Edge(*tag.span(), name, closes=False)
        elif closes and name[1:] in holders:
            holders.remove(name[1:])
            yield _Edge(*tag.span(), name[1:], closes=True)
        elif name == "|content|":  # Solar ends its <|think|> with no closing tag
            yield _Edge(*tag.span(), "think", closes=True)
        elif topic and not name.endswith("/") and not _is_bracketed_prose(tag, words, closed):
            yield _Edge(*tag.span(), topic, closes)


def _topic(words: list[str]) -> str | None:
    """The kind of thinking that the words of a tag name, if any."""
    if "no" in words:
        return None
    return next((_TOPICS[word] for word in words if word in _TOPICS), None)


def _is_bracketed_prose(tag: re.Match[str], words: list[str], closed: set[str]) -> bool:
    """Whether brackets hold a remark or a title, such as "<I think so>" or "[Reasoning]", and no tag."""
    first = words[0]
    if first in _OPENING or first in _CLOSING or tag["name"].startswith("/"):
        return False
    if " " in tag["name"].strip():
        return True
    is_title = first not in closed and first not in ("think", "thinking")
    return tag[0].startswith("[") and is_title


def _channel_edges(text: str) -> Iterator[_Edge]:
    for position, pattern in enumerate(_CHANNEL_ENDS):
        channel, closes = divmod(position, 2)
        for found in pattern.finditer(text):
            yield _Edge(*found.span(), f"channel {channel}", bool(closes))


def _fence_edges(text: str) -> Iterator[_Edge]:
    for found in _FENCED.finditer(text):
        yield _Edge(found.start(), found.start() + len("```"), "fence", closes=False)
        if found["closed"]:
            yield _Edge(*found.span("closed"), "fence", closes=True)
