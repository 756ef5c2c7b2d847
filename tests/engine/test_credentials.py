"""What counts as a password or a credential where nobody has declared one."""

import pytest

from stepscope import credentials


@pytest.mark.parametrize(
    ("goal", "password"),
    [
        ("Log in as ada with the password hunter2.", "hunter2"),
        ("Log in as ada with password swordfish and open the orders", "swordfish"),
        ("The password is swordfish", "swordfish"),
        ("Sign in (user: ada, password: s3cret!)", "s3cret!"),
        ("Username ada, Password=tr0ub4dor&3", "tr0ub4dor&3"),
        ('Enter the username "ada" and the password "two words" and press login.', "two words"),
        ("Use “Größe-77” as the password", "Größe-77"),
        ("Type hunter2 into the password field", "hunter2"),
        ("Log in as ada / hunter2", "hunter2"),
        ("Log in with ada@shop.test:hunter2", "hunter2"),
        ("The password for ada is hunter2", "hunter2"),
        ("Change the password from old-pw-1 to new-pw-2", "new-pw-2"),
        ("The passphrase is correct horse battery staple.", "correct horse battery staple"),
        ("Her PIN is 4711", "4711"),
        ("Melde dich mit dem Passwort geheim123 an", "geheim123"),
        ("Open https://ada:p%40ss-word@shop.test/", "p@ss-word"),
        ("Log in.\nuser: ada\npass: hunter2\n", "hunter2"),
    ],
)
def test_a_goal_gives_a_password(goal, password):
    assert password in credentials.in_goal(goal)


@pytest.mark.parametrize(
    "goal",
    [
        "Open the password reset page.",
        "Click the forgotten password link and stop",
        "Check that the password is required",
        "Pin Dune to the top of the list",
        "Buy the book The Secret Garden",
        "Log in with the password {{password}}",
    ],
)
def test_a_goal_gives_none(goal):
    assert credentials.in_goal(goal) == set()


def test_a_password_is_found_anywhere_in_a_long_goal():
    assert all(credentials.in_goal(" " * n + "password hunter2") == {"hunter2"} for n in range(4080, 4100))


def test_a_request_about_code_may_speak_of_passwords():
    assert credentials.in_goal("Make password checking case-sensitive", about_code=True) == set()
    assert credentials.in_goal("The database password is hunter2", about_code=True) == {"hunter2"}


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://ada:basic-1234@shop.test/", {"basic-1234"}),
        ("https://a-token-as-the-user@git.test/repo", {"a-token-as-the-user"}),
        ("https://shop.test/?q=dune&access_token=query-1234", {"query-1234"}),
        ("https://shop.test/#id_token=fragment-1234", {"fragment-1234"}),
        ("https://s3.test/o?X-Amz-Signature=0a1b2c3d4e5f", {"0a1b2c3d4e5f"}),
        ("https://api.test/v1?key=base-1234&api-version=2026-01-01", {"base-1234"}),
        ("https://shop.test/?key=price&code=DE&page=2", set()),
    ],
)
def test_a_url_gives_its_credentials(url, found):
    assert credentials.in_urls(url) == found


def test_a_label_marks_a_field_that_shows_its_password():
    labels = ["Password", "New password *", "PIN:", "Password hint", "Spin", "Search"]
    assert [credentials.is_password_label(label) for label in labels] == [True] * 3 + [False] * 3


def test_a_suite_gives_the_credentials_in_its_settings():
    params = {"api_key": "params-1234", "extra": {"authToken": "inner-1234"}, "stop": "the-end-1234"}
    agent = {"command": "agent --token option-1234 --model big-1234", "env": {"DB_PASSWORD": "env-1234"}}
    found = credentials.in_suite({"models": {"chat": {"params": params}, "agent": agent}})
    assert found == {"params-1234", "inner-1234", "option-1234", "env-1234"}
