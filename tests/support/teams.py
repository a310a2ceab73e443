"""Request bodies for teams on the model stub."""

import secrets


def team(name=None, agents=("researcher", "writer"), **fields):
    """Each agent is a name or a dict. Its model is named after it, so that the stub's rules can tell them apart."""
    listed = [{"name": agent} if isinstance(agent, str) else agent for agent in agents]
    return {
        "name": name or f"team-{secrets.token_hex(4)}",
        "agents": [
            agent if "backend" in agent else {"provider": "openai", "model": agent["name"], **agent} for agent in listed
        ],
        **fields,
    }


def task(title, *depends_on, **fields):
    return {"title": title, "description": f"Do {title}.", "dependsOn": list(depends_on), **fields}
