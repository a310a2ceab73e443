"""The tables of runs/search_models.py, the triggers that fill them, and the indexes behind the run filters.

SQLite drops all but the tables whenever a migration rebuilds runs_run. Such a migration must create them again.
"""

from django.db import migrations, models

# Most start with `background`, so that fifty thousand eval cases do not stand between a list and people's runs.
# Those with a status hold ended runs only, so a run is written to them once.
INDEXES = [
    "CREATE INDEX listed_runs ON runs_run (background, id)",
    "CREATE INDEX listed_by_team ON runs_run (background, team_name, id)",
    "CREATE INDEX listed_by_person ON runs_run (background, started_by_id, id)",
    "CREATE INDEX listed_by_both ON runs_run (background, team_name, started_by_id, id)",
    "CREATE INDEX ended_runs ON runs_run (background, status, id) WHERE ended_at IS NOT NULL",
    "CREATE INDEX ended_by_team ON runs_run (background, team_name, status, id) WHERE ended_at IS NOT NULL",
    "CREATE INDEX ended_by_person ON runs_run (background, started_by_id, status, id) WHERE ended_at IS NOT NULL",
    "CREATE INDEX child_runs ON runs_run (parent_id, id) WHERE parent_id > ''",
]


def tally(row, sign, day, shard):
    return f"""
        INSERT INTO runs_runtally (day, shard, runs, failures, tokens, cost, unpriced)
        SELECT {day.format(row)}, {shard},
            {sign} * CAST(NOT {row}.background AS INTEGER),
            {sign} * CAST(NOT {row}.background AND {row}.status IN ('error', 'timeout', 'budget_exhausted') AS INTEGER),
            {sign} * ({row}.input_tokens + {row}.output_tokens),
            {sign} * COALESCE({row}.cost, 0),
            {sign} * CAST({row}.cost IS NULL AS INTEGER)
        WHERE {row}.ended_at IS NOT NULL
        ON CONFLICT (day, shard) DO UPDATE SET
            runs = runs_runtally.runs + excluded.runs,
            failures = runs_runtally.failures + excluded.failures,
            tokens = runs_runtally.tokens + excluded.tokens,
            cost = runs_runtally.cost + excluded.cost,
            unpriced = runs_runtally.unpriced + excluded.unpriced;"""


def triggers(labels, day, shard):
    """Name, event, condition and body of the triggers that both databases have."""
    ended, labelled = "NEW.ended_at IS NOT NULL", "{}.metadata <> '{{}}'"
    add_labels = f"INSERT INTO runs_runlabel (label, run_id) SELECT DISTINCT label, NEW.id FROM ({labels('NEW')}) l;"
    drop_labels = f"DELETE FROM runs_runlabel WHERE run_id = OLD.id AND label IN ({labels('OLD')});"
    count, uncount = tally("NEW", 1, day, shard), tally("OLD", -1, day, shard)
    return [
        ("label_run", "INSERT", labelled.format("NEW"), add_labels),
        ("unlabel_run", "DELETE", labelled.format("OLD"), drop_labels),
        ("tally_new_run", "INSERT", ended, count),
        ("tally_run", "UPDATE OF ended_at, status, cost, input_tokens, output_tokens", ended, uncount + count),
    ]


def sqlite():
    def labels(row):
        return f"""
            SELECT substr(entry.key || '=' || iif(member.type IN ('true', 'false'), member.type, member.atom), 1, 500)
                AS label
            FROM json_each({row}.metadata) entry, json_each({row}.metadata, '$."' || entry.key || '"') member
            WHERE member.atom IS NOT NULL"""

    def rowid(row):
        digits = (f"(instr('123456789abcdef', substr({row}.id, {16 - n}, 1)) << {4 * n})" for n in range(16))
        return " + ".join(digits)

    values = f"{rowid('NEW')}, NEW.id, NEW.title || '  '"
    add_title = f"INSERT OR REPLACE INTO runs_runtitle (rowid, run_id, title) VALUES ({values});"
    yield "CREATE VIRTUAL TABLE runs_runtitle USING fts5(run_id UNINDEXED, title, tokenize=trigram, columnsize=0)"
    yield "CREATE VIRTUAL TABLE runs_runtrigram USING fts5vocab(runs_runtitle, instance)"
    for name, event, condition, body in [
        *triggers(labels, "date({}.ended_at)", "0"),
        ("index_title", "INSERT", "true", add_title),
        ("unindex_title", "DELETE", "true", f"DELETE FROM runs_runtitle WHERE rowid = {rowid('OLD')};"),
    ]:
        yield f"CREATE TRIGGER {name} AFTER {event} ON runs_run WHEN {condition} BEGIN {body} END"


def postgresql():
    def labels(row):
        return f"""
            SELECT left(entry.key || '=' || (member #>> '{{}}'), 500) AS label
            FROM jsonb_each({row}.metadata) entry, jsonb_path_query(entry.value, 'lax $[*] ? (@ != null)') member"""

    yield "CREATE EXTENSION IF NOT EXISTS pg_trgm"
    yield "CREATE INDEX run_titles ON runs_run USING gin (title gin_trgm_ops) WITH (gin_pending_list_limit = 128)"
    for name, event, condition, body in triggers(labels, "({}.ended_at AT TIME ZONE 'UTC')::date", "pg_backend_pid()"):
        yield f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$"
        when = f"AFTER {event} ON runs_run FOR EACH ROW WHEN ({condition})"
        yield f"CREATE TRIGGER {name} {when} EXECUTE FUNCTION {name}()"


def create(apps, schema_editor):
    own = sqlite if schema_editor.connection.vendor == "sqlite" else postgresql
    for statement in [*INDEXES, *own()]:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="RunLabel",
            fields=[
                ("pk", models.CompositePrimaryKey("label", "run_id", primary_key=True, serialize=False)),
                ("label", models.CharField(max_length=500)),
                ("run_id", models.CharField(max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="RunTitle",
            fields=[("rowid", models.BigIntegerField(primary_key=True, serialize=False))],
            options={"managed": False},
        ),
        migrations.CreateModel(
            name="RunTally",
            fields=[
                ("pk", models.CompositePrimaryKey("day", "shard", primary_key=True, serialize=False)),
                ("day", models.DateField()),
                ("shard", models.IntegerField()),
                ("runs", models.BigIntegerField()),
                ("failures", models.BigIntegerField()),
                ("tokens", models.BigIntegerField()),
                ("cost", models.FloatField()),
                (
                    "unpriced",
                    models.BigIntegerField(help_text="Runs whose cost is unknown, and so missing from `cost`."),
                ),
            ],
        ),
        migrations.RunPython(create),
    ]
