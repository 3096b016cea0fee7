"""A stored run as files for a paper."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.files import file_name
from pytest_humanbench.reports.paper.data import CODEBOOK_COLUMNS, csv_text, tidy_data
from pytest_humanbench.reports.paper.folder import check_folder, write_export
from pytest_humanbench.reports.paper.latex import MACROS, latex_text
from pytest_humanbench.reports.paper.methods import METHOD_SOURCES, methods, methods_latex, methods_markdown
from pytest_humanbench.reports.paper.printed import records_of
from pytest_humanbench.reports.paper.printing import figure_files
from pytest_humanbench.reports.paper.table import PaperTable
from pytest_humanbench.reports.paper.tables import ONLY_DRAWN, StudyTables
from pytest_humanbench.reports.paper.verdicts import estimates_plot
from pytest_humanbench.results.played import played_study, study_ids
from pytest_humanbench.results.ranking import short_name
from pytest_humanbench.results.runs import Run
from pytest_humanbench.studies.recorded.recording import Told

_PREAMBLE = r"""\documentclass{article}
\ifdefined\Umathcode\else\usepackage[T1]{fontenc}\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}\fi
\usepackage[margin=1in]{geometry}
\usepackage{array,booktabs,float,graphicx,longtable}
\setlength{\parindent}{0pt}\setlength{\parskip}{4pt}\setlength{\emergencystretch}{4em}
"""
_FIGURE = r"""\begin{figure}[H]\centering
\includegraphics[width=\linewidth,height=0.82\textheight,keepaspectratio]{%s}
\caption{%s}
\end{figure}"""


@dataclass
class _Paper:
    """The files, by their paths, and the body of main.tex, which inputs them."""

    files: dict[str, bytes] = field(default_factory=dict)
    body: list[str] = field(default_factory=list)

    def add(self, path: str, text: str) -> None:
        self.files[path] = text.encode(errors="replace")

    def add_table(self, name: str, table: PaperTable, is_printed: bool = True) -> None:
        stem = self.free_name("tables", name)
        self.add(
            f"tables/{stem}.csv", csv_text(list(table.frame), (list(row.values()) for row in records_of(table.frame)))
        )
        if is_printed:
            self.add(f"tables/{stem}.tex", table.latex())
            self.body.append(f"\\input{{tables/{stem}}}")
        if table.plot and table.frame[table.plot.value].notna().any():
            self.files |= {f"figures/{stem}.{suffix}": content for suffix, content in figure_files(table).items()}
            caption = f"{table.title}. {'See the note to its table.' if is_printed else table.note}"
            self.body.append(_FIGURE % (f"figures/{stem}.pdf", latex_text(caption)))

    def free_name(self, folder: str, name: str) -> str:
        """One that TeX can read, and that differs from the others where a file system ignores case."""
        stem = re.sub(r"[^\w-]", "-", file_name(name))
        while f"{folder}/{stem}.csv".lower() in map(str.lower, self.files):
            stem += "-2"
        return stem


def export(
    run: Run,
    out: Path,
    studies: Sequence[str] = (),
    domains: Sequence[str] = (),
    people: Told | None = None,
    also: Sequence[Any] = (),
) -> list[Path]:
    """Write the files, and return their paths. `also` are further tables, such as combined estimates."""
    check_folder(out)
    ids = chosen_studies(run, studies, domains)
    if people and len(ids) > 1:
        raise UsageError(f"People's rows answer one study, and {len(ids)} are chosen. Name theirs.")
    further = list(map(_as_table, also))
    paper, codebook, sources = _Paper(), [], []
    cited: list[str] = [source for each in also for source in getattr(each, "sources", ())]
    for id in ids:
        tables = StudyTables(played_study(run, id), people)
        paper.body.append(f"\\clearpage\\section*{{Study {latex_text(id)}}}")
        for name, table in tables.items():
            paper.add_table(f"{id}-{name}", replace(table, title=f"{table.title}, in {id}"), name not in ONLY_DRAWN)
            cited += METHOD_SOURCES.get(name, ())
        data, meanings = tidy_data(tables.sources.played)
        paper.add(path := f"data/{paper.free_name('data', id)}.csv", data)
        codebook += [(path, *meaning) for meaning in meanings]
        sources.append(replace(tables.sources, played=played_study(run, id)))  # without its units, which are many
    paper.body += ["\\clearpage\\section*{Further analyses}"] * bool(further)
    for number, table in enumerate(further, 1):
        paper.add_table(f"further-{number}", table)
    passages = methods(run.results, sources, [f"{each.title}. {each.note}" for each in further], cited)
    paper.add("codebook.csv", csv_text(CODEBOOK_COLUMNS, codebook))
    paper.add("methods.md", methods_markdown(passages))
    paper.add("methods.tex", MACROS + methods_latex(passages))
    paper.add("main.tex", _main(run, paper.body))
    write_export(out, paper.files)
    return [out / name for name in sorted(paper.files)]


def chosen_studies(run: Run, studies: Sequence[str], domains: Sequence[str]) -> list[str]:
    in_domain = {(each.domain, each.game) for each in run.results.judged if each.domain}
    for domain in set(domains) - (known := {domain for domain, _ in in_domain}):
        raise unknown_name("domain in this run:", domain, known)
    named = [played_study(run, id).id for id in studies]
    ids = list(dict.fromkeys([*named, *sorted(id for domain, id in in_domain if domain in domains)])) or study_ids(run)
    if not ids:
        raise UsageError(f"The run in {run.folder} judged no finding, so there is nothing to export. Finish it first.")
    return ids


def _as_table(analysis: Any) -> PaperTable:
    if isinstance(analysis, PaperTable):
        return analysis
    if not all(hasattr(analysis, name) for name in ("title", "frame", "note")):
        raise UsageError(f"`also` takes tables, and what combine and plan return; not a {type(analysis).__name__}.")
    note = " ".join([analysis.note, *(f"Note: {each}." for each in getattr(analysis, "notes", ()))])
    return PaperTable(analysis.title, analysis.frame, note, plot=estimates_plot(list(analysis.frame)))


def _main(run: Run, body: Sequence[str]) -> str:
    title = f"\\begin{{center}}\\Large {latex_text(short_name(run.results.model))} beside people\\end{{center}}"
    return (
        _PREAMBLE + MACROS + "\n".join([r"\begin{document}", title, r"\input{methods}", *body, r"\end{document}", ""])
    )
