from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from common.access import ADMINISTER, user_of
from common.errors import Refusal
from common.text_search import containing
from omaweb.accounts import people
from omaweb.accounts.forms import InvitationForm, PersonForm
from omaweb.accounts.links import LIFETIME, password_path
from omaweb.accounts.roles import roles_of

PAGE_SIZE = 50


def everyone(request: HttpRequest) -> HttpResponse:
    user_of(request, ADMINISTER)
    search = request.GET.get("q", "").strip()
    found = (
        User.objects.filter(containing(search, "username", "email"))
        .annotate(identities=Count("socialaccount"))
        .select_related("link")
        .prefetch_related("groups")
        .order_by("-is_active", Lower("username"))
    )
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "people": [(person, roles_of(person)) for person in page],
        "search": search,
        "previous_url": page.has_previous() and f"?{urlencode({'q': search, 'page': page.number - 1})}",
        "next_url": page.has_next() and f"?{urlencode({'q': search, 'page': page.number + 1})}",
    }
    return render(request, "accounts/people.html", context)


@never_cache
def invite(request: HttpRequest) -> HttpResponse:
    user_of(request, ADMINISTER)
    form = InvitationForm(request.POST or None, initial={"roles": ["viewer"]})
    if form.is_valid():
        try:
            return _show_link(request, people.add_person(**form.cleaned_data))
        except Refusal as refusal:
            form.add_error("username", refusal.message)
    return render(request, "accounts/invite.html", {"form": form})


def person(request: HttpRequest, person_id: int) -> HttpResponse:
    user = _person(request, person_id)
    form = PersonForm(request.POST or None, initial={"email": user.email, "roles": roles_of(user)})
    if form.is_valid():
        try:
            people.update_person(user, **form.cleaned_data)
            return _done(request, user, f"Saved {user}.")
        except Refusal as refusal:
            form.add_error("roles", refusal.message)
    context = {"person": user, "form": form, "tokens": user.api_tokens.order_by("-pk")}
    return render(request, "accounts/person.html", context)


@require_POST
@never_cache
def password_link(request: HttpRequest, person_id: int) -> HttpResponse:
    return _show_link(request, _person(request, person_id))


@require_POST
def deactivate(request: HttpRequest, person_id: int) -> HttpResponse:
    user = _person(request, person_id)
    people.deactivate(user)
    return _done(request, user, f"Deactivated {user}. Their sessions and tokens have ended.")


@require_POST
def reactivate(request: HttpRequest, person_id: int) -> HttpResponse:
    user = _person(request, person_id)
    people.reactivate(user)
    return _done(request, user, f"Reactivated {user}.")


def _person(request: HttpRequest, person_id: int) -> User:
    user_of(request, ADMINISTER)
    return get_object_or_404(User, pk=person_id)


def _done(request: HttpRequest, user: User, message: str) -> HttpResponse:
    messages.success(request, message)
    gave_up_admin = user == request.user and not people.admins().contains(user)
    return redirect("/" if gave_up_admin else "/settings/people")


def _show_link(request: HttpRequest, user: User) -> HttpResponse:
    # `omaweb serve` guesses an unset PUBLIC_URL, and the address that the admin is using is a better guess.
    base = settings.PUBLIC_URL if settings.PUBLIC_URL in settings.CSRF_TRUSTED_ORIGINS else ""
    link = request.build_absolute_uri(base + password_path(user))
    return render(request, "accounts/link.html", {"person": user, "link": link, "days": LIFETIME.days})
