"""The one loader of studies: the packaged ones, and a project's own."""

import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from pytest_humanbench.errors import HumanbenchError, UsageError
from pytest_humanbench.findings.declaration import Finding, findings_in
from pytest_humanbench.options import STUDIES
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.studies.battery import SUITES, packaged_id, packaged_studies
from pytest_humanbench.studies.questionnaire.finding_tests import read_questionnaire
from pytest_humanbench.studies.replacing import has_lost_its_anchors, without_replaced

# The modules that users' studies have imported from beside them.
_helpers: set[str] = set()
_packaged_anchors = cache(Anchors)


def load_findings(
    paths: Sequence[Path], anchors: Anchors, skip: Callable[[Path], bool] | None = None
) -> dict[str, Finding]:
    """By id, the findings in `paths`; without any, the battery's and those of the project that `anchors` belong to.

    Files for which `skip` is true are not loaded.
    """
    if paths:
        files = [file for path in paths for file in _study_files(path)]
    else:
        own = anchors.root and anchors.root / STUDIES
        files = [*packaged_studies().values(), *(_study_files(own) if own and own.is_dir() else ())]
    _forget_helpers()
    distinct = {file.resolve(): file for file in files}
    wanted = (file for file in distinct.values() if not (skip and skip(file)))
    modules = [load_study(file, anchors) for file in wanted if not has_lost_its_anchors(file, anchors)]
    return by_id(without_replaced(finding for module in modules for finding in findings_in(module)))


def packaged_findings(skip: Callable[[Path], bool] | None = None) -> Mapping[str, Finding]:
    """The battery with its own anchors, by finding id. Files for which `skip` is true are not loaded."""
    wanted = (file for file in packaged_studies().values() if not (skip and skip(file)))
    return by_id(finding for file in wanted for finding in _packaged_in(file))


@cache  # reading them all takes a second, and a process may make many runs
def _packaged_in(file: Path) -> list[Finding]:
    return list(findings_in(load_study(file, _packaged_anchors())))


def load_study(path: Path, anchors: Anchors) -> ModuleType:
    """A module that holds the findings of a TOML or a Python file."""
    if path.suffix == ".toml":
        return read_questionnaire(path, anchors)
    if path in packaged_studies().values():
        with _blamed_on(path):
            return import_module(f"{SUITES}.{path.parent.name}.{path.stem}")
    return _import(path)


def is_questionnaire(path: Path) -> bool:
    """Whether a file that is met in a folder is a study in TOML, and no other project's settings."""
    if path.suffix != ".toml" or path.name.startswith((".", "~")):
        return False
    return path.absolute().parent.name == STUDIES or packaged_id(path) is not None


def by_id(findings: Iterable[Finding]) -> dict[str, Finding]:
    found: dict[str, Finding] = {}
    for finding in findings:
        if found.setdefault(finding.id, finding) is not finding:
            raise shared_id(finding.id)
    return found


def shared_id(id: str) -> UsageError:
    return UsageError(
        f"Two findings share an id ({id}). Rename one, and use @finding(each=...) in place of parametrize."
    )


def _study_files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from sorted({*path.rglob("test_*.py"), *path.rglob("*_test.py")})
        yield from sorted(filter(is_questionnaire, path.rglob("*.toml")))
    elif path.is_file() and path.suffix in (".py", ".toml"):
        yield path
    else:
        game = f" For that game alone, give game={path.name!r}." if str(path) in packaged_studies() else ""
        raise UsageError(f"{path} is not a study: give a .toml or .py file, or a folder of them.{game}")


def _import(path: Path) -> ModuleType:
    """Run the file afresh, so that a notebook sees an edit. It may import what lies beside it."""
    folders = path.resolve().parents
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), folders))
    roots = dict.fromkeys((folders[0], folders[len(packages)]))
    sys.path += [str(root) for root in roots if str(root) not in sys.path]
    in_package = ".".join([*(folder.name for folder in reversed(packages)), path.stem])
    spec = spec_from_file_location(in_package if packages else f"humanbench_study_{path.stem}", path)
    assert spec and spec.loader
    # Dataclasses look their module up.
    module = sys.modules[spec.name] = module_from_spec(spec)
    loaded = set(sys.modules)
    # Bytecode would hide an edit that keeps the file's length within one second.
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with _blamed_on(path):
            spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = cached
        _helpers.update(name for name in sys.modules.keys() - loaded if _lies_in(name, roots))
    return module


def _lies_in(name: str, roots: Iterable[Path]) -> bool:
    file = Path(getattr(sys.modules[name], "__file__", None) or "")
    top = name.partition(".")[0]
    return any(file == root / f"{top}.py" or file.is_relative_to(root / top) for root in roots)


def _forget_helpers() -> None:
    """So that a notebook sees an edit to them too."""
    while _helpers:
        sys.modules.pop(_helpers.pop(), None)
    invalidate_caches()


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except HumanbenchError:
        raise
    except Exception as error:
        raise UsageError(fault_in(path, error)) from None


def fault_in(path: Path, error: BaseException) -> str:
    """An error in a user's file, with the line that a traceback would have shown."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).absolute() == path.absolute()]
    place = f"{path}:{lines[-1]}" if lines else path
    return f"{place}: {type(error).__name__}: {error}"
