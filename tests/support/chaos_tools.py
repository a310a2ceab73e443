import os
import time

from teams.tools.definition import tool


@tool(consequential=True)
def pay(receipt: str) -> str:
    """Leave a line for each time that the call really ran."""
    ledger = os.open(os.environ["CHAOS_LEDGER"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(ledger, f"{receipt}\n".encode())
    os.close(ledger)
    time.sleep(0.3)
    return "Paid."
