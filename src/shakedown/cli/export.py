import sys
from pathlib import Path

import click

from shakedown.cli.compare import label_from_option
from shakedown.cli.shared import filter_options, store_option
from shakedown.errors import InputError

_FORMATS = ("csv", "json", "parquet")


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: standard output.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(_FORMATS),
    help="Default: by the file's suffix, else csv.",
)
@label_from_option
@filter_options
@store_option
def export(
    sources: tuple[str, ...],
    output: Path | None,
    output_format: str | None,
    label_from: str | None,
    store: str | None,
    **filters: tuple[str, ...],
) -> None:
    """Write the table of measurements, a row for each."""
    from shakedown.files import write_atomically
    from shakedown.postprocess.export import encode
    from shakedown.postprocess.readers.gathering import Wanted
    from shakedown.postprocess.sources import load_sources, select
    from shakedown.postprocess.store import Store

    suffix = output.suffix.lower().removeprefix(".") if output else ""
    output_format = output_format or (suffix if suffix in _FORMATS else "csv")
    if output is None and output_format == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not text; name a file with -o")
    if output and not output.absolute().parent.is_dir():
        raise InputError(f"{output}: its folder does not exist; create it first")
    if output and any(Path(source).resolve() == output.resolve() for source in sources):
        raise InputError(f"{output} is also a source; write to another file")

    results = load_sources(sources, Store(store), Wanted(label_from))
    content = encode(select(results, filters).table, output_format)
    if output is None:
        click.echo(content, nl=False)
    elif output.is_symlink() or (output.exists() and not output.is_file()):
        # Renaming over a link or a device such as /dev/stdout would replace it.
        output.write_bytes(content)
    else:
        write_atomically(output, content)
