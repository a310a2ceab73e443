"""Import litellm on first use, in a thread: it takes seconds and 200 MB, and many servers never need it."""

import asyncio
import importlib
import logging
import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from teams.llm.litellm_http import http_client


async def load_litellm() -> Any:
    # Shielded, because a call that is cancelled must not cancel the import for the others.
    return await asyncio.shield(asyncio.wrap_future(_loading()))


@cache
def _loading() -> Future[Any]:
    return ThreadPoolExecutor(1, "litellm-import").submit(_import)


def _import() -> Any:
    # Without these it fetches tables from the network and loads any .env file that it finds.
    os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    litellm: Any = importlib.import_module("litellm")
    litellm.suppress_debug_info = True
    # litellm's own clients follow redirects with the key. A `client` argument reaches only some of its routes,
    # and a model's name can choose the route, so both of its sources of clients are replaced.
    litellm.aclient_session = http_client()
    litellm.AsyncHTTPHandler.create_client = lambda *args, **options: http_client()
    # Else it fills in missing usage without saying so.
    litellm.disable_token_counter = True
    # Half of a call's CPU would go to pricing it several times over, and to a record for callbacks. Neither is used.
    logging_class = importlib.import_module("litellm.litellm_core_utils.litellm_logging").Logging
    logging_class.response_cost_calculator = lambda *args, **options: None
    logging_class.claim_stream_success = lambda self: False
    # Its errors reach the run's journal without the key; its own log makes no such promise.
    logging.getLogger("LiteLLM").disabled = True
    return litellm
