"""`claudefs schema`."""

from claudefs.base import codec
from claudefs.base.errors import unknown_name
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command


@command(None, needs_root=False)
@options.argument("record", completes="record", required=False)
def schema(app: App, record: str | None) -> None:
    """Print the JSON Schema of what --json prints.

    $ claudefs schema event | jq '.properties.kind.enum'
    $ claudefs schema | jq '."$defs" | keys'  # the records' names

    RECORD is one kind of JSON object, such as `session` or `event`. Without it, you get all of
    them.
    """
    from claudefs.model.schema import RECORDS, schema_of

    name = None
    if record is not None:
        # The docs' spellings work too, such as "Usage row".
        name = "-".join(record.lower().replace("_", " ").split()).removesuffix("-row")
        if name not in RECORDS:
            raise unknown_name("record", record, (), f"choose from {', '.join(RECORDS)}")
    app.out.json(codec.dumps(schema_of(name), indent=app.out.form != "ndjson") + b"\n")
