"""A pytest plugin for whole_runs.py: each process appends its CPU seconds by phase to phases.jsonl."""

import json
import time
from collections import Counter

import pytest

_seconds = Counter()


def _ended(phase):
    _seconds[phase] += time.process_time() - _seconds.total()


def pytest_collection_finish():
    _ended("collect")


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    _ended("plan")
    if controller := session.config.pluginmanager.get_plugin("humanbench-controller"):
        conclude = controller._runner.conclude

        def timed(*arguments):
            _ended("play and judge")
            return conclude(*arguments)

        controller._runner.conclude = timed
    return (yield)


def pytest_unconfigure(config):
    is_worker = hasattr(config, "workerinput")
    _ended("play and judge" if is_worker else "store, gate and report")
    with open("phases.jsonl", "a") as file:
        print(json.dumps({"process": "workers" if is_worker else "controller", **_seconds}), file=file)
