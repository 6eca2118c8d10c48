"""A set of files is replaced whole or not at all."""

import os
from pathlib import Path

import pytest

from lmaik_core.formats.files import staging


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_set(folder):
    with staging(folder) as stage:
        for name in "abcd":
            (stage / name).write_text("new")


@pytest.fixture
def earlier(tmp_path):
    for name in "acd":
        (tmp_path / name).write_text("old")
    return contents(tmp_path)


def test_every_file_is_replaced_and_nothing_else_is_left(tmp_path, earlier):
    write_set(tmp_path)
    assert contents(tmp_path) == dict.fromkeys("abcd", "new")


@pytest.mark.parametrize("locked", "acd")
def test_a_file_that_another_program_holds_keeps_the_whole_set(tmp_path, earlier, monkeypatch, locked):
    def replace_as_on_windows(source, target):
        if tmp_path / locked in (source, target):
            raise PermissionError(13, "The file is in use")
        os.replace(source, target)
        return target

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    with pytest.raises(PermissionError):
        write_set(tmp_path)
    assert contents(tmp_path) == earlier


def test_a_read_only_file_keeps_the_whole_set(tmp_path, earlier, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "c")  # root may write to any real file
    with pytest.raises(PermissionError, match="read-only"):
        write_set(tmp_path)
    assert contents(tmp_path) == earlier
