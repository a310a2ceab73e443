"""SQLite drops what Django does not know of whenever a migration rebuilds a table, as most changes to a column do.

If a test here fails, the new migration must create the missing triggers and indexes again, after its change.
"""

from importlib import import_module

import pytest

from common.db import rows_of

TRIGGERS = {
    "runs_run": {"label_run", "unlabel_run", "tally_new_run", "tally_run", "index_title", "unindex_title"},
    "auditlog_logentry": {"index_subject", "unindex_subject"},
    "approvals_approval": {
        "approvals_decided_is_final",
        "approvals_terms_are_fixed",
        "approvals_votes_go_with_it",
        "approvals_edits_go_with_it",
    },
    "approvals_vote": {"approvals_votes_are_final", "approvals_votes_are_kept"},
    "approvals_edit": {"approvals_edits_are_final", "approvals_edits_are_kept"},
}


def test_every_trigger_outlives_the_migrations(db):
    found = rows_of("SELECT tbl_name, name FROM sqlite_master WHERE type = 'trigger'")
    assert set(found) == {(table, name) for table, names in TRIGGERS.items() for name in names}


@pytest.mark.parametrize("migration", ["runs.migrations.0002_search", "omaweb.accounts.migrations.0002_audit_search"])
def test_every_index_that_was_written_in_sql_outlives_the_migrations(db, migration):
    found = {sql for (sql,) in rows_of("SELECT sql FROM sqlite_master WHERE type = 'index'")}
    assert set(import_module(migration).INDEXES) <= found
