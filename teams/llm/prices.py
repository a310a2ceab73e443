"""What a model costs: the admin's price, else the list price in litellm's table. Unknown is None, never zero."""

from functools import cache
from importlib.metadata import distribution
from typing import Any

import orjson

from teams.llm.provider import EVERY_MODEL, Price, ProviderSpec

__all__ = ["Price", "load_prices", "price_of"]

TABLE = "litellm/model_prices_and_context_window_backup.json"
RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
FREE = Price(input=0, output=0)


def price_of(provider: ProviderSpec, model: str) -> Price | None:
    if provider.kind == "demo":
        return FREE
    return (
        provider.prices.get(model)
        or provider.prices.get(EVERY_MODEL)
        or load_prices().get((provider.vendor or "openai", model))
    )


@cache
def load_prices() -> dict[tuple[str, str], Price]:
    """By vendor and model. The data file is read directly, because importing litellm takes seconds."""
    table: dict[str, dict[str, Any]] = orjson.loads(distribution("litellm").locate_file(TABLE).read_text("utf-8"))
    prices = {}
    for name, entry in table.items():
        rates = {ours: entry[theirs] * 1e6 for ours, theirs in RATES.items() if entry.get(theirs) is not None}
        if entry.get("mode") in ("chat", "responses") and rates.keys() >= {"input", "output"}:
            vendor = entry["litellm_provider"].removesuffix("_converse")
            prices[vendor, name.removeprefix(f"{vendor}/")] = Price(**rates)
    return prices
