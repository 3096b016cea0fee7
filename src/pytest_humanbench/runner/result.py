"""A stored run, as `run` and `load` give it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from pytest_humanbench.errors import UsageError
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.lab.places import EARLIER
from pytest_humanbench.reports.decisions import DECISIONS, PROBABILITIES, decisions_frame
from pytest_humanbench.reports.terminal.misses import telling_findings
from pytest_humanbench.reports.terminal.summary import closing_line, summary_lines
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.likeness import Likeness, MeanDistance, RecordedScore
from pytest_humanbench.results.played import PlayedStudy, played_study
from pytest_humanbench.results.runs import RESULTS, Run

if TYPE_CHECKING:
    from pandas import DataFrame

    from pytest_humanbench.reports.paper.tables import StudyTables
    from pytest_humanbench.studies.recorded.recording import Told

_FIRST_COLUMNS = ("id", "game", "perturbation", "kind", "verdict")
_SHOWN = ("id", "perturbation", "verdict", "message")


class Result:
    """One model's run. It shows itself as a table of its findings."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.model: str = run.results.model
        self.folder: Path = run.folder.absolute()
        self.status: str = run.results.status  # "complete" or "stopped"
        self.answers: str = run.results.answers
        self.tier: int = run.results.tier
        self.likeness: Likeness | None = run.results.likeness
        self.distance: MeanDistance | None = run.results.distance
        self.recorded_score: RecordedScore | None = run.results.recorded_score
        self.calls: int = run.results.calls
        # Read now, since the model's next run takes this folder.
        self._tables: dict[str, bytes] = {}
        for name in (DECISIONS, PROBABILITIES):
            with suppress(OSError):
                self._tables[name] = (self.folder / name).read_bytes()
        self._mark = _mark_of(self.folder)

    @cached_property
    def findings(self) -> "DataFrame":
        """A row for each finding and perturbation, with the columns of results.json."""
        import pandas

        columns = list(dict.fromkeys([*_FIRST_COLUMNS, *FindingResult.__struct_fields__]))
        rows = msgspec.json.decode(msgspec.json.encode(self._run.results.findings))
        return pandas.DataFrame(rows, columns=columns)

    @cached_property
    def decisions(self) -> "DataFrame":
        """A row for each decision, with the columns of decisions.csv."""
        return self._frame(DECISIONS)

    @cached_property
    def probabilities(self) -> "DataFrame":
        """A row for each decision on each path of an exact cell, with the columns of probabilities.csv."""
        if not any(cell.paths for cell in self._run.results.cells):
            raise UsageError(f"The run of {self.model} has no exact cell. Its answers are in `decisions`.")
        return self._frame(PROBABILITIES)

    def tables(self, study: str | None = None, people: Any = None, **options: Any) -> "StudyTables":
        """A study's tables for a paper, the model beside people. Most have a figure.

        study: its id, if the run has several.
        people: a file or a data frame of their answers, in place of the study's anchors.
        options: those of `humanbench judge` for reading that table, such as `column=["fair=Q1"]`.
        """
        from pytest_humanbench.reports.paper.tables import StudyTables

        with _rows_of(people, options) as told:
            return StudyTables(self._played(study), told)

    def export(
        self,
        out: str | os.PathLike[str] = "paper",
        study: str | Sequence[str] = (),
        domain: str | Sequence[str] = (),
        people: Any = None,
        also: Any = (),
        **options: Any,
    ) -> list[Path]:
        """Do what `humanbench export` does, and return the files' paths.

        study, domain: only these; by default all.
        people, options: as for `tables`.
        also: further analyses, such as what `combine` and `plan` return.
        """
        from pytest_humanbench.reports.paper.export import export

        with _rows_of(people, options) as told:
            return export(self._stored, Path(out).expanduser(), _listed(study), _listed(domain), told, _listed(also))

    @property
    def _stored(self) -> Run:
        """The run where it lies now, which is under `earlier` once the model has run again."""
        for folder in (self.folder, *self.folder.parent.glob(f"{EARLIER}/*")):
            if self._mark and _mark_of(folder) == self._mark:
                return Run(folder, self._run.results)
        raise UsageError(f"The run in {self.folder} has been changed or removed since it was read. Load it again.")

    def _played(self, study: str | None = None) -> PlayedStudy:
        return played_study(self._stored, study)

    def _frame(self, name: str) -> "DataFrame":
        path = self.folder / name
        if name not in self._tables:
            raise UsageError(f"Cannot read {path}. Restore it, or resume the run to write it again.")
        return decisions_frame(self._tables[name], path)

    @property
    def _headline(self) -> str:
        return closing_line(self._run.results) + ("; the run stopped early" if self.status == "stopped" else "")

    def __repr__(self) -> str:
        return f"<Result {self._headline}>"

    def __str__(self) -> str:
        return "\n".join([*summary_lines(self._run), self._headline])

    def _repr_html_(self) -> str:
        results = self._run.results
        head = "".join(_cell("th", name) for name in _SHOWN)
        rows = ("".join(_cell("td", getattr(each, name)) for name in _SHOWN) for each in telling_findings(results))
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        # The classes keep Jupyter from reading dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self._headline)}</b></p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        )


class ResultsByModel(Mapping[str, Result]):
    """The Results of a run of several models. Its frames have a column `model`."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self._results = results

    def __getitem__(self, model: str) -> Result:
        return self._results[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @property
    def findings(self) -> "DataFrame":
        return _joined({model: result.findings for model, result in self.items()})

    @property
    def decisions(self) -> "DataFrame":
        return _joined({model: result.decisions for model, result in self.items()})

    @property
    def probabilities(self) -> "DataFrame":
        exact = {model: result for model, result in self.items() if result.answers == "exact"}
        return _joined({model: result.probabilities for model, result in exact.items()})

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self.values())


def _rows_of(people: Any, options: Mapping[str, Any]) -> "AbstractContextManager[Told | None]":
    from pytest_humanbench.pilot.inputs import table_of

    if people is None and options:
        raise UsageError(f"{next(iter(options))} is no argument, unless it says how to read a table given as `people`.")
    return nullcontext() if people is None else table_of(people, options)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set) else [] if given is None else [given]


def _mark_of(folder: Path) -> bytes | None:
    """What tells the run in a folder from any other."""
    with suppress(OSError):
        return sha256((folder / RESULTS).read_bytes()).digest()
    return None


def _joined(frames: Mapping[str, "DataFrame"]) -> "DataFrame":
    import pandas

    if not frames:
        return pandas.DataFrame(columns=["model"])
    # A game may have a column of that name too.
    renamed = {model: frame.rename(columns={"model": "game_model"}) for model, frame in frames.items()}
    return pandas.concat(renamed, names=["model"]).reset_index(level="model").reset_index(drop=True)


def _cell(tag: str, text: str) -> str:
    return f'<{tag} style="text-align: left">{escape(one_line(text))}</{tag}>'
