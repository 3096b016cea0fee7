"""Reading a published site, and gating stored runs for it."""

import re
from html.parser import HTMLParser

from pytest_humanbench.files import write_json
from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.gate.report import GATE
from support.players import anchors

HOSTILE = '=1+1 <script>alert("x")</script> a|b ![i](x) {{ x }} ../#?%'


class Html(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(read(path))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def read(path):
    return path.read_text(encoding="utf-8")


def text_in(out, pages="*"):
    """What the pages of this pattern say."""
    return "\n".join(Html(path).text for path in sorted(out.glob(f"pages/{pages}.html")))


def tables(text):
    """Each table of some Markdown, as rows of plain entries."""
    blocks = (block.splitlines() for block in text.split("\n\n") if block.startswith("| "))
    return [[[each.strip().replace("\\", "") for each in re.split(r"(?<!\\)\|", line)[1:-1]] for line in (head, *body)]
            for head, _, *body in blocks]  # fmt: skip


def rows(out, fold=None):
    """The rows of leaderboard.md's first screen, or of one of its folds, by their first entry.

    A row is its entries by their headings. One that stands in several tables has those of all.
    """
    text = read(out / "leaderboard.md")
    part = text.partition(f"<details><summary>{fold}</summary>")[2] if fold else text.partition("## Details")[0]
    depth = 1
    for tag in re.finditer("</?details>", part) if fold else ():
        if not (depth := depth + (-1 if "/" in tag[0] else 1)):
            part = part[: tag.start()]
            break
    found = {}
    for head, *body in tables(part):
        for name, *entries in body:
            found[name] = dict(zip(head[1:], entries, strict=True)) | found.get(name, {})
    return found


def gate(run, baseline, **options):
    report = Gate(make_baseline(baseline), "base.json", anchors(), **options).compare(run)
    write_json(run.folder / GATE, report)
    return report


def generous(turn):
    return 100
