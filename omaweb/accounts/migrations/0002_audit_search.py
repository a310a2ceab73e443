"""The indexes behind the audit log's filters, which omaweb/accounts/audit_search.py reads.

SQLite drops the indexes and triggers whenever django-auditlog rebuilds its table. A migration that follows such an
upgrade must create them again.
"""

from itertools import combinations

from django.db import migrations

FILTERED = ["actor_id", "content_type_id", "action"]
INDEXES = [
    f"CREATE INDEX audit_by_{'_'.join([*columns, 'time'])} ON auditlog_logentry"
    f" ({', '.join([*columns, 'timestamp', 'id'])})"
    for size in range(len(FILTERED) + 1)
    for columns in combinations(FILTERED, size)
]

# Two spaces follow each subject, so that a trigram starts wherever one or two characters occur.
SQLITE = [
    "CREATE VIRTUAL TABLE audit_subjects"
    " USING fts5(subject, tokenize='trigram case_sensitive 1', content='', columnsize=0)",
    "CREATE VIRTUAL TABLE audit_trigrams USING fts5vocab(audit_subjects, instance)",
    "INSERT INTO audit_subjects (rowid, subject) SELECT id, upper(object_repr) || '  ' FROM auditlog_logentry",
    """CREATE TRIGGER index_subject AFTER INSERT ON auditlog_logentry BEGIN
        INSERT INTO audit_subjects (rowid, subject) VALUES (NEW.id, upper(NEW.object_repr) || '  ');
    END""",
    """CREATE TRIGGER unindex_subject AFTER DELETE ON auditlog_logentry BEGIN
        INSERT INTO audit_subjects (audit_subjects, rowid, subject)
        VALUES ('delete', OLD.id, upper(OLD.object_repr) || '  ');
    END""",
]

POSTGRESQL = [
    "CREATE EXTENSION IF NOT EXISTS pg_trgm",
    """CREATE FUNCTION short_parts(whole text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
        SELECT array_agg(substr(whole, start, size))
        FROM generate_series(1, length(whole)) start, generate_series(1, 2) size
    $$""",
    "CREATE INDEX audit_subjects ON auditlog_logentry"
    " USING gin (upper(object_repr) gin_trgm_ops) WITH (gin_pending_list_limit = 64)",
    "CREATE INDEX audit_short_parts ON auditlog_logentry"
    " USING gin (short_parts(upper(object_repr))) WITH (gin_pending_list_limit = 64)",
]


def create(apps, schema_editor):
    for statement in INDEXES + (SQLITE if schema_editor.connection.vendor == "sqlite" else POSTGRESQL):
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("auditlog", "0017_add_actor_email")]

    operations = [migrations.RunPython(create)]
