"""`scoutgym benchmark`."""

from typing import Annotated

from typer import Argument, Option


def benchmark(
    groups: Annotated[
        list[str] | None,
        Argument(
            metavar="[GROUP]...",
            help="sonar, wrappers, interaction, vector, policies, planning, loading, resets, "
            "drawing, start; the slow ones, commands, training, sharing and cold; or all.  "
            "[default: all but the slow ones]",
        ),
    ] = None,
    only: Annotated[
        str, Option(metavar="TEXT", help="Only the rows whose name contains this.")
    ] = "",
    seconds: Annotated[
        float, Option(metavar="S", help="How long to time each row. Longer is steadier.")
    ] = 0.4,
) -> None:
    """Time everything that you wait for, beside yardsticks."""
    from . import table

    table.benchmark(groups or (), only, seconds)
