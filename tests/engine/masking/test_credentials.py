"""What counts as a password or a credential where nobody has declared one."""

import pytest

from stepscope.masking import credentials

RANDOM, UUID = "k3Jd9Xq2LmZ8vB1nR7tY5wPa", "3f2b8c1e-7a4d-4e9b-b1c6-5d8e2f7a9c30"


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
        ("Enter the password, swordfish, and press Log in.", "swordfish"),
        ("Log in as ada with her password, swordfish.", "swordfish"),
        ("Type the admin password — swordfish — and go on", "swordfish"),
        ("Type the password—swordfish—and go on", "swordfish"),
        ("Use the password for ada, swordfish, to log in", "swordfish"),
        ("Give the password, namely swordfish, when asked", "swordfish"),
        ("Enter the password, which is swordfish, and go on", "swordfish"),
        ("Enter the password (swordfish) and go on", "swordfish"),
        ("The site asks for a password. It is swordfish.", "swordfish"),
        ("You will need the password; it's swordfish", "swordfish"),
        ("If asked for a password, use swordfish", "swordfish"),
        ("Need the password? Use swordfish.", "swordfish"),
        ("Enter swordfish, the password, and go on", "swordfish"),
        ("Enter swordfish (the password) and go on", "swordfish"),
        ("Log in as ada, whose password is swordfish", "swordfish"),
        ("Enter ada and swordfish as username and password", "swordfish"),
        ("Password → swordfish", "swordfish"),
        ("Password - swordfish", "swordfish"),
        ("Log in as ada, password swordfish", "swordfish"),
        ("Enter the password, correct horse battery staple, and go on", "correct horse battery staple"),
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
        "Enter the password, submit, and wait",
        "Enter the password, click Log in, and wait",
        "Enter the password, open the orders, and wait",
        "Fill in the name, the password, email, and phone",
        "Change the password. It is required.",
        "Find the article on the password, history, and law",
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
        (f"https://hooks.slack.com/services/T0001/B0002/{RANDOM}", {RANDOM}),
        (f"https://discord.com/api/webhooks/123456789012345678/{RANDOM}-x_1", {f"{RANDOM}-x_1"}),
        (f"https://api.telegram.org/bot123456:{RANDOM}/getMe", {f"123456:{RANDOM}"}),
        (f"Open https://shop.test/reset/MQ/{RANDOM}.", {RANDOM}),
        (f"https://shop.test/reset-password/{UUID}/?next=1", {UUID}),
        (f"https://maker.test/trigger/door/with/key/{RANDOM}", {RANDOM}),
        (f"https://shop.test/orders/{UUID}", set()),
        (f"https://git.test/ada/auth/commit/{'0a1b' * 10}", set()),
        ("https://shop.test/password/how-to-choose-one-in-2024", set()),
        ("https://shop.test/auth/OAuth2CallbackHandler.html", set()),
        ("https://shop.test/?key=price&code=DE&page=2", set()),
    ],
)
def test_a_url_gives_its_credentials(url, found):
    assert credentials.in_urls(url) == found


def test_a_token_in_the_path_of_any_url_is_found_in_any_text():
    text = f"curl https://shop.test/orders/{UUID} https://shop.test/api/token/{RANDOM}/use"
    assert [text[start:end] for start, end in credentials.spans_in_urls(text)] == [RANDOM]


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
