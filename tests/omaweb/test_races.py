import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.omaweb.helpers import TWICE, browser_session, submit
from tests.support.waiting import eventually

SETUP_LINK = r"/setup/[\w-]+"


@pytest.mark.parametrize("profile", ["embedded", "scaled"])
def test_one_of_several_people_becomes_the_first_admin_and_two_admins_cannot_remove_each_other(make_server, profile):
    server = make_server(profile, workers=0)
    path = eventually(lambda: re.search(SETUP_LINK, server.log.read_text()))[0]

    def claim(name):
        with browser_session(server, None) as client:
            return submit(client, path, {"username": name, **TWICE}, "/accounts/login/").status_code

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(claim, "abcd")) == [302, 404, 404, 404]
    assert len(server.sql("SELECT 1 FROM auth_user WHERE username <> 'admin'")) == 1

    server.sql("UPDATE auth_user SET is_active = false WHERE username <> 'admin'")
    server.credentials("rival", "admin")
    ids = dict(server.sql("SELECT username, id FROM auth_user"))

    def demote(name, other):
        with browser_session(server, name) as client:
            submit(client, f"/settings/people/{ids[other]}", {"roles": "viewer"}, "/settings/tokens")

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(demote, ["admin", "rival"], ["rival", "admin"]))
    roles = [server.api_as(name).get("/me").json()["roles"] for name in ("admin", "rival")]
    assert sorted(roles) == [["admin"], ["viewer"]]
