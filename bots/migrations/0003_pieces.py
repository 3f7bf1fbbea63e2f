from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("bots", "0002_heard"),
    ]

    operations = [
        migrations.AddField(
            model_name="outgoing",
            name="parcel",
            field=models.UUIDField(
                help_text="Names the pieces of a file that is not here.", null=True
            ),
        ),
        migrations.CreateModel(
            name="Piece",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("parcel", models.UUIDField()),
                ("start", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("data", models.BinaryField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("parcel", "start"), name="one_piece")
                ],
            },
        ),
    ]
