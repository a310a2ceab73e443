"""On PostgreSQL, index titles as SQLite does: in a table of their own, by trigrams that short words can start.

pg_trgm serves neither short words nor punctuation, and its index was written again at most changes of a run's row.
"""

from django.db import migrations

STATEMENTS = [
    "DROP INDEX run_titles",
    "CREATE TABLE runs_runtitle (run_id varchar(32) NOT NULL, title tsvector NOT NULL)",
    """CREATE FUNCTION trigrams_of(title text) RETURNS tsvector LANGUAGE sql STABLE AS $$
        SELECT array_to_tsvector(ARRAY(
            SELECT lower(substr(word || '  ', place, 3))
            FROM regexp_split_to_table(title, ' ') word, generate_series(1, length(word)) place))
    $$""",
    "INSERT INTO runs_runtitle SELECT id, trigrams_of(title) FROM runs_run",
    # Not a B-tree, which the planner would walk in order however rare the words are.
    "CREATE INDEX titled_runs ON runs_runtitle USING hash (run_id)",
    "CREATE INDEX run_titles ON runs_runtitle USING gin (title) WITH (gin_pending_list_limit = 128)",
]
TRIGGERS = [
    ("index_title", "INSERT", "INSERT INTO runs_runtitle VALUES (NEW.id, trigrams_of(NEW.title))"),
    ("unindex_title", "DELETE", "DELETE FROM runs_runtitle WHERE run_id = OLD.id"),
]


def create(apps, schema_editor):
    if schema_editor.connection.vendor != "postgresql":
        return
    for statement in STATEMENTS:
        schema_editor.execute(statement)
    for name, event, body in TRIGGERS:
        function = f"RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NULL; END $$"
        schema_editor.execute(f"CREATE FUNCTION {name}() {function}")
        schema_editor.execute(f"CREATE TRIGGER {name} AFTER {event} ON runs_run FOR EACH ROW EXECUTE FUNCTION {name}()")


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_search")]

    operations = [migrations.RunPython(create)]
