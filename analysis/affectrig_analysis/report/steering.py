"""The report's section on an adaptive block: each participant's observations against the targets."""

import pandas as pd
from matplotlib.ticker import MaxNLocator

from affectrig.config.closed_loop import LIVE
from affectrig_analysis.execution.result_files import file_name
from affectrig_analysis.report.document import Element, Heading, Paragraph, figure, number, statistics_table
from affectrig_analysis.report.painter import GREY, SERIES, Painter
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.steering import SESSION_KEYS

PANELS_IN_A_FIGURE = 12


def steering_section(painter: Painter, rows: pd.DataFrame, statistics: Statistics) -> list[Element]:
    block, observe = rows.iloc[0][["block", "observe"]]
    name, axis = file_name("steering", block), "live estimate" if observe.lower() == LIVE else observe
    fits, visits = statistics[name].set_index(SESSION_KEYS), list(rows.groupby(SESSION_KEYS, sort=False))
    blocks: list[Element] = [Heading(f"Steering: {block}")]
    for policy, fitted in fits.dropna(subset="rmse").groupby("policy"):
        single, means = (number(fitted[column].mean()) for column in ("rmse", "rmse_of_means"))
        text = f"With {policy} (n = {len(fitted)}), the RMSE against the target averaged {single} in single trials"
        blocks.append(Paragraph(f"{text}, and {means} in the means of stretches after their first trials."))
    caption = (
        "The target, and what was observed in each trial. Above each panel are the least-squares parameters of "
        "y[t] = c + a·y[t−1] + b·u[t], in which y is the observation and u the stimulus's norm."
    )
    for first in range(0, len(visits), PANELS_IN_A_FIGURE):
        shown = visits[first : first + PANELS_IN_A_FIGURE]
        with painter.grid(len(shown), 3, 2.3) as sheet:
            for ax, ((participant, session), trials) in zip(sheet.axes, shown, strict=True):
                values = trials.set_index("trial")[["target", "observed"]].astype(float)
                fit, margin = fits.loc[participant, session], (trials["high"].max() - trials["low"].min()) / 20
                ax.step(values.index, values["target"], where="mid", color=GREY, label="target")
                ax.plot(values["observed"], marker="o", markersize=3, linewidth=0.8, color=SERIES[0], label="observed")
                visit = f", visit {session}" if rows["session"].nunique() > 1 else ""
                parameters = ", ".join(f"{symbol} = {number(fit[symbol])}" for symbol in "cab")
                ax.set(title=f"{participant}{visit}: {fit['policy']}\n{parameters}", xlabel="trial", ylabel=axis)
                ax.set_ylim(trials["low"].min() - margin, trials["high"].max() + margin)
                ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            sheet.legend()
        numbers = pd.concat(trials for _, trials in shown)[
            [*SESSION_KEYS, "trial", "stimulus", "target", "norm", "observed"]
        ]
        folded = f"Participants {shown[0][0][0]} to {shown[-1][0][0]}" if first else ""
        blocks.append(figure(f"{name}-{first // PANELS_IN_A_FIGURE + 1}", caption, sheet.svg, numbers, folded))
    return blocks + statistics_table(statistics, name, "Errors and parameters of each participant")
