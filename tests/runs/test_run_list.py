import random
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.utils import timezone

from runs import search
from runs.activity import last_days
from runs.models import UNFINISHED, Run
from runs.search import RunFilter, page_of_runs
from runs.search_models import RunLabel, RunTitle

START = datetime(2026, 3, 1, tzinfo=UTC)


def stored(hours=0, status="ok", **fields):
    created = START + timedelta(hours=hours)
    run_id = f"{int(created.timestamp() * 10**6):014x}{random.getrandbits(72):018x}"
    ended = None if status in UNFINISHED else created
    return Run(id=run_id, created_at=created, **{"title": "t", "status": status, "ended_at": ended, **fields})


def every_page(wanted, limit):
    runs, cursor = page_of_runs(wanted, None, limit)
    while cursor:
        more, cursor = page_of_runs(wanted, cursor, limit)
        runs += more
    return runs


def titles(**filters):
    return [run.title for run in every_page(RunFilter.parse(filters), 50)]


def test_any_mix_of_filters_pages_through_exactly_the_runs_that_match(user_with, monkeypatch):
    monkeypatch.setattr(search, "PROBE", 5)
    rng, people, words = random.Random(1), [user_with("viewer") for _ in range(2)], ["Report", "ÉTÉ", "q3", "市场调研"]
    runs = Run.objects.bulk_create(
        stored(
            hours,
            rng.choice(["ok", "error", "suspended"]),
            title=" ".join(rng.sample(words, 2)),
            team_name=rng.choice("ab"),
            started_by=rng.choice(people),
            metadata={"env": rng.choice(["dev", "prod"])},
            parent_id=rng.choice(["", "p"]),
            background=rng.random() < 0.3,
        )
        for hours in range(150)
    )
    conditions = {
        "q": (
            ["port", "été", "Q3 report", "市场", "调研", "É", "rt", "zz", "场调研"],
            lambda run, q: all(w in run.title.lower() for w in q.lower().split()),
        ),
        "team": ("ab", lambda run, team: run.team_name == team),
        "status": (["ok", "suspended"], lambda run, status: run.status == status),
        "person": ([people[0].username, "nobody"], lambda run, name: run.started_by.username == name),
        "metadata": ([["env=prod"]], lambda run, _: run.metadata["env"] == "prod"),
        "parent": ("p", lambda run, parent: run.parent_id == parent),
        "since": (["2026-03-02"], lambda run, _: run.created_at.day >= 2),
        "until": (["2026-03-05"], lambda run, _: run.created_at.day <= 5),
    }
    for _ in range(60):
        given = {name: rng.choice(conditions[name][0]) for name in rng.sample(list(conditions), rng.randint(0, 3))}
        wanted = RunFilter.parse({**given, "background": rng.random() < 0.5})
        expected = [
            run
            for run in reversed(runs)
            if (wanted.background or not run.background) and all(conditions[k][1](run, v) for k, v in given.items())
        ]
        assert every_page(wanted, 11) == expected, given


@pytest.mark.parametrize("text", ['say "hi"', "100%", "a_b", "c++ (x)", "NOT", "title:*", "back\\slash"])
def test_search_text_is_never_syntax(db, text):
    Run.objects.bulk_create([stored(0, title=f"about {text} here"), stored(1, title="about axb 1000 cc x here")])
    assert titles(q=text) == [f"about {text} here"]


@pytest.mark.parametrize("label", ["n=3", "on=true", "a.b=x=y", "tags=two", " n = 3 "])
def test_metadata_of_every_type_is_found(db, label):
    metadata = {"n": 3, "on": True, "a.b": "x=y", "tags": ["one", "two", "two"]}
    Run.objects.bulk_create([stored(0, title="yes", metadata=metadata), stored(1, metadata={"n": 33})])
    assert titles(metadata=[label]) == ["yes"]


def test_an_id_finds_its_run_even_if_it_is_an_eval_case(db):
    (run,) = Run.objects.bulk_create([stored(background=True)])
    assert (titles(), titles(q=run.id)) == ([], ["t"])


def test_a_deleted_run_leaves_nothing_to_search(db):
    Run.objects.create(title="private words", metadata={"who": ["a", "b"]}).delete()
    assert (RunLabel.objects.count(), RunTitle.objects.count()) == (0, 0)


def test_a_run_is_tallied_once_when_it_ends(db):
    runs = [Run.objects.create(cost=cost, input_tokens=5, background=cost == 4) for cost in (1, 2, 4, None, 8)]
    for run, status in zip(runs, ["ok", "timeout", "error", "cancelled"], strict=False):
        run.status, run.ended_at = status, timezone.now()
        run.save()
        run.save()
    assert last_days(2)[1][1:] == (3, 1, 20, 7, 1)


def steps_to_show(client, url):
    """Instructions that SQLite executes, which unlike time is the same on every machine."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 100)
    assert client.get(url).status_code == 200
    connection.connection.set_progress_handler(None, 0)
    return len(steps)


def test_the_work_for_a_page_does_not_grow_with_the_runs_stored(client, user_with):
    client.force_login(user := user_with("operator", name="olga"))
    queries = [
        "",
        "q=common",
        "q=absent",
        "q=zz",
        "team=a&status=error",
        "person=olga&team=b",
        "status=queued",
        "parent=p",
    ]
    queries += ["metadata=env=prod", "metadata=env=dev", "until=2026-03-05&q=common", "q=common&status=timeout"]
    urls, work = ["/", *(f"/runs?{query}" for query in queries)], []
    for hours in (range(300), range(300, 6000)):
        fields = {"title": "common", "team_name": "a", "started_by": user, "metadata": {"env": "prod"}}
        Run.objects.bulk_create(stored(hour, ended_at=START, **fields) for hour in hours)
        work.append({url: steps_to_show(client, url) for url in urls})
    assert [url for url in urls if work[1][url] > 1.5 * work[0][url] + 10] == []


@pytest.fixture
def viewer(client, user_with):
    client.force_login(user_with("viewer"))
    return client


def test_the_next_page_keeps_the_filters(viewer):
    Run.objects.bulk_create(stored(i, title=f"<b>run {i}", team_name="ab"[i % 2]) for i in range(102))
    first = viewer.get("/runs?team=a").text
    assert first.count("&lt;b&gt;run") == 50
    second = viewer.get(re.search(r'href="([^"]+)" rel="next"', first)[1].replace("&amp;", "&")).text
    assert re.findall(r"&lt;b&gt;run \d+", second) == ["&lt;b&gt;run 0"]


@pytest.mark.parametrize("bad", [{"status": "done"}, {"since": "March"}, {"metadata": "env"}, {"cursor": "x"}])
def test_a_bad_filter_is_named_and_the_others_stay_filled_in(viewer, bad):
    response = viewer.get(f"/runs?q=kept&{urlencode(bad)}")
    assert response.status_code == 422
    assert f"<div>{next(iter(bad))}" in response.text
    assert 'value="kept"' in response.text


@pytest.mark.parametrize("query", ["since=0001-01-01&q=abc", "until=9999-12-31&q=abc"])
def test_extreme_filters_find_nothing_rather_than_fail(viewer, query):
    assert "No run matches" in viewer.get(f"/runs?{query}").text
