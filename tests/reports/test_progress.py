"""Progress in a terminal, a pipe and a notebook."""

import contextlib
import io
import os
import pty
import re
import subprocess
import sys
import termios
import threading
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

from pytest_humanbench.reports.terminal import progress as module
from pytest_humanbench.reports.terminal.progress import Progress, duration

# A lab with one cell half played, and a way to wait for its status that needs no clock.
LAB = """
import threading
from types import SimpleNamespace as Fields

from pytest_humanbench.reports.terminal import progress as module
from pytest_humanbench.reports.terminal.progress import Progress

module.LIVE_SECONDS = module.PLAIN_SECONDS = 0.005


class Lab:
    budget = Fields(calls=1200)

    def __init__(self):
        self.looks = threading.Semaphore(0)

    @property
    def runs(self):
        self.looks.release()
        planned = Fields(decisions=(10, 10), extent=None, cell=Fields(first_look=None))
        cell = Fields(played_units=0, decisions_left=5, planned=planned)
        return {"m": Fields(stopped=None, model=Fields(name="[b]m\\x1b:smile:"), cells={"c": cell})}

    def wait_until_shown(self):
        while self.looks.acquire(blocking=False):
            pass
        for _ in range(2):
            assert self.looks.acquire(timeout=60)


lab = Lab()
"""
STATUS = "50%, estimating the time left; 0/1 cells, 1,200 calls; [b]m :smile:"
SCRIPT = f"""{LAB}
progress = Progress()
progress.watch(lab)
lab.wait_until_shown()
notifier = threading.Thread(target=progress.notify, args=["[red]one[/] :smile:\\n::error::"])
notifier.start()
notifier.join()
lab.wait_until_shown()
progress.close()
progress.close()
progress.notify("too late")
print("threads:", [each.name for each in threading.enumerate() if "humanbench" in each.name])
"""
SAID = ["humanbench: [red]one[/] :smile: ::error::", "threads: []"]
CONFTEST = f"""{LAB}
import pytest


class Plugin:
    def __init__(self, progress):
        self.progress = progress

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        self.progress.watch(lab)
        yield
        self.progress.close()
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self):
        with self.progress.hidden():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self):
        with self.progress.hidden():
            return (yield)

    @pytest.fixture
    def waited(self, request):
        lab.wait_until_shown()
        for message in request.param:
            self.progress.notify(message)
        lab.wait_until_shown()


def pytest_sessionstart(session):
    writer = session.config.get_terminal_writer()
    session.config.pluginmanager.register(Plugin(Progress(COLUMN)))
"""
TESTS = """
import pytest

@pytest.mark.parametrize("waited", [[], [], ["one", "two"], []], indirect=True)
def test_waits(waited):
    pass
"""


def environment(**more):
    kept = {name: value for name, value in os.environ.items() if name not in ("CI", "COLUMNS", "PYTEST_ADDOPTS")}
    return {**kept, "TERM": "xterm", "NO_COLOR": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **more}


