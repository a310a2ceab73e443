from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from common.access import ADMINISTER, require, user_of
from common.db import write_transaction
from omaweb.accounts.forms import TokenForm
from omaweb.accounts.models import ApiToken
from omaweb.accounts.roles import roles_of
from omaweb.accounts.tokens import issue_token


@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = TokenForm(request.POST or None)
    # The token goes straight into this page, because a redirect would have to store it.
    new_token = issue_token(user, **form.cleaned_data) if form.is_valid() else None
    context = {
        "form": TokenForm() if new_token else form,
        "new_token": new_token,
        "me_url": request.build_absolute_uri("/api/v1/me"),
        "tokens": user.api_tokens.order_by("-pk"),
        "roles": roles_of(user),
    }
    return render(request, "accounts/tokens.html", context)


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = user_of(request)
    token = get_object_or_404(ApiToken, pk=token_id)
    own = token.user_id == user.pk
    if not own:
        require(user, ADMINISTER, "revoke someone else's token")
    with write_transaction():
        token.delete()
    messages.success(request, f"Revoked {token.name}.")
    return redirect("/settings/tokens" if own else f"/settings/people/{token.user_id}")
