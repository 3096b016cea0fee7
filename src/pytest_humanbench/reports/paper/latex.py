"""LaTeX that any engine compiles, whatever the names in it."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

from anyascii import anyascii

from pytest_humanbench.reports.paper.printed import PrintedTable, with_intervals_below
from pytest_humanbench.reports.text import one_line

# The letters themselves where the font has the first of them, as it can under XeLaTeX or LuaLaTeX; else Latin ones.
MACROS = (
    r"\providecommand{\hbletters}[3]{\ifdefined\Umathcode\iffontchar\font#1 #2\else #3\fi\else #3\fi}"
    "\n"
    r"\providecommand{\hbbreak}{\penalty50\relax}"
    "\n"
)
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ they would be its options
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "…": r"\dots{}",
    "−": r"\ensuremath{-}",
    "×": r"\ensuremath{\times}",
    "±": r"\ensuremath{\pm}",
    "²": r"\textsuperscript{2}",
    "η²": r"\ensuremath{\eta^2}",
    "ε": r"\ensuremath{\varepsilon}",
}
# The accents that every font encoding can set on a letter.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_SIGNS |= {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}"}
_STACKED = r"\\"
_LONGEST_WORD = 20
_MOST_UNBROKEN_ROWS = 16
# Widths are in digits of the table's type: of a line of 6.5 inches, of the gap between two columns, and of text.
_LINE, _GAP, _NARROWEST_TEXT = 109, 2, 16


def latex_text(text: str) -> str:
    """The text as it reads, with places to break long names."""
    words = unicodedata.normalize("NFC", one_line(text)).split(" ")
    return " ".join(r"\hbbreak{}".join(map(_escaped, _pieces(word))) for word in words)


def _pieces(word: str) -> list[str]:
    parts = re.split(r"(?<=[_/+@\\])(?=.)|(?<=\w-)(?=\w)|(?<=\.)(?=[a-z]{3})", word)
    return [piece for part in parts for piece in (textwrap.wrap(part, 12) if len(part) > _LONGEST_WORD else [part])]


def _escaped(word: str) -> str:
    if word in _SIGNS:
        return _SIGNS[word]
    # A Greek letter within a word is no symbol.
    runs = groupby(word, lambda letter: letter != "ε" and _latin(letter) is not None)
    escaped = (
        "".join(_latin(each) or "" for each in run) if is_latin else _foreign("".join(run)) for is_latin, run in runs
    )
    return re.sub(r"([-,'])(?=\1)", r"\1\\kern0pt{}", "".join(escaped))  # no ligatures


def _latin(letter: str) -> str | None:
    if letter.isascii() or letter in _SIGNS:
        return _SIGNS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return None


def _foreign(letters: str) -> str:
    spelled = "".join(_SIGNS.get(each, each) for each in anyascii(letters))
    kept = letters.encode(errors="ignore").decode()
    return f"\\hbletters{{{ord(letters[0])}}}{{{kept}}}{{{spelled or '?'}}}"


def latex_table(title: str, table: PrintedTable) -> str:
    """One that is too wide has its intervals below their estimates, or is set in parts, each with the first column."""
    lines = [r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\LTcapwidth}{\linewidth}"]
    lines.append(r"\setlength{\LTleft}{0pt}\setlength{\LTright}{0pt}")
    if len(list(_parts(_widths(table), table.is_text))) > 1:
        table = with_intervals_below(table)
    widths = _widths(table)
    note = f"\\emph{{Note.}} {latex_text(table.note)}" if table.note else ""
    parts = list(_parts(widths, table.is_text)) if table.rows and widths else []
    for columns in parts:
        caption = title if columns is parts[0] else f"{title} (further columns)"
        lines += _longtable(caption, table, columns, widths, note if columns is parts[-1] else "")
    if not parts:
        lines.append(f"\\noindent\\textbf{{{latex_text(title)}.}} {note}\\par")
    return MACROS + "\n".join([*lines, r"\endgroup", ""])


def _widths(table: PrintedTable) -> list[int]:
    """A header's words are stacked."""
    columns = ((*name.split(), *(row.cells[place] for row in table.rows)) for place, name in enumerate(table.header))
    return [ceil(max((sum(map(_letter_width, text)) for text in texts), default=1)) for texts in columns]


