"""Which files of a folder a workspace gets."""

import subprocess

import pytest

from stepscope.kinds.coding.task import CodingTask
from stepscope.suite import files, ignored_files

KEY = "-----BEGIN PRIVATE KEY-----"


def write(folder, **named):
    for name, text in named.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def kept(folder, *include):
    return {str(path.relative_to(folder)) for path in files.task_files(folder, (), include)} - {".gitignore"}


@pytest.fixture
def repo(tmp_path):
    names = [
        "a.py",
        "notes.txt",
        "forced.log",
        "run.log",
        "data/big.bin",
        "data/.env",
        "new/b.py",
        "new/c.log",
    ]
    write(tmp_path / "repo", **dict.fromkeys(names, ""), **{".gitignore": "*.log\ndata/\n"})
    return tmp_path / "repo"


def test_untracked_files_that_git_ignores_are_left_out(repo):
    git(repo, "init")
    git(repo, "add", "-f", "a.py", "forced.log")
    write(repo, **{".git/info/exclude": "notes.txt"})
    assert kept(repo) == {"a.py", "forced.log", "new/b.py"}
    task = CodingTask.model_construct(repo=str(repo))
    assert files.left_out(task) == ["data/", "new/c.log", "notes.txt", "run.log"]


@pytest.mark.parametrize("outer", [None, "", "repo/", "*"])
def test_a_folder_without_git_of_its_own_follows_its_gitignore(repo, outer):
    if outer is not None:
        git(repo.parent, "init")
        write(repo.parent, **{".gitignore": outer})
    assert kept(repo) == {"a.py", "notes.txt", "new/b.py"}


def test_the_rules_of_an_outer_and_of_a_nested_repo_count(repo):
    git(repo.parent, "init")
    git(repo / "new", "init")
    write(repo.parent, **{".gitignore": "*.txt", "repo/new/.gitignore": "b.py"})
    assert kept(repo) == {"a.py", "new/.gitignore", "new/c.log"}


@pytest.mark.parametrize(
    ("include", "more"),
    [
        ("data", {"data/big.bin"}),
        ("data/*", {"data/big.bin"}),
        ("./data/big.bin", {"data/big.bin"}),
        ("data/.env", {"data/.env"}),
        ("**/*.log", {"forced.log", "run.log", "new/c.log"}),
        (".", {"forced.log", "run.log", "new/c.log", "data/big.bin"}),
    ],
)
def test_include_brings_in_a_credential_file_only_by_its_name(repo, include, more):
    assert kept(repo, include) - kept(repo) == more


def test_credential_files_are_left_out_although_tracked(tmp_path):
    secret = [".env.local", "api/prod.env", ".envrc", ".npmrc", ".streamlit/secrets.toml", ".aws/credentials"]
    harmless = [".env.example", "example.env", "secrets.py", "environment.py", "ca.pem", "id_rsa.pub"]
    write(tmp_path, **dict.fromkeys(secret + harmless, ""), **{"tls/server.key": KEY})
    git(tmp_path, "init")
    git(tmp_path, "add", "-f", ".")
    assert kept(tmp_path) == set(harmless)


def test_a_copy_with_a_listing_needs_no_history(repo):
    git(repo, "init")
    git(repo, "add", "-f", "forced.log")
    before = kept(repo)
    (repo / ignored_files.LISTING).write_bytes(ignored_files.listing(repo))
    (repo / ".git").rename(repo.parent / "gone")
    assert kept(repo) == before >= {"forced.log"}
