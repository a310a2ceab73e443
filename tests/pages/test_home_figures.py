import re

import pytest
from django.utils import timezone

from runs.models import Run


@pytest.mark.parametrize(
    ("costs", "shown"), [([], "$0.00"), ([1.5, 0], "$1.50"), ([1.5, None], "≥ $1.50"), ([None, 0], "unknown")]
)
def test_spend_with_no_known_price_does_not_read_as_free(client, user_with, costs, shown):
    for cost in costs:
        Run.objects.create(status="ok", cost=cost, ended_at=timezone.now())
    client.force_login(user_with("viewer"))
    assert re.search(r"Spend by day: (.+) in all", client.get("/").text)[1] == shown
