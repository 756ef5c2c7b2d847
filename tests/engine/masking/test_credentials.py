"""What counts as a password or a credential where nobody has declared one."""

import pytest

from stepscope.masking import credentials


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
        ("**Password:** hunter2", "hunter2"),
        ("| user | ada |\n| password | hunter2 |", "hunter2"),
        ("In the password field, type swordfish", "swordfish"),
        ("Fill the password field with swordfish", "swordfish"),
        ("When it asks for the password, enter Summer2024!", "Summer2024!"),
        ("Enter ada as the username and swordfish as the password.", "swordfish"),
        ("The username and password are ada and swordfish", "swordfish"),
        ("Use the credentials ada and hunter2", "hunter2"),
        ("Sign in using ada@shop.test and hunter2", "hunter2"),
        ("Sign in (ada / hunter2) and open the orders", "hunter2"),
        ("Log in as ada, pass hunter2", "hunter2"),
        ("The password for the admin account on the staging server is hunter2", "hunter2"),
        ("Set the new password for ada to swordfish", "swordfish"),
        ("Create an account with a password of hunter2", "hunter2"),
        ("The password is now swordfish", "swordfish"),
        ("Password (case-sensitive): swordfish", "swordfish"),
        ("Log in with the password p@ss.word", "p@ss.word"),
        ("adminPassword=hunter2;user=ada", "hunter2"),
        ("Try the passwords hunter2, hunter3 and hunter4", "hunter4"),
        ("The password for 'ada' is 'swordfish'", "swordfish"),
        ("Click on the password box and type swordfish", "swordfish"),
        ("Type hunter2 into the field labelled 'Password'", "hunter2"),
        ("Open the account protected by the password swordfish", "swordfish"),
        ("The password is set to swordfish", "swordfish"),
        ("密码是hunter2，然后登录", "hunter2"),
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
        "Find the article about password security",
        "Open the password-protected folder",
        'Click "Show" in the password field',
        "Create an API key named test-1",
        "Sign in with Google/Apple",
        "Log in and set the theme as dark/light",
        "Log in and filter by date as 01/02/2024",
        "Find books by the author known as AC/DC",
        "Pin Dune to the top of the list",
        "Buy the book The Secret Garden",
        "Log in with the password {{password}}",
    ],
)
def test_a_goal_gives_none(goal):
    assert credentials.in_goal(goal) == set()


def test_a_password_is_found_anywhere_in_a_long_goal():
    assert all(credentials.in_goal(" " * n + "password hunter2") == {"hunter2"} for n in range(4080, 4100))


@pytest.mark.parametrize(
    ("request_", "found"),
    [
        ("Make password checking case-sensitive", set()),
        ("A password is acceptable if it has 8 characters.", set()),
        ("The password is stored in plain text. Hash the password with sha256.", set()),
        ("Add check(password: str) and call connect(password=password)", set()),
        ("Rules for a password: minimum 8 characters", set()),
        ("The API key is read from api_key = os.environ['KEY']", set()),
        ('is_valid_password("Abcdef12") must be true', set()),
        ("The database password is hunter2", {"hunter2"}),
        ("The database password is swordfish.", {"swordfish"}),
        ("Connect with user ada and password swordfish", {"swordfish"}),
        ('Connect with the password "swordfish"', {"swordfish"}),
    ],
)
def test_a_request_about_code_may_speak_of_passwords(request_, found):
    assert credentials.in_goal(request_, about_code=True) == found


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://ada:basic-1234@shop.test/", {"basic-1234"}),
        ("https://a-token-as-the-user@git.test/repo", {"a-token-as-the-user"}),
        ("https://shop.test/?q=dune&access_token=query-1234", {"query-1234"}),
        ("https://shop.test/#id_token=fragment-1234", {"fragment-1234"}),
        ("https://s3.test/o?X-Amz-Signature=0a1b2c3d4e5f", {"0a1b2c3d4e5f"}),
        ("https://api.test/v1?key=base-1234&api-version=2026-01-01", {"base-1234"}),
        ("https://ada@corp.test:basic-1234@shop.test/", {"basic-1234"}),
        ("https://shop.test/?sessiontoken=joined-1234&appid=weather-1234", {"joined-1234", "weather-1234"}),
        ("https://shop.test/?sort_key=created_at&auth=login&product_code=B07XJ8C8F5", set()),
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


def test_a_credential_may_be_named_beside_its_value():
    params = {"extra": [{"name": "X-Api-Key", "value": "listed-1234"}], "prompt_cache_key": "shop"}
    agent = {"command": "curl -u ada:login-1234 -H 'X-Api-Key: header-1234' -H 'Content-Type: text/plain'"}
    found = credentials.in_suite({"models": {"chat": {"params": params}, "agent": agent}})
    assert found == {"listed-1234", "login-1234", "header-1234"}
