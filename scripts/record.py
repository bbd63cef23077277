"""`scoutgym record`."""

from functools import partial
from typing import Annotated

import typer
from typer import Option

from .options import Env, Seed, env_keywords


def record(
    context: typer.Context,
    dataset: Annotated[str, Option(metavar="ID", help="Such as scoutgym/office/dp-v0.")],
    env: Env = "SonarExplore-v0",
    policy: Annotated[str, Option(metavar="NAME", help="Any that compare takes.")] = "dp",
    episodes: Annotated[int, Option(metavar="N", help="How many to record.")] = 10,
    seed: Seed = 0,
) -> None:
    """Record a policy's episodes as a Minari data set.

    It goes where Minari looks: MINARI_DATASETS_PATH, or ~/.minari/datasets. Any other option is a
    keyword of the env.
    """
    from rich.progress import track

    from ..policies import record_dataset

    recorded = record_dataset(
        dataset,
        env,
        policy,
        episodes=episodes,
        seed=seed,
        progress=partial(track, description="Episodes", transient=True),
        **env_keywords(context.args),
    )
    print(
        f"Wrote {recorded.total_episodes:,} episodes, {recorded.total_steps:,} steps, "
        f"to {recorded.storage.data_path}\nLoad them with minari.load_dataset({dataset!r})"
    )
