"""Run with a server's environment: prints an API token and a session key for NAME, who gets the ROLES."""

import sys

from omaweb.startup import set_up


def main(name, *roles):
    set_up()
    from django.contrib.auth.models import User
    from django.test import Client

    from omaweb.accounts.tokens import token_for_username

    token = token_for_username(name, roles)
    client = Client()
    client.force_login(User.objects.get(username=name))
    print(token, client.session.session_key)


if __name__ == "__main__":
    main(*sys.argv[1:])
