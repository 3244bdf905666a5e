"""The dependent variables that are tested: each named measure, answer, mean rating and main feature, in each block."""

from dataclasses import dataclass

import pandas as pd

ROLES = ("measure", "answer", "rating", "feature")
"""The roles in the codebook that make a column a dependent variable, in the order in which they are reported."""
VISIT = "visit"
STANDARDISED_UNITS = ("z", "T")


@dataclass(frozen=True)
class DependentVariable:
    """One dependent variable in one block."""

    block: str
    name: str
    role: str
    unit: str
    rows: pd.DataFrame
    """The analysed trials that have a `value`, with their `participant`, `stimulus`, `trial` and factors.

    A standardised measure also has its `raw` value.
    """
    factors: dict[str, str]
    """The name of each possible factor, with its column in data.csv."""
    is_averaged: bool = False
    """Whether the rows come from averages.csv, because the measure is taken from each condition's average waveform."""

    @property
    def is_standardised(self) -> bool:
        """Whether it is a z-score or a T-score within each participant."""
        return "raw" in self.rows

    @property
    def title(self) -> str:
        """Its name as the report gives it."""
        if self.name in ("hbo_change", "hbr_change"):
            return f"Hb{self.name[2].upper()}"
        return (
            self.name.removesuffix("_change").removesuffix("_log_ratio").replace("_", " ")
            if self.role in ("feature", "rating")
            else self.name
        )


def stimulus_column(data: pd.DataFrame) -> str:
    """The column of data.csv that identifies a stimulus by its content."""
    return "stimulus_content" if "stimulus_content" in data else "stimulus"


def variables_of(data: pd.DataFrame, codebook: pd.DataFrame, averages: pd.DataFrame) -> list[DependentVariable]:
    """List the variables, from the tables of data.csv, codebook.csv and averages.csv."""
    conditions = codebook.loc[codebook["role"] == "factor", "column"]
    factors = {"label": "label"} | {name: name for name in conditions} | {VISIT: "session"}
    variables, of_waveform = [], averages[averages["of"] == "average waveform"]
    for role in ROLES:
        for name, unit in codebook.loc[codebook["role"] == role, ["column", "unit"]].itertuples(index=False):
            if is_averaged := (of_waveform["measure"] == name).any():
                table = of_waveform[of_waveform["measure"] == name].assign(stimulus="", trial=0)
            else:
                table = data[["participant", "block", "trial", *factors.values()]]
                table = table.assign(value=data[name].astype(float), stimulus=data[stimulus_column(data)])
                if unit in STANDARDISED_UNITS and f"{name}_raw" in data:
                    table["raw"] = data[f"{name}_raw"]
            for block, rows in table.dropna(subset="value").groupby("block", sort=False):
                levels = {factor: rows[column].fillna("").astype(str) for factor, column in factors.items()}
                kept = ["participant", "stimulus", "trial", "value", *(["trials"] if is_averaged else [])]
                kept += ["raw"] if "raw" in rows else []
                rows = rows[kept].assign(**levels).reset_index(drop=True)
                variables.append(DependentVariable(block, name, role, unit, rows, factors, bool(is_averaged)))
    return variables
