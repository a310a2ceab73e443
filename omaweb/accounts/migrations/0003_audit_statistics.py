"""Tell PostgreSQL's planner which actors, kinds and actions occur together.

It would take them for independent, and walk the index of one in search of a combination that never occurs.
"""

from django.db import migrations

STATISTICS = "CREATE STATISTICS audit_combinations (mcv) ON actor_id, content_type_id, action FROM auditlog_logentry"


def create(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(STATISTICS)
        schema_editor.execute("ANALYZE auditlog_logentry")


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_audit_search")]

    operations = [migrations.RunPython(create)]
