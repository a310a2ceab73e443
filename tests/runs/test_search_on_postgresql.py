"""PostgreSQL has an index of titles of its own."""

import random

from runs.search import STRETCH
from tests.support.teams import task, team

RARE = ["it's", "back\\slash", "c++", "a&b|!c:*", "Zq", "市场调研", "100%", "'", "\\"]
COPY = """
    INSERT INTO runs_run SELECT (jsonb_populate_record(runs_run, jsonb_build_object(
        'id', lpad(to_hex(place), 32, '0'), 'title', given, 'metadata', jsonb_build_object('odd', place %% 2)))).*
    FROM runs_run, unnest(%s::text[]) WITH ORDINALITY AS titles (given, place)"""


def titles_found(server, **filters):
    titles, cursor = [], ""
    while cursor is not None:
        page = server.api.get("/runs", params={**filters, "cursor": cursor, "limit": 200}).raise_for_status().json()
        titles += [run["title"] for run in page["items"]]
        cursor = page["nextCursor"]
    return titles


def test_words_are_found_however_short_rare_or_old_and_go_with_their_run(make_server):
    server, rng = make_server("scaled"), random.Random(1)
    run_id = server.run({"team": team(), "tasks": [task("Kept")]})["id"]
    old = [f"Legacy {' '.join(rng.sample(RARE, 2))} #{number}" for number in range(250)]
    stored = old + [f"Weekly report #{number}" for number in range(2 * STRETCH + 100)]
    server.sql(COPY, [stored])

    for words in [*RARE, "zQ LEGACY", "q", "调研", "++", "gac", "#7", "report #20", "77", "week", "absent", "yl"]:
        wanted = words.lower().split()
        matches = [(place, title) for place, title in enumerate(stored, 1) if all(w in title.lower() for w in wanted)]
        assert titles_found(server, q=words) == [title for _, title in reversed(matches)], words
        odd = [title for place, title in reversed(matches) if place % 2]
        assert titles_found(server, q=words, metadata="odd=1") == odd, words

    server.api.delete(f"/runs/{run_id}").raise_for_status()
    for table in ("runs_runtitle", "runs_runevent", "runs_task"):
        assert server.sql(f"SELECT 1 FROM {table} WHERE run_id = %s", [run_id]) == []
