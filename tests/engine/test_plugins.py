"""Plug-ins that are files beside a suite, or Python objects."""

import importlib.util
import random
import sys
from functools import partial

import pytest

from stepscope import plugins


def find(folder, name):
    with plugins.within(plugins.Scope(folder)):
        return plugins.find("apis", name)


def loaded(folder, name):
    return plugins.load("apis", find(folder, name))


def test_two_folders_keep_their_modules_and_siblings_of_the_same_name_apart(project):
    for folder in "ab":
        project.write(f"{folder}/mine.py", "def says():\n    import words\n    return words.WORD\n")
        project.write(f"{folder}/words.py", f"WORD = {folder!r}")
    a, b = (loaded(project.folder / folder, "mine:says") for folder in "ab")
    assert (a(), b(), a()) == ("a", "b", "a")
    assert not {"mine", "words"} & set(sys.modules) and not importlib.util.find_spec("words")
    assert not list(project.folder.rglob("__pycache__"))


@pytest.mark.parametrize("name", ["random", "pytest"])
def test_a_file_that_is_called_like_a_library_can_import_that_library(project, name):
    project.write(f"{name}.py", f"import {name}\nLIBRARY = {name}\n")
    assert loaded(project.folder, f"{name}:LIBRARY") is {"random": random, "pytest": pytest}[name]


def test_its_files_are_the_module_and_all_that_it_imports_from_the_folder(project):
    source = """
        import json, plain, pack.deep
        from loose import part
        from . import relative
        def late():
            from unread import name
        PARTS = plain.X, pack.deep.X, part.X, relative.X
    """
    project.write("mine.py", source)
    used = ["plain", "pack/__init__", "pack/inner", "loose/part", "relative", "unread"]
    for number, name in enumerate([*used, "json", "other", "pack/unused"]):
        project.write(f"{name}.py", f"X = {number}")
    project.write("pack/deep.py", "from .inner import X")
    name = find(project.folder, "mine:PARTS")
    assert plugins.load("apis", name) == (0, 2, 3, 4)
    first, *rest = (str(file.relative_to(project.folder).with_suffix("")) for file in plugins.files_of(name))
    assert (first, set(rest)) == ("mine", {*used, "pack/deep"})


def test_a_module_is_run_once_until_it_or_a_sibling_is_edited(project):
    project.write("mine.py", "from words import WORD\nSTATE = [WORD]")
    project.write("words.py", "WORD = 1")
    first = loaded(project.folder, "mine:STATE")
    assert loaded(project.folder, "mine.py:STATE") is first
    project.write("words.py", "WORD = 2")
    assert (first, loaded(project.folder, "mine:STATE")) == ([1], [2])


def test_a_module_that_is_not_beside_the_suite_may_be_an_installed_one(project):
    assert loaded(project.folder, "random:Random") is random.Random


@pytest.mark.parametrize(
    ("source", "name", "line"),
    [
        ("\ndef f(:", "mine:f", "mine.py, line 2: SyntaxError: invalid syntax"),
        ("import nowhere", "mine:f", "mine.py, line 1: ModuleNotFoundError: No module named 'nowhere'"),
        ("import broken", "mine:f", "broken.py, line 1: ValueError: two lines"),
        ("import sys\nsys.exit(3)", "mine:f", "mine.py, line 2: SystemExit: 3"),
        ("class Model: ...", "mine:model", "mine:model: unknown name 'model'; did you mean 'Model'?"),
        ("", "mien:f", "there is no file FOLDER/mien.py, and no installed module mien"),
        ("", "mine.py", "'mine.py' must be written as \"my_module:Name\", for my_module.py beside the suite"),
    ],
)
def test_what_cannot_be_loaded_gets_one_line(project, source, name, line):
    project.write("mine.py", source)
    project.write("broken.py", r"raise ValueError('two\nlines')")
    with pytest.raises(plugins.BadPlugin) as refused:
        find(project.folder, name)
    assert str(refused.value) == line.replace("FOLDER", str(project.folder))


def test_a_file_may_have_a_byte_order_mark_and_windows_line_ends(project):
    (project.folder / "my-model.py").write_bytes("WORD = 'é'\r\n".encode("utf-8-sig"))
    assert loaded(project.folder, "my-model:WORD") == "é"


def test_a_name_that_was_only_read_is_never_imported(project, monkeypatch):
    project.write("mine.py", "raise AssertionError")
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)
    with pytest.raises(plugins.BadPlugin, match="unknown api 'mine:f'"):
        plugins.load("apis", "mine:f")


def test_objects_are_found_by_their_names_in_their_own_scope_alone():
    first, second = random.Random(), random.Random()
    with plugins.within(plugins.Scope(None)) as scope:
        names = [str(plugins.find("apis", it)) for it in (first, second, first)]
        assert [plugins.load("apis", plugins.find("apis", name)) for name in names] == [first, second, first]
    with plugins.within(plugins.Scope(None, "of another process")):
        with pytest.raises(plugins.BadPlugin, match=r"<Random \w+> was given to stepscope.run as a Python"):
            plugins.find("apis", names[0])
        plugins.supply("of another process", [first, second])
        assert plugins.load("apis", plugins.find("apis", names[1])) is second
    assert scope.objects and not scope.files


def test_a_partial_is_named_and_hashed_by_its_function():
    def first(given, most):
        return len(given) < most

    names = []
    for target in (first, partial(first, most=3)):
        with plugins.within(plugins.Scope(None)):
            names.append(plugins.find("graders", target))
    assert names[0] == names[1] and names[0].startswith("<first ")
