import pytest
from pydantic import ValidationError

from stepscope.errors import StopAttempt
from stepscope.suite.models import ServerConfig
from support.model_server import error

ROUTES = ["systemone", "openai-decisions", "cloudflare", "openai", "openai-responses", "anthropic"]


@pytest.mark.parametrize("api", ROUTES)
async def test_every_route_sends_them_and_no_error_repeats_a_credential(bench, api):
    complaint = error(401, "x" * 280 + " neither dummy-header-1234 nor dummy-params-1234 is valid")
    headers = {"X-Team": "evals", "User-Agent": "mine", "Authorization": "Bearer dummy-header-1234"}
    path = "/accounts/a" if api == "cloudflare" else "?key=dummy-query-1234"
    b = bench(api, complaint, path=path, headers=headers, params={"api_key": "dummy-params-1234"})
    with pytest.raises(StopAttempt) as ended:
        await b.decide()
    assert {name.lower(): value for name, value in headers.items()}.items() <= b.requests[0].headers.items()
    assert "dummy" not in f"{ended.value} {b.calls[0].error}"


@pytest.mark.parametrize(
    "headers", [{"x team": "a"}, {"x-team": "a\r\nx-other: b"}, {"x-team": "é"}, {"Content-Length": "1"}]
)
def test_what_cannot_be_sent_is_refused(headers):
    with pytest.raises(ValidationError):
        ServerConfig(api="openai", headers=headers)
