"""Ways for the fake server to answer any game, from the request alone."""

import random
import re

from support.fake_server import prompt_of
from support.players import drawn_from


def human_dictator(body):
    return f"### {drawn_from('mei2024.dictator_gift', random.Random(body['seed'])):g}"


def any_allowed(body):
    """A marker reply drawn with the request's seed, for amounts, choices and fields."""
    rng, lines = random.Random(body["seed"]), []
    for field, allowed in re.findall(r"Your answer (?:for (\S+) )?must be (.*)", prompt_of(body)):
        if bounds := re.search(r"from (-?\d+)\S* to (-?\d+)", allowed):
            value = rng.randint(*map(int, bounds.groups()))
        else:
            value = rng.choice(allowed.removeprefix("one of: ").rstrip(".").split(", "))
        lines.append(f"### {field}: {value}" if field else f"### {value}")
    return "\n".join(lines) or "I would rather keep it all."