def in_terminal(*arguments, folder=None, width=80, **variables):
    """All that Python writes to a terminal of this width."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, width))
    command = [sys.executable, *arguments]
    written = b""
    with subprocess.Popen(command, cwd=folder, env=environment(**variables), stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 2**16):
                written += chunk
    os.close(ours)
    assert process.returncode == 0, written
    return written.decode()


def screen(written, width=80):
    """The lines that a terminal is left with. An escape code that it does not know stays as text."""
    lines, row, column = [""], 0, 0
    for number, code, character in re.findall(r"\x1b\[(\d*)([ACDGK])|(.)", written, re.DOTALL):
        if code == "A":
            row -= int(number)
        elif code == "C":
            column += int(number)
        elif code == "D":
            column = max(0, column - int(number))
        elif code == "G":
            column = int(number) - 1
        elif code == "K":
            lines[row] = lines[row][:column]
        elif character == "\r":
            column = 0
        elif character == "\n":
            row += 1
            lines.append("")
        else:
            assert column < width, "a line wraps"
            lines[row] = lines[row][:column].ljust(column) + character + lines[row][column + 1 :]
            column += 1
    return "\n".join(lines).rstrip().split("\n")


def test_a_terminal_is_left_with_the_messages_alone():
    written = in_terminal("-c", SCRIPT)
    assert STATUS in written
    assert screen(written) == SAID


def test_the_live_line_is_cut_to_a_narrow_terminal():
    written = in_terminal("-c", SCRIPT, width=45)
    assert STATUS[:44] in written
    assert screen(written, width=45) == SAID


@pytest.mark.parametrize("variables", [{"CI": "true"}, {"TERM": "dumb"}])
def test_ci_and_dumb_terminals_get_plain_lines(variables):
    assert set(in_terminal("-c", SCRIPT, **variables).splitlines()) == {f"humanbench: {STATUS}", *SAID}


def test_a_pipe_gets_plain_lines_even_with_colour_forced():
    written = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment(FORCE_COLOR="1"), text=True)
    assert set(written.splitlines()) == {f"humanbench: {STATUS}", *SAID}


def under_pytest(folder: Path, column: str):
    (folder / "conftest.py").write_text(CONFTEST.replace("COLUMN", column))
    (folder / "test_a.py").write_text(TESTS)
    written = in_terminal("-m", "pytest", "--no-header", folder=folder)
    assert STATUS in written
    return screen(written)[3:-2]


def test_pytest_goes_on_where_it_stopped(tmp_path):
    assert under_pytest(tmp_path, "lambda: writer.width_of_current_line") == [
        "test_a.py ..",
        "humanbench: one",
        "humanbench: two",
        "            ..".ljust(73) + "[100%]",
    ]


def test_a_line_of_unknown_width_is_ended_and_never_overwritten(tmp_path):
    lines = under_pytest(tmp_path, "None")
    assert "".join(lines).replace(" ", "") == "test_a.py..humanbench:onehumanbench:two..[100%]"


def test_a_notebook_cell_has_one_output_that_is_updated():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SCRIPT)])
    updates = []

    class Client(NotebookClient):
        def process_message(self, message, cell, cell_index):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"])
            return super().process_message(message, cell, cell_index)

    Client(notebook, timeout=120).execute()
    status, *printed = notebook.cells[0].outputs
    assert {"text/plain": STATUS} in updates
    assert status.data == {"text/plain": ""}
    assert {output.name for output in printed} == {"stdout"}
    assert "".join(output.text for output in printed).splitlines() == SAID


def test_redirected_output_gets_the_messages(tmp_path):
    with (tmp_path / "log").open("w+") as file:
        for stream in (io.StringIO(), file):
            with contextlib.redirect_stdout(stream), contextlib.closing(Progress()) as progress:
                with progress.hidden():
                    print("..", end="")
                progress.notify("hello")
            stream.seek(0)
            assert stream.read() == "..\nhumanbench: hello\n"


def test_output_that_is_missing_or_closed_stops_nothing(monkeypatch):
    closed = io.StringIO()
    closed.close()
    monkeypatch.setattr(module, "PLAIN_SECONDS", 3600)
    threads = set(threading.enumerate())
    for stream in (None, closed):
        with contextlib.redirect_stdout(stream), contextlib.closing(Progress()) as progress:
            progress.watch(SimpleNamespace())
            progress.notify("hello")
    assert set(threading.enumerate()) <= threads


def test_a_reader_that_has_gone_stops_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    script = SCRIPT[: SCRIPT.index('print("threads')]
    finished = subprocess.run([sys.executable, "-c", script], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (0, b"")


@pytest.mark.parametrize(("seconds", "text"), [(89, "89 s"), (150, "2 min"), (7200, "2 h"), (3e5, "3 days")])
def test_durations_are_rounded(seconds, text):
    assert duration(seconds) == text
