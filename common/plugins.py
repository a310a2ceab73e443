"""Finds the tools or scorers that code defines: in a package's own modules, and in those that an admin installed."""

import logging
import pkgutil
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

logger = logging.getLogger(__name__)

# Gives None for a value that is not of the kind sought.
NameOf = Callable[[Any], str | None]


def built_in(noun: str, package: ModuleType, name_of: NameOf) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        found |= _added_by(module.name, noun, name_of, found)
    return found


def installed(noun: str, listed: str, name_of: NameOf, taken: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the entry points `omaweb.<noun>s`, and of the sources in `listed`."""
    found: dict[str, Any] = {}
    for source in [*(each.value for each in entry_points(group=f"omaweb.{noun}s")), *listed.replace(",", " ").split()]:
        try:
            found |= _added_by(source, noun, name_of, {**taken, **found})
        except Exception:
            # One broken package must not stop the work that does not use it.
            logger.exception("The custom %ss in %s could not be loaded", noun, source)
    return found


def _added_by(source: str, noun: str, name_of: NameOf, taken: Mapping[str, Any]) -> dict[str, Any]:
    """`source` is `module` or `module:name`. What it only imports from an earlier one is no clash."""
    loaded = pkgutil.resolve_name(source)
    values = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
    added = {name: value for value in values if (name := name_of(value)) and taken.get(name) is not value}
    if clashes := added.keys() & taken.keys():
        raise ValueError(f"There is already a {noun} called {min(clashes)}")
    return added
