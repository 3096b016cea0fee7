"""Cut a reply where the model runs past its own turn and invents the next."""

import re

from pytest_humanbench.subjects.thinking import PartedReply, part_thinking

_TURN_TOKEN = re.compile(
    r"<[|｜]?(?:im_end|eot_id|eot|end[_▁]?of[_▁]?(?:turn|text|sentence)(?:_token)?|return|user)[|｜]>"
    r"|<end_of_turn>|<turn\|>|\[INST\]"
    r"|<\|?(?:im_start|start|start_header_id|start_of_turn|start_of_role|turn)\|?> ?(?:user|system)\b",
    re.IGNORECASE,
)
_OTHER_SPEAKER = re.compile(
    r"\n[ \t#*>\[<]*+(?:user|human|experimenter|interviewer|researcher|(?<=# )instruction)[*\]> \t]*+"
    # "User: $5" is a line of a split, and no turn.
    r"(?:\r?$|:(?![^\w\n]*+\d[^\n]{0,15}$))",
    re.IGNORECASE | re.MULTILINE,
)


def own_turn(text: str) -> PartedReply:
    """The model's own turn, as its thinking and what it says."""
    token = _TURN_TOKEN.search(text) if "<" in text or "[" in text else None
    parted = part_thinking(text[: token.start()] if token else text)
    # Thinking often has lines such as "User: wants a number", so these count only outside it.
    speaker = _OTHER_SPEAKER.search(f"\n{parted.said}")
    return parted._replace(said=parted.said[: speaker.start()]) if speaker else parted
