"""The files that pages and the API hand out."""

import io

from django.http import FileResponse

from evals.formats.report_files import REPORT_FILES, ReportFormat
from evals.formats.set_files import CONTENT_TYPES, SetFormat, write_set_file
from evals.models import Gate, SetVersion
from evals.reports import findings_of


def set_download(version: SetVersion, file_format: SetFormat) -> FileResponse:
    text = write_set_file(version.header, version.case_specs(), file_format)
    return _attachment(text, f"{version.eval_set.name}.{file_format}", CONTENT_TYPES[file_format])


def report_download(gate: Gate, file_format: ReportFormat) -> FileResponse:
    filename, content_type, write = REPORT_FILES[file_format]
    return _attachment(write(findings_of(gate)), filename, content_type)


def _attachment(text: str, filename: str, content_type: str) -> FileResponse:
    response = FileResponse(io.BytesIO(text.encode()), as_attachment=True, filename=filename, content_type=content_type)
    response.block_size = 2**18
    return response
