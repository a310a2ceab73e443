import secrets
import time


def new_id() -> str:
    """32 hex digits that sort by time of creation, and are a valid W3C trace id."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"
