"""Pictures of learning curves."""

import os
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ...envs.common.files import atomic
from .agent import Agent


def draw_curves(agents: Mapping[str, Agent], path: str | os.PathLike[str]) -> None:
    """Write a panel for each agent: its mean returns, against the steps of training."""
    figure = Figure((1 + 3 * len(agents), 3), layout="constrained")
    panels = figure.subplots(1, len(agents), squeeze=False)[0]
    for panel, (name, agent) in zip(panels, agents.items(), strict=True):
        steps, returns = ([row[key] for row in agent.curve] for key in ("steps", "return"))
        panel.plot(steps, returns, marker="o", markersize=3, label="evaluation")
        if rows := [row for row in agent.curve if "training_return" in row]:
            steps, returns = ([row[key] for row in rows] for key in ("steps", "training_return"))
            panel.plot(steps, returns, marker="o", markersize=3, label="training")
            panel.legend(frameon=False)
        panel.set_title(name, parse_math=False)
        panel.set_xlabel(f"steps, in {agent.curve[-1]['cpu_seconds'] / 60:.1f} CPU minutes")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    panels[0].set_ylabel("mean return")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=100)
