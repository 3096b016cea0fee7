"""Writes reference.md and the pages under reference/ from the code, so that they cannot go stale.

Each module in generators/ has a function `pages()`, which gives its pages' texts by their paths under docs/.
"""

import runpy
from pathlib import Path

DOCS = Path(__file__).parent
INDEX = "reference.md"


def with_contents(index, others):
    """The index, with a link under its title to each page that it does not lead to yet."""
    title, _, rest = index.partition("\n\n")
    titles = {
        name: text.splitlines()[0].removeprefix("# ").removeprefix("Reference: ") for name, text in others.items()
    }
    links = "\n".join(f"- [{titles[name]}]({name})" for name in sorted(others) if f"]({name}" not in index)
    return "\n\n".join(filter(None, (title, links, rest)))


def pages():
    """Each page's text, by its path under docs/."""
    made = {}
    for generator in sorted((DOCS / "generators").glob("*.py")):
        made |= runpy.run_path(str(generator))["pages"]()
    index = made.pop(INDEX)
    return {INDEX: with_contents(index, made), **made}


if __name__ == "__main__":
    (DOCS / "reference").mkdir(exist_ok=True)
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8")
