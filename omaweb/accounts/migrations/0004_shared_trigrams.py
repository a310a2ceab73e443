"""Index the audit log's subjects as run titles are, so that common/text_search.py reads both.

On SQLite the index now ignores the case of every letter, and not only of ASCII's.
"""

from django.db import migrations

SQLITE = [
    "DROP TRIGGER index_subject",
    "DROP TRIGGER unindex_subject",
    "DROP TABLE audit_subjects",
    "CREATE VIRTUAL TABLE audit_subjects USING fts5(subject, tokenize=trigram, content='', columnsize=0)",
    "INSERT INTO audit_subjects (rowid, subject) SELECT id, object_repr || '  ' FROM auditlog_logentry",
    """CREATE TRIGGER index_subject AFTER INSERT ON auditlog_logentry BEGIN
        INSERT INTO audit_subjects (rowid, subject) VALUES (NEW.id, NEW.object_repr || '  ');
    END""",
    """CREATE TRIGGER unindex_subject AFTER DELETE ON auditlog_logentry BEGIN
        INSERT INTO audit_subjects (audit_subjects, rowid, subject) VALUES ('delete', OLD.id, OLD.object_repr || '  ');
    END""",
]

POSTGRESQL = [
    "DROP INDEX audit_short_parts",
    "DROP FUNCTION short_parts",
    "ALTER FUNCTION trigrams_of IMMUTABLE PARALLEL SAFE",
    "CREATE INDEX audit_trigrams ON auditlog_logentry"
    " USING gin (trigrams_of(object_repr)) WITH (gin_pending_list_limit = 64)",
    "ANALYZE auditlog_logentry",
]


def create(apps, schema_editor):
    for statement in SQLITE if schema_editor.connection.vendor == "sqlite" else POSTGRESQL:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_audit_statistics"), ("runs", "0003_title_trigrams")]

    operations = [migrations.RunPython(create)]
