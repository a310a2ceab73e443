"""Settings: where notifications go, and what became of them."""

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from approvals.models import Delivery, Destination
from approvals.notifications.delivery import send_test, try_again
from approvals.notifications.forms import FORMS
from common.access import ADMINISTER, user_of
from common.db import write_transaction
from common.paging import page_of

HOME = "/settings/notifications"


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    user_of(request, ADMINISTER)
    deliveries = Delivery.objects.select_related("destination", "run").defer("run__output")
    page = page_of(deliveries, request.GET.get("cursor"), 25)
    context = {
        "destinations": Destination.objects.order_by("name"),
        "deliveries": page.items,
        "next_url": page.next_url(request),
        "email_enabled": settings.EMAIL_ENABLED,
    }
    return render(request, "approvals/notifications.html", context)


def add(request: HttpRequest, medium: str) -> HttpResponse:
    user_of(request, ADMINISTER)
    if medium not in FORMS:
        raise Http404
    return _form_page(request, Destination(medium=medium))


def change(request: HttpRequest, pk: int) -> HttpResponse:
    return _form_page(request, _destination(request, pk))


@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    destination = _destination(request, pk)
    delivery = send_test(destination)
    if delivery.state == Delivery.State.SENT:
        messages.success(request, f"Sent a test to {destination}.")
    else:
        messages.error(request, f"The test did not reach {destination}. {delivery.note}")
    return redirect(HOME)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    destination = _destination(request, pk)
    with write_transaction():
        destination.delete()
    messages.success(request, f"Deleted {destination}.")
    return redirect(HOME)


@require_POST
def retry(request: HttpRequest, delivery_id: str) -> HttpResponse:
    user_of(request, ADMINISTER)
    try_again(get_object_or_404(Delivery, pk=delivery_id))
    return redirect(HOME)


def _destination(request: HttpRequest, pk: int) -> Destination:
    user_of(request, ADMINISTER)
    return get_object_or_404(Destination, pk=pk)


@never_cache
def _form_page(request: HttpRequest, destination: Destination) -> HttpResponse:
    form = FORMS[destination.medium](request.POST if request.method == "POST" else None, instance=destination)
    if form.is_bound:
        with write_transaction():
            saved = form.is_valid() and form.save()
        if form.signing_secret:
            return render(
                request, "approvals/signing_secret.html", {"destination": saved, "secret": form.signing_secret}
            )
        if saved:
            messages.success(request, f"Saved {destination}.")
            return redirect(HOME)
    context = {"form": form, "destination": destination, "email_enabled": settings.EMAIL_ENABLED}
    return render(request, "approvals/destination.html", context, status=422 if form.errors else 200)
