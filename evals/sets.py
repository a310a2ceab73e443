"""Eval sets and their versions. Editing a version that an eval has used starts the next one."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import PurePath
from typing import Any

from django.contrib.auth.models import User
from django.db import connection

from common.access import OPERATE, require
from common.bulk import Insert
from common.db import write_transaction
from common.errors import Conflict, NotFound
from common.limits import enforce_limit
from common.text import clean, excerpt
from evals.formats.set_files import read_set_file
from evals.formats.sets import CaseSpec, Defaults, EvalSetSpec, SetHeader
from evals.models import Case, EvalSet, GateStatus, SetVersion

FIRST_VERSION = "1"

ADD_CASES = Insert(Case, ("version_id", "name", "tags", "definition"))
COPY_CASES = """
    INSERT INTO evals_case (version_id, name, tags, definition)
    SELECT %s, name, tags, definition FROM evals_case WHERE version_id = %s ORDER BY id
"""


def get_version(reference: str) -> SetVersion:
    """`name` is the latest version, which is the one saved last, and `name@version` is that one."""
    reference = clean(reference)
    if (whole := EvalSet.objects.filter(name=reference).first()) and whole.latest:
        return whole.latest
    for sign in re.finditer("@", reference[:300]):  # Names and versions may hold the sign too.
        if eval_set := EvalSet.objects.filter(name=reference[: sign.start()]).first():
            return version_of(eval_set, reference[sign.end() :])
    raise NotFound(f"There is no eval set called {excerpt(reference, 300)}. GET /api/v1/evalsets lists them.")


def version_of(eval_set: EvalSet, label: str = "") -> SetVersion:
    if version := eval_set.versions.filter(version=clean(label)).first() if label else eval_set.latest:
        return version
    raise NotFound(f"{eval_set.name} has no version {label}. Its latest is {eval_set.latest}.")


def get_case(version: SetVersion, case_id: str) -> Case:
    if case := version.cases.filter(name=clean(case_id)).first():
        return case
    raise NotFound(f"{version} has no case with the id {case_id}.")


def save_set(header: SetHeader, cases: Sequence[CaseSpec], user: User) -> SetVersion:
    """Saving the same version with the same content again changes nothing, so CI can do it on every build."""
    require(user, OPERATE, "change eval sets")
    return _save(dict(header), cases)


def create_set(name: str, user: User) -> SetVersion:
    require(user, OPERATE, "change eval sets")
    return _save(dict(SetHeader.parse({"name": name, "version": FIRST_VERSION})), [], new=True)


def import_set(
    filename: str, data: bytes, user: User, name: str = "", version: str = "", *, new: bool = False
) -> SetVersion:
    """A file that names no version becomes the next one, unless some version holds just what it does."""
    require(user, OPERATE, "change eval sets")
    given = {key: value for key, value in {"name": name, "version": version}.items() if value}
    fields = {"name": PurePath(filename).stem, **read_set_file(filename, data), **given}
    spec = EvalSetSpec.parse({"version": FIRST_VERSION, **fields})
    return _save({key: getattr(spec, key) for key in SetHeader.model_fields if key in fields}, spec.cases, new=new)


def _save(given: dict[str, Any], cases: Sequence[CaseSpec], *, new: bool = False) -> SetVersion:
    """`given` holds fields of a header. What it leaves out stays as it was."""
    definitions = list(map(_definition, cases))
    with write_transaction():
        eval_set, created = EvalSet.objects.select_for_update().get_or_create(name=given["name"])
        if new and not created:
            raise Conflict(f"There is already an eval set called {eval_set.name}. Choose another name.")
        if not (version := _holding(eval_set, given, definitions)):
            version = _emptied(eval_set, given)
            version.case_count, version.tags = len(cases), Counter(tag for case in cases for tag in case.tags)
            version.save()
            rows = zip(cases, definitions, strict=True)
            with connection.cursor() as cursor:
                ADD_CASES.run(cursor, [(version.pk, case.id, case.tags, definition) for case, definition in rows])
        _make_latest(version)
        return version


def _holding(eval_set: EvalSet, given: dict[str, Any], definitions: list[str]) -> SetVersion | None:
    """Any version counts, because branches upload their files in turn and each must keep its own."""
    as_long = eval_set.versions.filter(case_count=len(definitions)).order_by("-pk")
    for version in sorted(as_long, key=lambda each: each.pk != eval_set.latest_id):
        if given.items() <= dict(version.header).items() and version.definitions() == definitions:
            return version
    return None


def _emptied(eval_set: EvalSet, given: dict[str, Any]) -> SetVersion:
    """The version that `given` names, or else the next one, with its new header not yet saved."""
    label = given.get("version") or (_next_label(eval_set.latest) if eval_set.latest else FIRST_VERSION)
    if version := eval_set.versions.filter(version=label).first():
        if version.used:
            raise Conflict(f"An eval has used {version}, so it cannot change. Give this one another version.")
        version.cases.all().delete()
    earlier = version or eval_set.latest
    header = SetHeader.parse({**(dict(earlier.header) if earlier else {}), **given, "version": label})
    version = version or SetVersion(eval_set=eval_set, version=label)
    version.description, version.defaults = header.description, header.defaults.to_json()
    return version


def save_case(eval_set: EvalSet, case: CaseSpec, user: User, replacing: str | None = None) -> SetVersion:
    with write_transaction():
        version = _locked_latest(eval_set, user)
        if version.cases.filter(name=replacing, definition=_definition(case)).exists():
            return version
        version = _editable(version)
        if case.id != replacing and version.cases.filter(name=case.id).exists():
            raise Conflict(f"{eval_set.name} already has a case with the id {case.id}.")
        row = Case(name=case.id, tags=case.tags, definition=_definition(case))
        if replacing is None:
            enforce_limit("max_cases", version.case_count + 1, "cases in a set")
            _recount(version, [], [row])
        else:
            old = get_case(version, replacing)
            row.pk = old.pk
            _recount(version, [old], [row])
        row.version = version
        row.save()
        return version


def delete_case(eval_set: EvalSet, case_id: str, user: User) -> SetVersion:
    with write_transaction():
        version = _editable(_locked_latest(eval_set, user))
        case = get_case(version, case_id)
        _recount(version, [case], [])
        case.delete()
        return version


def describe_set(eval_set: EvalSet, description: str, defaults: Defaults, user: User) -> SetVersion:
    with write_transaction():
        version = _locked_latest(eval_set, user)
        if (version.description, version.header.defaults) != (description, defaults):
            version = _editable(version)
            version.description, version.defaults = description, defaults.to_json()
            version.save()
        return version


def delete_set(eval_set: EvalSet, user: User) -> None:
    """Its evals go with it. Their runs stay."""
    require(user, OPERATE, "delete eval sets")
    with write_transaction():
        if lock_set(eval_set.pk).gates.filter(status=GateStatus.RUNNING).exists():
            raise Conflict(f"An eval of {eval_set.name} is running. Cancel it first.")
        eval_set.delete()


def lock_set(key: int) -> EvalSet:
    if eval_set := EvalSet.objects.select_for_update().filter(pk=key).first():
        return eval_set
    raise NotFound("This eval set was deleted.")


def _locked_latest(eval_set: EvalSet, user: User) -> SetVersion:
    require(user, OPERATE, "change eval sets")
    return version_of(lock_set(eval_set.pk))


def _editable(version: SetVersion) -> SetVersion:
    """Call it only for a real change: a baseline of one version cannot be compared with the next."""
    if version.used:
        used_key = version.pk
        version.version = _next_label(version)
        version.pk, version.used = None, False
        version.save(force_insert=True)
        with connection.cursor() as cursor:
            cursor.execute(COPY_CASES, [version.pk, used_key])
        _make_latest(version)
    return version


def _make_latest(version: SetVersion) -> None:
    version.eval_set.latest = version
    version.eval_set.save(update_fields=["latest"])


def _definition(case: CaseSpec) -> str:
    return case.model_dump_json(exclude_defaults=True)


def _recount(version: SetVersion, removed: list[Case], added: list[Case]) -> None:
    gone, new = (Counter(tag for case in cases for tag in case.tags) for cases in (removed, added))
    version.tags = Counter(version.tags) + new - gone
    version.case_count += len(added) - len(removed)
    version.save()


def _next_label(version: SetVersion) -> str:
    """1 becomes 2, 1.0.0 becomes 1.0.1, and `draft` becomes `draft-2`."""
    parts = re.fullmatch(r"(.*?)([0-9]{1,9})", version.version)
    stem, number = (parts[1], int(parts[2])) if parts else (f"{version.version}-", 1)
    labels = (f"{stem[:190]}{each}" for each in count(number + 1))
    return next(label for label in labels if not version.eval_set.versions.filter(version=label).exists())
