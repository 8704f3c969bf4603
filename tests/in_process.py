"""Runs the command in the tests' own process, and keeps tests apart there."""

import contextlib
import io
import json
import signal
import sys
from typing import NamedTuple
from unittest import mock

import pytest

from farm.cli import main


class Done(NamedTuple):
    status: int
    output: str
    errors: str

    def json(self, status=0):
        assert self.status == status, self.errors
        return json.loads(self.output)


def gpfarm_command(*arguments):
    """`gpfarm ARGUMENTS` in this process, which saves a second of imports."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    errors, status = io.StringIO(), 0
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with (
        mock.patch.object(sys, "argv", ["gpfarm", *map(str, arguments)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as ending:
            status = ending.code or 0
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    return Done(status, output.buffer.getvalue().decode(), errors.getvalue())


@pytest.fixture
def own_definitions(monkeypatch):
    """What a test registers or loads is forgotten after it."""
    from farm.experiment import plugins
    from gpcore import registry

    monkeypatch.setattr(registry, "_definitions", dict(registry._definitions))
    monkeypatch.setattr(plugins, "_loaded", {})


@pytest.fixture
def no_ray(monkeypatch):
    """By default, work in this process."""
    monkeypatch.setattr("farm.pool.workers.usable_cores", lambda: 0)
