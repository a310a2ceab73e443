from django.utils.http import content_disposition_header


def saved_as(name: str) -> dict[str, str]:
    """The headers that make a browser save a response under this name."""
    return {"Content-Disposition": content_disposition_header(as_attachment=True, filename=name) or ""}
