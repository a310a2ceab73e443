"""A run's spans, replayed through the OpenTelemetry SDK with their own ids and times."""

import logging
from collections.abc import Iterable, Iterator

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import Link, SpanContext, SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace import Span as Recorded
from requests import Session
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

from common.limits import limits
from runs.engine.events import Event, ToolStarted
from runs.models import Run
from runs.otel_attributes import attributes_of, content_of, event_attributes, name_of, run_attributes
from runs.trace import Span, Trace
from runs.trace_content import redacted_journal, without_content
from runs.trace_span import exported_id

logger = logging.getLogger(__name__)

SPANS_PER_REQUEST = 256
# The SDK drops a request that is over its limit, and receivers refuse smaller ones. Prompts make spans large.
CHARS_PER_REQUEST = 1_000_000


class _LoggedRetry(Retry):
    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        seconds = (response and self.get_retry_after(response)) or self.get_backoff_time()
        logger.warning("The OTLP receiver is away or busy, retrying in %.0f s", seconds)
        super().sleep(response)


# About five minutes. The SDK's own tries end after seven seconds, which a collector's restart outlasts.
PATIENCE = _LoggedRetry(
    total=33,
    backoff_factor=0.5,
    backoff_max=10,
    allowed_methods=["POST"],
    status_forcelist=[429, 502, 503, 504],
    raise_on_status=False,
    retry_after_max=60,
)


class _ChosenIds(IdGenerator):
    """Gives the SDK the ids that the next span already has."""

    next: SpanContext

    def generate_span_id(self) -> int:
        return self.next.span_id

    def generate_trace_id(self) -> int:
        return self.next.trace_id


class Exporter:
    """For one thread."""

    def __init__(self, url: str, content: bool) -> None:
        self._content = content
        session = Session()
        session.mount(url, HTTPAdapter(max_retries=PATIENCE))
        self._otlp = OTLPSpanExporter(url, session=session)
        self._ids, self._finished = _ChosenIds(), InMemorySpanExporter()
        provider = TracerProvider(
            resource=Resource.create({"service.name": "omaweb"}).merge(OTELResourceDetector().detect()),
            id_generator=self._ids,
            span_limits=SpanLimits(max_links=limits.max_tasks),
            shutdown_on_exit=False,
        )
        provider.add_span_processor(SimpleSpanProcessor(self._finished))
        self._tracer = provider.get_tracer("omaweb")

    def export(self, run: Run) -> None:
        for batch in _batches(self._record(run)):
            if self._otlp.export(batch) is not SpanExportResult.SUCCESS:
                logger.warning("The OTLP receiver did not take the trace of run %s", run.id)
                return

    def _record(self, run: Run) -> tuple[ReadableSpan, ...]:
        self._finished.clear()
        events = redacted_journal(map(self._exportable, run.journal()))
        trace = Trace.of(run.spec, events, run.created_at.timestamp() * 1000)
        recorded: dict[Span, Recorded] = {}
        for span in trace.spans.values():
            if span.end is not None:
                parent = set_span_in_context(recorded[span.parent]) if span.parent else Context()
                recorded[span] = self._start(run, trace, span, parent)
                recorded[span].end(_nanoseconds(span.end))
        return self._finished.get_finished_spans()

    def _exportable(self, event: Event) -> Event:
        """Attributes hold no content unless it is asked for, but a call's name could."""
        return without_content(event) if isinstance(event, ToolStarted) and not self._content else event

    def _start(self, run: Run, trace: Trace, span: Span, parent: Context) -> Recorded:
        self._ids.next = _identity(run.id, span)
        recorded = self._tracer.start_span(
            name_of(span),
            parent,
            SpanKind.CLIENT if span.kind == "model" else SpanKind.INTERNAL,
            attributes_of(trace, span)
            | (run_attributes(run) if span is trace.root else {})
            | (content_of(trace, span) if self._content else {}),
            _links(run, trace, span),
            _nanoseconds(span.start or span.end or 0),
        )
        for event in span.events:
            if attributes := event_attributes(event):
                recorded.add_event(event.type, attributes, _nanoseconds(trace.times[event.seq - 1]))
        if span.status != "skipped" and (span.error or span.status == "error"):
            cause = (span.error.message if self._content else span.error.code) if span.error else None
            recorded.set_status(StatusCode.ERROR, cause)
        return recorded


def _batches(spans: Iterable[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
    batch: list[ReadableSpan] = []
    size = 0
    for span in spans:
        chars = sum(len(value) for value in (span.attributes or {}).values() if isinstance(value, str))
        if batch and (len(batch) == SPANS_PER_REQUEST or size + chars > CHARS_PER_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(span)
        size += chars
    if batch:
        yield batch


def _identity(run_id: str, span: Span) -> SpanContext:
    return SpanContext(int(run_id, 16), int(exported_id(run_id, span.id), 16), is_remote=False)


def _links(run: Run, trace: Trace, span: Span) -> list[Link]:
    if span is trace.root and run.parent_id:
        return [Link(_identity(run.parent_id, span), {"oma.link.relation": "continued_from"})]
    return [Link(_identity(run.id, trace.tasks[task]), {"oma.link.relation": "depends_on"}) for task in span.depends_on]


def _nanoseconds(ms: float) -> int:
    return round(ms * 1000) * 1000
