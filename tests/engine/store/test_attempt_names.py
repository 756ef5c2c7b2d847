import pytest
from click.testing import CliRunner

from stepscope import Store
from stepscope.errors import BadInput
from stepscope.store.attempt_names import to_compare
from stepscope.store.reader import StoreReader
from stepscope_tui.cli.commands.replay import command
from support.stored import attempt, store_run


@pytest.fixture
def named(tmp_path):
    """A store of two runs, and the id of each attempt by a short key."""
    old = {"old": attempt("post", "acme/haiku"), "only": attempt("a/b#1:c", "m")}
    new = {
        f"{model[-1]}{repeat}": attempt("post", model, repeat=repeat)
        for repeat in (1, 2, 3)
        for model in ("acme/haiku", "jev")
    }
    new |= {"hooked": attempt("post", "jev", setup="hook"), "lost": attempt("mail", "jev", "truncated")}
    new["again"] = attempt("mail", "jev")
    store_run(tmp_path / "s.db", list(old.values()), "monday")
    store_run(tmp_path / "s.db", list(new.values()))
    with StoreReader(tmp_path / "s.db") as store:
        yield store, {key: events[0].attempt_id for key, events in (old | new).items()}


def test_a_name_finds_its_attempt_in_the_latest_run_that_has_it(named):
    store, ids = named
    for name, key in {
        "post/acme/haiku#2": "u2",
        "post/haiku#3": "u3",
        "post/jev#1": "v1",
        "post/jev+hook": "hooked",
        "mail": "again",
        "monday:post": "old",
        "a/b#1:c": "only",
        "monday:a/b#1:c/m#1": "only",
        ids["lost"][:9]: "lost",
    }.items():
        assert store.attempt_id(name) == ids[key], name
    assert len(Store(store.path).steps("post/haiku#2")) == 1


def test_the_command_line_takes_names(named):
    store, ids = named
    done = CliRunner().invoke(command, ["post/jev", "--plain", "--db", str(store.path)])
    assert [key for key, each in ids.items() if each in done.output] == ["v1", "v2", "v3"]


def test_an_unclear_or_unknown_name_is_answered_with_names_that_work(named):
    store, _ = named
    with pytest.raises(BadInput, match=r"names 3 attempts: post/jev#1, post/jev#2, post/jev#3$"):
        store.attempt_id("post/jev")
    with pytest.raises(BadInput, match=r"near: post/jev#"):
        store.attempt_id("post/jev#4")
    with pytest.raises(BadInput, match="near: mail"):
        store.attempt_id("maill")
    with pytest.raises(BadInput, match=r"latest: (post|mail)"):
        store.attempt_id("zzzz")
    for name in ("monday:mail", "", "/" * 100_000, "%", ":"):
        with pytest.raises(BadInput):
            store.attempt_id(name)


def test_repeats_are_compared_if_they_fit_and_else_one_of_each_contestant(named):
    store, ids = named
    assert store.attempt_ids("post/jev", 5) == [ids[key] for key in ("v1", "v2", "v3")]
    assert store.attempt_ids("post", 5) == [ids[key] for key in ("u1", "v1", "hooked")]
    everyone = store.attempts_named("post")
    third = next(each for each in everyone if each.id == ids["v3"])
    compared = [each.id for each in to_compare(everyone, 5, third)]
    assert compared == [ids[key] for key in ("u3", "v3", "hooked")]
