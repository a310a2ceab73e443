from typing import Self

from django.http import HttpRequest, HttpResponse
from ninja import File, Form, Router, UploadedFile

from common.access import OPERATE, user_of
from common.api import Items, Limit, respond
from common.errors import Refusal
from common.paging import page_of
from common.schema import Spec
from evals import sets
from evals.downloads import set_download
from evals.formats.set_files import SetFormat
from evals.formats.sets import CaseSpec, EvalSetSpec, SetHeader
from evals.gates import get_gate, pin_baseline
from evals.models import EvalSet, SetVersion

router = Router()


class SetSummary(SetHeader):
    case_count: int
    used: bool
    baseline: str | None

    @classmethod
    def of(cls, version: SetVersion, **more: object) -> Self:
        facts = {"case_count": version.case_count, "used": version.used, "baseline": version.eval_set.baseline_id}
        return cls.model_validate({**dict(version.header), **facts, **more})


class SetDetail(SetSummary):
    versions: list[str]
    cases: list[CaseSpec]


class Pin(Spec):
    gate: str | None


@router.post("/evalsets", response={201: SetSummary})
def save_eval_set(request: HttpRequest, body: EvalSetSpec) -> HttpResponse:
    """A version that an eval has used can be posted again, but only unchanged."""
    header = SetHeader.model_validate(body.model_dump(exclude={"cases"}))
    return respond(SetSummary.of(sets.save_set(header, body.cases, user_of(request, OPERATE))), 201)


@router.post("/evalset-files", response={201: SetSummary})
def import_eval_set(
    request: HttpRequest, file: File[UploadedFile], name: Form[str] = "", version: Form[str] = ""
) -> HttpResponse:
    """A JSON, JSON Lines, YAML or CSV file. `name` and `version` replace its own."""
    saved = sets.import_set(file.name or "", file.read(), user_of(request, OPERATE), name, version)
    return respond(SetSummary.of(saved), 201)


@router.get("/evalsets", response=Items[SetSummary])
def list_eval_sets(request: HttpRequest, cursor: str | None = None, limit: Limit = 100) -> HttpResponse:
    user_of(request)
    page = page_of(EvalSet.objects.select_related("latest__eval_set"), cursor, limit)
    items = [SetSummary.of(sets.version_of(each)) for each in page.items]
    return respond(Items[SetSummary](items=items, next_cursor=page.next_cursor))


@router.get("/evalsets/{reference}", response=SetDetail)
def get_eval_set(request: HttpRequest, reference: str) -> HttpResponse:
    """`reference` is `name` or `name@version`."""
    user_of(request)
    version = sets.get_version(reference)
    versions = list(version.eval_set.versions.order_by("pk").values_list("version", flat=True))
    return respond(SetDetail.of(version, versions=versions, cases=version.case_specs()))


@router.get("/evalsets/{reference}/export")
def export_eval_set(request: HttpRequest, reference: str, format: SetFormat = "json") -> HttpResponse:
    user_of(request)
    return set_download(sets.get_version(reference), format)


@router.put("/evalsets/{reference}/baseline", response=SetSummary)
def pin_eval_set_baseline(request: HttpRequest, reference: str, body: Pin) -> HttpResponse:
    """Pin a gate as the set's baseline, or unpin with null."""
    user, version = user_of(request, OPERATE), sets.get_version(reference)
    gate = None if body.gate is None else get_gate(body.gate)
    if gate and gate.eval_set != version.eval_set:
        raise Refusal(f"gate: It ran {gate.version}, which is another eval set.")
    pin_baseline(version.eval_set, gate, user)
    return respond(SetSummary.of(version))


@router.delete("/evalsets/{reference}", response={204: None})
def delete_eval_set(request: HttpRequest, reference: str) -> HttpResponse:
    """Deletes the set with all its versions and gates."""
    user, eval_set = user_of(request, OPERATE), sets.get_version(reference).eval_set
    if reference != eval_set.name:
        raise Refusal(f"A single version cannot be deleted. To delete them all, give just the name: {eval_set.name}.")
    sets.delete_set(eval_set, user)
    return HttpResponse(status=204)
