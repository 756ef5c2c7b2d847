import pytest

from stepscope.models.cost import Usage
from stepscope.suite.models import ServerConfig
from stepscope_adapters.models.pricing import Pricing, charged

USAGE = Usage(input=1000, output=100)
ANTHROPIC, PROXY = "https://api.anthropic.com", "http://127.0.0.1:1"
CLOUDFLARE = "https://api.cloudflare.com/client/v4/accounts/a/ai"
UNKNOWN = (None, None)


async def cost(model, url, usage=USAGE, version=None, **keys):
    """Addresses are only looked up in the price list; nothing is sent."""
    async with Pricing.open(ServerConfig(api="openai", model=model, base_url=url, **keys)) as pricing:
        return pricing.cost(usage, version, server_seconds=2)


async def test_the_order_of_sources():
    hourly = {"usd_per_hour": 1.8}
    own = hourly | {"price": {"input": 1, "output": 10}}
    sonnet = ("claude-sonnet-4-5", ANTHROPIC)
    assert await cost(*sonnet, Usage(1000, 100, charged=0), **own) == (0, "provider")
    assert await cost(*sonnet, **own) == (pytest.approx(0.002), "suite price")
    assert await cost(*sonnet, **hourly) == (pytest.approx(0.001), "estimate from usd_per_hour")
    assert await cost(*sonnet) == (pytest.approx(0.0045), "genai-prices")


async def test_a_known_price():
    usd, _ = await cost("jev", PROXY, Usage(input=968_376, output=5000), price={"input": 0.042, "output": 0})
    assert round(usd, 4) == 0.0407


async def test_cached_tokens_have_their_own_prices():
    usage = Usage(input=1000, output=0, cache_read=600, cache_write=300, cache_write_1h=100)
    usd, _ = await cost("claude-sonnet-4-5", ANTHROPIC, usage)
    assert usd == pytest.approx((100 * 3 + 600 * 0.3 + 200 * 3.75 + 100 * 6) / 1e6)
    usd, _ = await cost("m", PROXY, usage, price={"input": 2, "cache_read": 0.5})
    assert usd == pytest.approx((400 * 2 + 600 * 0.5) / 1e6)


@pytest.mark.parametrize(
    ("model", "url", "version", "known"),
    [
        ("claude-sonnet-4-5", ANTHROPIC, "claude-sonnet-4-5-20250929", True),
        ("claude-sonnet-4-20250514", ANTHROPIC, None, True),
        ("claude-sonnet-4-5", PROXY, None, True),
        ("claude-opus-5-6", ANTHROPIC, None, True),
        ("claude-sonnet-5-6", ANTHROPIC, None, True),
        ("gemini-3.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai", None, True),
        ("gpt-4o", "https://api.openai.com/v1", "gpt-4o-2024-08-06", True),
        ("typesafe/jev-1.13", "https://openrouter.ai/api", None, True),
        ("@cf/cloudflare/clef-flash", CLOUDFLARE, "clef-flash", True),
        ("deepseek-chat", "https://api.deepseek.com", None, True),
        ("claude-sonnet-4-5-turbo-max", ANTHROPIC, None, False),
        ("no-such-model", ANTHROPIC, None, False),
        ("deepseek-chat", "https://gpu.example", None, False),
        ("gpt-oss-120b", PROXY, None, False),
        ("gpt-4o", PROXY, "smol.gguf", False),
    ],
)
async def test_a_list_price_needs_the_very_model_at_its_seller(model, url, version, known):
    usd, source = await cost(model, url, version=version)
    assert usd > 0 and source == "genai-prices" if known else (usd, source) == UNKNOWN


@pytest.mark.parametrize("usage", [Usage(), Usage(input=1000), Usage(output=100)])
async def test_without_counts_the_cost_is_unknown(usage):
    assert await cost("claude-sonnet-4-5", ANTHROPIC, usage) == UNKNOWN
    assert await cost("m", PROXY, usage, price={"input": 1, "output": 1}) == UNKNOWN


def test_a_reported_charge():
    upstream = {"cost": 0.5, "cost_details": {"upstream_inference_cost": 10}}
    assert charged(upstream | {"is_byok": True}) == 10.5
    assert charged(upstream | {"is_byok": False}) == 0.5
    assert charged({"cost_in_usd_ticks": 78_280_000}) == 0.007828
    assert [charged({"cost": cost}) for cost in (None, -1, float("nan"), "1", True)] == [None] * 5


@pytest.mark.parametrize(
    ("model", "billed", "usd"),
    [
        ("gpt-6-sol", {"service_tier": "default"}, 0.003),
        ("gpt-6-sol", {"service_tier": "priority"}, 0.006),
        ("gpt-6-sol", {"service_tier": "flex"}, 0.0015),
        ("gpt-6-sol", {"service_tier": "ultrafast"}, None),
        ("claude-opus-5-6", {"speed": "standard", "region": "global"}, 0.006),
        ("claude-opus-5-6", {"speed": "fast"}, 0.012),
        ("claude-opus-5-6", {"region": "us"}, 0.0066),
    ],
)
async def test_a_list_price_is_that_of_the_tier_that_was_billed(model, billed, usd):
    assert (await cost(model, PROXY, Usage(1000, 100, **billed)))[0] == pytest.approx(usd)
