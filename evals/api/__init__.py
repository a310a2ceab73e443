from ninja import Router

from evals.api import gates, policies, sets

router = Router(tags=["Evals"])
for part in (sets, policies, gates):
    router.add_router("", part.router)
