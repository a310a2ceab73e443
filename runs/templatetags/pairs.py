from collections.abc import Mapping

from django import template

register = template.Library()


@register.filter
def pairs(mapping: Mapping[str, object]) -> list[tuple[str, object]]:
    """For a dict whose keys a user chose: in a template, `.items` would find a key of that name first."""
    return list(mapping.items())
