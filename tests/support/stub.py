import json
import subprocess
import sys

import httpx

from tests.support.programs import ROOT


class Stub:
    """benchmarks/model_stub.py in a process of its own."""

    def __init__(self):
        self.process = subprocess.Popen([sys.executable, ROOT / "benchmarks/model_stub.py"], stdout=subprocess.PIPE)
        self.url = self.process.stdout.readline().decode().strip()
        self._control = httpx.Client(base_url=self.url.removesuffix("/v1"), timeout=60, trust_env=False)

    def script(self, rules):
        """Replace the rules and forget the calls."""
        self._control.put("/script", content=json.dumps(rules)).raise_for_status()

    def calls(self):
        return self._control.get("/calls").json()

    def count(self):
        return self._control.get("/count").json()

    def stop(self):
        self._control.close()
        self.process.kill()
        self.process.communicate()