def _letter_width(letter: str) -> float:
    if letter in " .,:;[]()'fijlt":
        return 0.6
    return 1.55 if letter in "−×+=<>_mw" or letter.isupper() else 1.05 * len(anyascii(letter))


def _parts(widths: Sequence[int], is_text: Sequence[bool]) -> Iterator[list[int]]:
    least = [
        _GAP + (min(width, _NARROWEST_TEXT) if text else width) for width, text in zip(widths, is_text, strict=True)
    ]
    columns = [0]
    for column in range(1, len(widths)):
        if columns[1:] and sum(least[each] for each in (*columns, column)) > _LINE + _GAP:
            yield columns
            columns = [0]
        columns.append(column)
    yield columns


def _longtable(
    title: str, table: PrintedTable, columns: Sequence[int], widths: Sequence[int], note: str
) -> Iterator[str]:
    wrapped = [each for each in columns if table.is_text[each] and widths[each] > _NARROWEST_TEXT]
    room = _LINE - sum(_GAP + widths[each] * (each not in wrapped) for each in columns)
    spare = sum(widths[each] - _NARROWEST_TEXT for each in wrapped)
    stretch = min(1.1, (room - _NARROWEST_TEXT * len(wrapped)) / (spare or 1))

    def kind(column: int) -> str:
        if column not in wrapped:
            return "l" if table.is_text[column] else "r"
        share = (_NARROWEST_TEXT + stretch * (widths[column] - _NARROWEST_TEXT)) / _LINE
        return f">{{\\raggedright\\arraybackslash}}p{{{share:.3f}\\linewidth}}"

    def stacked(column: int) -> str:
        if column in wrapped:
            return latex_text(table.header[column])
        lines = textwrap.wrap(table.header[column], max(1, widths[column]), break_long_words=False)
        side = "l" if table.is_text[column] else "r"
        return f"\\shortstack[{side}]{{{_STACKED.join(map(latex_text, lines))}\\strut}}"

    # A lone column needs another to fill the line.
    kinds, ending = "".join(map(kind, columns)) + "l" * (len(columns) == 1), " &" * (len(columns) == 1)
    head = f"\\toprule\n{' & '.join(map(stacked, columns))}{ending} \\\\\n\\midrule"
    yield f"\\begin{{longtable}}{{@{{\\extracolsep{{\\fill}}}}{kinds}@{{}}}}"
    yield f"\\caption{{{latex_text(title)}}}\\\\"
    yield from (head, r"\endfirsthead", head, r"\endhead")
    for place, row in enumerate(table.rows):
        if row.heading:
            yield "\\addlinespace " * bool(place) + _across(f"\\itshape {latex_text(row.heading)}") + "*"
        # A short table stays whole, people's row with the model's, and the last with the note.
        is_continued = all(not each.heading and not each.cells[0] for each in table.rows[place + 1 : place + 2])
        stays = is_continued or len(table.rows) <= _MOST_UNBROKEN_ROWS
        yield " & ".join(latex_text(row.cells[each]) for each in columns) + " \\\\" + "*" * stays
    yield r"\noalign{\nobreak\vskip\aboverulesep\hrule height\heavyrulewidth\nobreak\vskip\belowrulesep}"
    yield from [_across(note)] * bool(note)
    yield r"\end{longtable}"


def _across(text: str) -> str:
    """A row as wide as the line. It is given no width, so that it stretches no column."""
    return r"\multicolumn{1}{@{}l}{\makebox[0pt][l]{\parbox[t]{\linewidth}{\raggedright " + text + r"\strut}}} \\"
