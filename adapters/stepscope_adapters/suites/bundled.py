"""This module loads the built-in suites that ship as files, each in the folder of its name."""

from dataclasses import replace
from pathlib import Path

from stepscope.suite.source import Source, read_file


def _read(name: str) -> Source:
    return replace(read_file(Path(__file__).parent / name / "suite.toml"), label=name)


def demo() -> Source:
    return _read("demo")


def lessons() -> Source:
    return _read("lessons")


def practice() -> Source:
    return _read("practice")


def tickets() -> Source:
    return _read("tickets")


def tinydb() -> Source:
    return _read("tinydb")
