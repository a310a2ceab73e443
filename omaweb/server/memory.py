"""Give memory back after a load. Python collects cycles only while it allocates, and glibc keeps what was freed."""

import asyncio
import ctypes
import gc
import time

INTERVAL_S = 2
IDLE_CPU_S = 0.2
WORTH_TIDYING_CPU_S = 1


async def tidy_when_idle() -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    worked, before = 0.0, time.process_time()
    while True:
        await asyncio.sleep(INTERVAL_S)
        used = time.process_time() - before
        if used > IDLE_CPU_S:
            worked += used
        elif worked > WORTH_TIDYING_CPU_S:
            worked = 0
            gc.collect()
            if trim:
                trim(0)
        before = time.process_time()
