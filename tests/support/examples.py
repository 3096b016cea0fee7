"""The examples on a page of the manual: each shell command, and each other block of code."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

_PROGRAM = re.compile(r"(\w+=\S* )*(humanbench|pytest|python|pip|make) ")


@dataclass(frozen=True)
class Example:
    language: str
    text: str

    @property
    def title(self):
        return self.text.strip().partition("\n")[0][:100]


def examples_in(markdown):
    found = []
    for block in MarkdownIt().parse(markdown):
        if block.type not in ("fence", "code_block"):
            continue
        language = block.info.strip() or ("sh" if _PROGRAM.match(block.content) else "text")
        if language in ("sh", "bash", "console"):
            found += [Example("sh", command) for command in _commands(block.content, language == "console")]
        else:
            found.append(Example(language, block.content))
    return found


def _commands(script, has_prompts):
    lines = [line.strip() for line in re.sub(r"\s*\\\n\s*", " ", script).splitlines()]
    if has_prompts and any(line.startswith("$ ") for line in lines):
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]  # the rest is output
    return [line for line in lines if line and not line.startswith("#")]
