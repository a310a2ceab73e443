"""What a model costs: the admin's price, else the list price in litellm's table. Unknown is None, never zero."""

import re
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import orjson

from teams.llm.presets import preset_for
from teams.llm.provider import EVERY_MODEL, FREE, Price, ProviderSettings
from teams.llm.types import Usage

Entry = dict[str, Any]

TABLE = "litellm/model_prices_and_context_window_backup.json"
RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}

_LONG_PROMPT_RATE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
# Only their makers can run these, so whatever answers to such a name is a gateway to its maker.
_CLOSED_MODELS = {
    "openai": re.compile(r"gpt-\d|o\d"),
    "anthropic": re.compile(r"claude-"),
    "gemini": re.compile(r"gemini-(?!gemma)"),
    "xai": re.compile(r"grok-"),
}


class ListPrice(Price):
    """`tiers` holds the price of a whole call whose prompt is over so many tokens."""

    tiers: dict[int, Price] = {}

    def cost(self, usage: Usage) -> float:
        passed = [tokens for tokens in self.tiers if usage.input_tokens > tokens]
        return self.tiers[max(passed)].cost(usage) if passed else super().cost(usage)


def price_of(provider: ProviderSettings, model: str) -> Price | None:
    if provider.kind == "demo":
        return FREE
    set_by_admin = provider.prices.get(model) or provider.prices.get(EVERY_MODEL)
    return set_by_admin or _list_price(provider.vendor, provider.base_url, model)


@cache
def load_prices() -> dict[tuple[str, str], Entry]:
    """By service and model. The data file is read directly, because importing litellm takes seconds."""
    table: dict[str, Entry] = orjson.loads(Path(str(distribution("litellm").locate_file(TABLE))).read_bytes())
    entries = {}
    for name, entry in table.items():
        if entry.get("mode") in ("chat", "responses"):
            service = entry["litellm_provider"].removesuffix("_converse")
            rates = {field: rate for field, rate in entry.items() if "token" in field or field == "tiered_pricing"}
            entries[service, name.removeprefix(f"{service}/")] = rates
    return entries


@lru_cache(4096)
def _list_price(vendor: str | None, base_url: str | None, model: str) -> Price | None:
    preset = preset_for(ProviderSettings(base_url=base_url))
    service = vendor or (preset and preset.price_list) or ""
    entry = load_prices().get((service, model.removeprefix(f"{service}/")))
    if entry is None and not vendor:
        name = model.rpartition("/")[2]
        maker = next((maker for maker, names in _CLOSED_MODELS.items() if names.match(name)), "")
        entry = load_prices().get((maker, name))
    return _tiered(entry) if entry else None


def _tiered(entry: Entry) -> Price | None:
    tiers = {int(tier["range"][0]): _rates(tier) for tier in entry.get("tiered_pricing", ()) if "range" in tier}
    base = tiers.pop(0, None) or _rates(entry)
    # The table also uses zero for prices that nobody filled in.
    if not (base.get("input") and "output" in base):
        return None
    for found in filter(None, map(_LONG_PROMPT_RATE.fullmatch, entry)):
        tiers[int(found[2]) * 1000] = _rates(entry, found[1])
    return ListPrice(**base, tiers={tokens: Price(**base | rates) for tokens, rates in tiers.items()})


def _rates(entry: Entry, suffix: str = "") -> dict[str, Any]:
    per_token = {ours: entry.get(theirs + suffix) for ours, theirs in RATES.items()}
    return {name: round(rate * 1e6, 9) for name, rate in per_token.items() if rate is not None}
