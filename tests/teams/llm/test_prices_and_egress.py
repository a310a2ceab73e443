import pytest

from common.errors import Refusal
from teams.llm.egress import EgressDenied, check_egress, server_policies
from teams.llm.presets import PRESETS, preset_for
from teams.llm.prices import load_prices, price_of
from teams.llm.provider import Price, ProviderSettings
from teams.llm.types import Usage
from teams.policies import EgressPolicy

OWN_SERVER = ProviderSettings(base_url="http://models.example/v1")


def listed(preset, model):
    return price_of(PRESETS[preset].settings, model)


def test_cached_tokens_are_priced_apart():
    usage = Usage(input_tokens=1000, cached_tokens=900, output_tokens=10)
    assert Price(input=10, cached_input=1, output=100).cost(usage) == pytest.approx((1000 + 900 + 1000) / 1e6)
    assert Price(input=10, output=0).cost(usage) == pytest.approx(0.01)
    assert Price(input=1, output=0, cache_write=5).cost(Usage(input_tokens=10, cache_write_tokens=10)) == 50 / 1e6


def test_an_admins_price_for_the_model_beats_one_for_every_model_which_beats_the_list():
    one, every = Price(input=1, output=1), Price(input=0, output=0)
    provider = PRESETS["openai"].settings.model_copy(update={"prices": {"gpt-4o": one, "*": every}})
    assert (price_of(provider, "gpt-4o"), price_of(provider, "gpt-4o-mini")) == (one, every)


def test_list_prices_are_those_of_the_service_that_is_called():
    assert (listed("openai", "gpt-4o").input, listed("openai", "gpt-4o").cached_input) == (2.5, 1.25)
    assert listed("anthropic", "claude-sonnet-4-5").output == 15
    assert listed("bedrock", "amazon.nova-pro-v1:0").input > 0
    assert listed("deepseek", "deepseek-v4-pro").input > 0
    assert listed("openai", "no-such-model") is None


def test_an_open_model_on_another_server_has_no_price_but_a_closed_one_behind_a_gateway_has():
    for model in ("deepseek-v4-pro", "gpt-oss-120b", "openai/gpt-oss-20b", "mistral-large-latest", "llama3"):
        assert price_of(OWN_SERVER, model) is None
    assert price_of(OWN_SERVER, "gpt-4o") == listed("openrouter", "openai/gpt-4o") == listed("openai", "gpt-4o")


def test_local_presets_and_the_demo_are_free():
    usage = Usage(input_tokens=1000, output_tokens=1000)
    assert listed("ollama", "gpt-4o").cost(usage) == listed("demo", "anything").cost(usage) == 0


@pytest.mark.parametrize(("preset", "model"), [("gemini", "gemini-2.5-pro"), ("qwen", "qwen3-max")])
def test_a_long_prompt_is_charged_at_its_higher_rate(preset, model):
    price = listed(preset, model)
    assert price.cost(Usage(input_tokens=240_000)) > 1.5 * 240 * price.cost(Usage(input_tokens=1000))


def test_every_entry_in_the_table_gives_a_price_or_none():
    prices = [price_of(ProviderSettings(kind="litellm", vendor=service), model) for service, model in load_prices()]
    assert all(price.input > 0 for price in prices if price)
    assert sum(map(bool, prices)) > 1000


def test_every_preset_names_a_price_list_that_exists_and_hosted_ones_are_found_by_their_address():
    services = {service for service, _ in load_prices()}
    assert {preset.price_list for preset in PRESETS.values()} - services == {None}
    assert preset_for(ProviderSettings(base_url="https://API.deepseek.com")) is PRESETS["deepseek"]
    assert preset_for(PRESETS["ollama"].settings) is None


def refusal_of(url, *policies):
    try:
        return check_egress(url, policies)
    except EgressDenied as denied:
        return denied.code


@pytest.mark.parametrize(
    ("url", "code"),
    [
        *((url, None) for url in ("http://127.0.0.1:9/v1", "https://LOCALHOST/", "http://[::1]:9", "http://127.8.0.1")),
        ("https://models.example", "EGRESS_POLICY_DENIED"),
        ("http://localhost.example", "EGRESS_POLICY_DENIED"),
        ("http://127.0.0.1.example", "EGRESS_POLICY_DENIED"),
        ("http://localhost@models.example", "EGRESS_POLICY_DENIED"),
        ("http://localhost\\@models.example", "EGRESS_POLICY_TARGET_UNRESOLVED"),
        ("ftp://localhost", "EGRESS_POLICY_TARGET_UNRESOLVED"),
        ("", "EGRESS_POLICY_TARGET_UNRESOLVED"),
    ],
)
def test_offline_allows_loopback_only(url, code):
    assert refusal_of(url, EgressPolicy(mode="offline")) == code


def test_an_allowlist_compares_scheme_host_and_port():
    policy = EgressPolicy(mode="allowlist", allowed_origins=["https://Models.example/v1"])
    assert refusal_of("https://models.example:443/other?q=1", policy) is None
    for url in ("http://models.example", "https://models.example:8443", "https://a.models.example", "http://localhost"):
        assert refusal_of(url, policy) == "EGRESS_POLICY_DENIED"


def test_the_servers_policy_comes_from_its_setting(monkeypatch):
    def policies(setting):
        monkeypatch.setenv("OMAWEB_EGRESS", setting)
        return server_policies.__wrapped__()

    assert policies("") == []
    assert policies("offline") == [EgressPolicy(mode="offline")]
    origins = policies("https://a.example, http://b.example:81")[0].allowed_origins
    assert origins == ["https://a.example:443", "http://b.example:81"]
    with pytest.raises(Refusal, match="OMAWEB_EGRESS"):
        policies("of-line")
