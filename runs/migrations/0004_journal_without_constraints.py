from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_title_trigrams")]

    operations = [
        migrations.AlterField(
            model_name=model,
            name="run",
            field=models.ForeignKey(
                db_constraint=False, db_index=False, on_delete=models.CASCADE, related_name=related, to="runs.run"
            ),
        )
        for model, related in [("runevent", "events"), ("task", "tasks")]
    ]
