"""What keeps lists and charts fast however many runs there are. Triggers on the runs table write all of it."""

from django.db import models

LABEL_CHARS = 500


class RunLabel(models.Model):
    """One `key=value` of a run's metadata. An array has one for each member."""

    pk = models.CompositePrimaryKey("label", "run_id")
    label = models.CharField(max_length=LABEL_CHARS)
    run_id = models.CharField(max_length=32)


class RunTitle(models.Model):
    """The trigram index of titles: an FTS5 table on SQLite. On PostgreSQL, `title` is a tsvector of its trigrams."""

    rowid = models.BigIntegerField(primary_key=True, help_text="The first 16 hex digits of the run's id.")
    run_id = models.CharField(max_length=32)
    title = models.TextField()

    class Meta:
        managed = False


class RunTally(models.Model):
    """Totals of the runs that ended on a day (UTC). They outlive the runs.

    Eval cases count toward spend only. Each PostgreSQL connection has its own `shard`, so no worker waits for another.
    """

    pk = models.CompositePrimaryKey("day", "shard")
    day = models.DateField()
    shard = models.IntegerField()
    runs = models.BigIntegerField()
    failures = models.BigIntegerField()
    tokens = models.BigIntegerField()
    cost = models.FloatField()
    unpriced = models.BigIntegerField(help_text="Runs whose cost is unknown, and so missing from `cost`.")
