from tests.omaweb.helpers import one_task
from tests.runs.viewer.test_otlp import Receiver
from tests.support.waiting import eventually


def test_traces_wait_for_a_collector_that_is_away_for_longer_than_the_sdk_would_try(make_server):
    with Receiver() as collector:
        server = make_server(env={"OMAWEB_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "0.5"})
        runs = [server.run(one_task()) for _ in range(2)]
        eventually(lambda: "retrying in" in server.log.read_text())
        collector.status = 503
        collector.start()
        try:
            eventually(lambda: server.log.read_text().count("retrying in") > 2 and collector.bodies)
            collector.status = 200
            collector.bodies.clear()
            eventually(lambda: all(map(collector.spans_of, runs)))
        finally:
            collector.shutdown()
    assert "did not take" not in server.log.read_text()
