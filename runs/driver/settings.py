from pydantic import PositiveFloat, PositiveInt

from common.limits import EnvironmentSettings


class WorkerSettings(EnvironmentSettings):
    lease_seconds: PositiveFloat = 15
    grace_seconds: float = 20
    max_runs: PositiveInt = 1000

    @property
    def sweep_seconds(self) -> float:
        return min(2, self.lease_seconds / 3)


worker_settings = WorkerSettings()
