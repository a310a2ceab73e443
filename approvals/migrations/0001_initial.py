import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import common.ids

TERMS = [
    "id",
    "run_id",
    "key",
    "kind",
    "task_id",
    "original_hash",
    "quorum",
    "named_reviewers",
    "barred_user_id",
    "expires_at",
]
TERMS_CHANGED = " OR ".join(f'OLD."{column}" IS DISTINCT FROM NEW."{column}"' for column in TERMS)
REQUEST_EXISTS = "EXISTS (SELECT 1 FROM approvals_approval WHERE id = OLD.approval_id)"


def refuse(when, message):
    return {
        "sqlite": f"SELECT RAISE(ABORT, '{message}') WHERE {when};",
        "postgresql": f"IF {when} THEN RAISE integrity_constraint_violation USING MESSAGE = '{message}'; END IF;",
    }


def delete_from(table):
    return dict.fromkeys(["sqlite", "postgresql"], f"DELETE FROM {table} WHERE approval_id = OLD.id;")


# None fires on INSERT, so rows can be copied between databases in any order. SQLite drops a table's
# triggers when a migration rebuilds it: such a migration must create them again.
TRIGGERS = {
    "decided_is_final": ("UPDATE", "approval", refuse("OLD.status <> 'pending'", "A closed request cannot change")),
    "terms_are_fixed": ("UPDATE", "approval", refuse(TERMS_CHANGED, "The terms of a request cannot change")),
    "votes_go_with_it": ("DELETE", "approval", delete_from("approvals_vote")),
    "edits_go_with_it": ("DELETE", "approval", delete_from("approvals_edit")),
    "votes_are_final": ("UPDATE", "vote", refuse("TRUE", "A vote cannot change")),
    "edits_are_final": ("UPDATE", "edit", refuse("TRUE", "An edit cannot change")),
    "votes_are_kept": ("DELETE", "vote", refuse(REQUEST_EXISTS, "A vote is deleted only with its request")),
    "edits_are_kept": ("DELETE", "edit", refuse(REQUEST_EXISTS, "An edit is deleted only with its request")),
}


def create_triggers(apps, editor):
    for name, (operation, model, bodies) in TRIGGERS.items():
        trigger = f"CREATE TRIGGER approvals_{name} AFTER {operation} ON approvals_{model} FOR EACH ROW"
        body = bodies[editor.connection.vendor]
        if editor.connection.vendor == "sqlite":
            editor.execute(f"{trigger} BEGIN {body.replace('IS DISTINCT FROM', 'IS NOT')} END")
        else:
            function = f"FUNCTION approvals_{name}()"
            editor.execute(
                f"CREATE OR REPLACE {function} RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$"
            )
            editor.execute(f"{trigger} EXECUTE {function}")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                ("medium", models.CharField(choices=[("email", "Email"), ("webhook", "Webhook")], max_length=8)),
                ("enabled", models.BooleanField(default=True)),
                ("requests", models.BooleanField(default=True)),
                (
                    "endings",
                    models.CharField(
                        choices=[("none", "Never"), ("failures", "Unless it succeeded"), ("all", "Always")],
                        default="failures",
                        max_length=8,
                    ),
                ),
                ("team_name", models.CharField(blank=True, max_length=100)),
                ("recipients", models.JSONField(blank=True, default=list)),
                ("people_concerned", models.BooleanField(default=False)),
                ("origin", models.CharField(blank=True, max_length=300)),
                ("url", models.TextField(blank=True)),
                ("secret", models.TextField(blank=True)),
                ("link_base", models.TextField(blank=True)),
                ("secrets_changed_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "notification destination",
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.CharField(default=common.ids.new_id, max_length=32, primary_key=True, serialize=False)),
                ("key", models.TextField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("plan", "Plan"),
                            ("revision", "Revision"),
                            ("task", "Task"),
                            ("round", "Round"),
                            ("tool", "Tool"),
                            ("recovery", "Recovery"),
                        ],
                        max_length=16,
                    ),
                ),
                ("task_id", models.CharField(blank=True, max_length=128)),
                ("original_hash", models.CharField(max_length=64)),
                ("quorum", models.PositiveSmallIntegerField(default=1)),
                ("named_reviewers", models.TextField(default="[]")),
                ("barred_user_id", models.IntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("version", models.PositiveIntegerField(default=1)),
                ("request_hash", models.CharField(max_length=64)),
                ("title", models.CharField(max_length=200)),
                ("detail", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("sent_back", "Sent back"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("code", models.CharField(blank=True, max_length=32)),
                ("decided_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("content", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.CharField(default=common.ids.new_id, max_length=32, primary_key=True, serialize=False)),
                (
                    "event",
                    models.CharField(
                        choices=[("approval.requested", "New request"), ("run.ended", "Run ended"), ("test", "Test")],
                        max_length=32,
                    ),
                ),
                ("approval_id", models.CharField(blank=True, max_length=32)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="runs.run"
                    ),
                ),
                (
                    "destination",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="approvals.destination",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Edit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("request_hash", models.CharField(max_length=64)),
                ("user_id", models.IntegerField()),
                ("reviewer", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("replaced", models.TextField()),
                (
                    "approval",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="edits",
                        to="approvals.approval",
                    ),
                ),
            ],
            options={
                "ordering": ["version"],
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("request_hash", models.CharField(max_length=64)),
                ("user_id", models.IntegerField()),
                ("reviewer", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "decision",
                    models.CharField(
                        choices=[("approve", "approved"), ("reject", "rejected"), ("revise", "sent back")], max_length=8
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "approval",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="votes",
                        to="approvals.approval",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["status", "id"], name="approvals_a_status_81e63a_idx"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["expires_at"], name="approvals_that_may_expire"
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(fields=("run", "key"), name="one_approval_per_step"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["pending", "approved", "rejected", "sent_back", "expired", "withdrawn"])
                ),
                name="approval_status_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["plan", "revision", "task", "round", "tool", "recovery"])),
                name="approval_kind_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(condition=models.Q(("quorum__gte", 1)), name="approval_needs_a_vote"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.CheckConstraint(
                condition=models.Q(("status", "pending"), ("decided_at__isnull", False), _connector="XOR"),
                name="only_pending_approvals_are_undated",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["state", "due_at"], name="approvals_d_state_8c5aa5_idx"),
        ),
        migrations.AddConstraint(
            model_name="edit",
            constraint=models.UniqueConstraint(fields=("approval", "version"), name="one_edit_per_version"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                fields=("approval", "version", "user_id"), name="one_vote_per_reviewer_and_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("decision", "approve"), _negated=True),
                fields=("approval",),
                name="one_rejection_ends_it",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.CheckConstraint(
                condition=models.Q(("decision__in", ["approve", "reject", "revise"])), name="vote_decision_is_known"
            ),
        ),
        migrations.RunPython(create_triggers, migrations.RunPython.noop),
    ]
