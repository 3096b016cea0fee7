"""Finding findings without pytest: the packaged ones, and a project's own under studies/."""

import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from pytest_humanbench.errors import HumanbenchError, UsageError
from pytest_humanbench.options import STUDIES
from pytest_humanbench.verdicts.anchors import Anchors
from pytest_humanbench.verdicts.findings import Finding, findings_in, packaged_findings
from pytest_humanbench.verdicts.studies import read_study


def load_findings(paths: Sequence[Path], root: Path) -> Mapping[str, Finding]:
    """By id: the findings in `paths`, or without any, the battery and those of the project at `root`."""
    found = {} if paths else dict(packaged_findings())
    for path in paths or filter(Path.is_dir, [root / STUDIES]):
        for file in _files(Path(path)):
            module = read_study(file, Anchors(root)) if file.suffix == ".toml" else _import(file)
            found.update({finding.id: finding for finding in findings_in(module)})
    return found


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from sorted(path.rglob("test_*.py"))
        yield from sorted(file for file in path.resolve().rglob("[!.~]*.toml") if file.parent.name == STUDIES)
    elif path.is_file() and path.suffix in (".py", ".toml"):
        yield path
    else:
        raise UsageError(f"{path} is not a study: give a .toml or .py file, or a folder of them.")


def _import(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"humanbench_study_{path.stem}", path)
    assert spec and spec.loader
    # Dataclasses look their module up, and a study may import a game that lies beside it.
    module = sys.modules[spec.name] = module_from_spec(spec)
    if (folder := str(path.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    try:
        spec.loader.exec_module(module)
    except HumanbenchError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        place = f"{path}:{lines[-1]}" if lines else path
        raise UsageError(f"{place}: {type(error).__name__}: {error}") from None
    return module
