"""The files that pages and the API hand out."""

from django.http import HttpResponse

from common.downloads import saved_as
from evals.formats.report_files import REPORT_FILES, ReportFormat
from evals.formats.set_files import CONTENT_TYPES, SetFormat, write_set_file
from evals.models import Gate, SetVersion
from evals.reports import findings_of


def set_download(version: SetVersion, file_format: SetFormat) -> HttpResponse:
    text = write_set_file(version.header, version.case_specs(), file_format)
    return HttpResponse(text, CONTENT_TYPES[file_format], headers=saved_as(f"{version.eval_set.name}.{file_format}"))


def report_download(gate: Gate, file_format: ReportFormat) -> HttpResponse:
    filename, content_type, write = REPORT_FILES[file_format]
    return HttpResponse(write(findings_of(gate)), content_type, headers=saved_as(filename))
