"""`scoutgym train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ..envs.common.checks import check_number, require_extra
from ..policies.env_registry import env_id
from ..policies.registry import parse_policy
from .options import env_keywords, parse_worlds

Count = int | None


def train(
    context: typer.Context,
    env: Annotated[str | None, Option(metavar="ID", help="[default: SonarExplore-v0]")] = None,
    out: Annotated[
        Path | None, Option(metavar="PATH", help="The run's folder. [default: runs/ENV-ALGORITHM]")
    ] = None,
    algorithm: Annotated[str | None, Option(metavar="NAME", help="ppo, dqn or sac.")] = None,
    actions: Annotated[
        str | None, Option(metavar="KIND", help="With sonar: discrete, continuous or waypoint.")
    ] = None,
    network: Annotated[
        str | None, Option(metavar="KIND", help="cnn on the map, or recurrent. They use any GPU.")
    ] = None,
    eval_world: Annotated[
        list[str] | None, Option(metavar="WORLD", help="Held-out plans to evaluate on. Repeatable.")
    ] = None,
    steps: Annotated[Count, Option(metavar="N", help="Decisions to learn from.")] = None,
    envs: Annotated[Count, Option(metavar="N", help="Envs side by side.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the network and its episodes.")] = 0,
    evaluations: Annotated[Count, Option(metavar="N", help="During the run. [default: 10]")] = None,
    episodes: Annotated[Count, Option(metavar="N", help="In an evaluation. [default: 8]")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Such as learning_rate=1e-3. Repeatable."),
    ] = None,
    networks: Annotated[
        bool, Option("--networks", help="Train the map's networks R and C into the file --out.")
    ] = False,
    foresight: Annotated[
        bool, Option("--foresight", help="Train lookahead's network into the file --out.")
    ] = False,
) -> None:
    """Train an agent with Stable-Baselines3, or resume its run.

    What is left out takes its tuned value. Give the folder to compare, play or rollout as --policy.
    Any other option is a keyword of the env.
    """
    given = {"algorithm": algorithm, "actions": actions, "steps": steps, "envs": envs}
    given |= {"network": network, "evaluations": evaluations, "episodes": episodes}
    given["eval_world"] = parse_worlds(eval_world) if eval_world else None
    choices: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    choices |= parse_policy(",".join(["--set", *(settings or [])]))[1]
    if networks or foresight:
        if env or choices or context.args or (networks and foresight):
            raise ValueError("--networks or --foresight takes only --seed and --out.")
        out = Path(out or ("networks.json" if networks else "foresight.safetensors")).expanduser()
        check_number("seed", seed, 0, 2**32 - 1)
        if out.exists():
            raise FileExistsError(f"{out} exists. Remove it, or give another file as --out.")
        require_extra("rl", "torch")
        (_train_networks if networks else _train_foresight)(seed, out)
        return
    full = env_id(env or "SonarExplore-v0")
    name = "-".join(filter(None, (full.rpartition("/")[2], actions, network, algorithm or "ppo")))
    out = out or Path("runs", name)
    _train_agent(full, out, env_keywords(context.args), {"seed": seed} | choices)
    command = ["--env", full.removeprefix("scoutgym/"), "--policy", str(out)]
    print(f"The agent is in {out}. Next:")
    print("  scoutgym compare", shlex.join([*command, *_on_worlds(context.args, eval_world)]))
    print("  tensorboard --logdir", shlex.quote(str(out)))


def _on_worlds(arguments: list[str], worlds: list[str] | None) -> list[str]:
    """A run's env keywords, with any held-out `worlds` in place of its own."""
    if not worlds:
        return arguments
    from ..envs.sonar.worlds import GENERATORS, is_named

    dropped = {"--world"} | (set() if GENERATORS.keys() & worlds else {"--area"})
    dropped |= {"--resolution"} if all(w in GENERATORS or is_named(w) for w in worlds) else set()
    kept, flag = [], ""
    for word in arguments:
        flag = word.partition("=")[0] if word.startswith("--") else flag
        kept += [word] * (flag not in dropped)
    return kept + [word for world in worlds for word in ("--world", world)]


def _train_agent(env: str, out: Path, keywords: dict[str, Any], choices: dict[str, Any]) -> None:
    from rich.progress import MofNCompleteColumn, Progress

    from ..policies.training.run import train

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), transient=True) as bar:
        task, shown = bar.add_task("Training", total=None), []

        def show(done: int, total: int, evaluation: dict[str, float]) -> None:
            bar.update(task, completed=done, total=total)
            if evaluation not in shown:
                shown.append(evaluation)
                figures = (
                    f"{name.replace('_', ' ')} {value:,}" for name, value in evaluation.items()
                )
                print(*figures, sep="   ", flush=True)

        try:
            train(env, out, keywords=keywords, progress=show, **choices)
        except KeyboardInterrupt:
            print(f"Stopped. The same command resumes the run in {out}.")
            raise typer.Exit(130) from None


def _train_networks(seed: int, out: Path) -> None:
    from ..envs.sonar.belief.networks import save_networks
    from ..policies.sonar.networks_training import train_networks

    print("Training R and C. This takes a minute or two.", flush=True)
    save_networks(train_networks(seed), out)
    print(f'Wrote {out}. Use it with gym.make(..., networks="{out}").')


def _train_foresight(seed: int, out: Path) -> None:
    from ..policies.sonar.lookahead.foresight import save_foresight
    from ..policies.sonar.lookahead.training import train_foresight

    print("Training lookahead's networks. This takes 6 GB, and half an hour or more.", flush=True)
    for number, foresight in enumerate(train_foresight(seed), 1):
        save_foresight(foresight, out)
        print(f"Finished round {number}.", flush=True)
    print(f"Wrote {out}. Use it with --policy lookahead,foresight={out}")
