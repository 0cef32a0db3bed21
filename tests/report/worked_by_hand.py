"""formula.csv, worked as its own words say and with none of the product's code."""

import numpy as np
import pandas as pd


def risks(file, patients, horizon=None):
    lines = pd.read_csv(file, dtype={"constant": str, "if_missing": str})
    causes = [name for name in ("coefficient", "competing_coefficient") if name in lines]
    sums = np.tile(lines[causes].iloc[0].to_numpy(), (len(patients), 1))
    for term in lines[lines["part"] == "term"].to_dict("records"):
        given = patients[term["variable"].removeprefix("'")]
        if pd.api.types.is_numeric_dtype(given):
            x = given.fillna(float(term["if_missing"])).clip(
                term.get("lowest"), term.get("highest")
            )
            constant = float(term["constant"])
        else:
            x, constant = given.fillna(term["if_missing"]), term["constant"]
        value = {
            "value": lambda x=x: x,
            "log": lambda x=x, c=constant: np.log(x + c),
            "is": lambda x=x, c=constant: x == c,
            "at least": lambda x=x, c=constant: x >= c,
            "missing": given.isna,
        }[term["transform"]]()
        sums += np.outer(value, [term[cause] for cause in causes])
    risk = 1 / (1 + np.exp(-sums[:, 0]))
    if horizon:
        risk, free = 0, 1
        for interval in lines[lines["part"] == "baseline rate"].to_dict("records"):
            if (length := min(interval["highest"], horizon) - interval["lowest"]) > 0:
                hazards = length * np.exp(sums) * [interval[cause] for cause in causes]
                risk += (
                    free * hazards[:, 0] / hazards.sum(axis=1) * (1 - np.exp(-hazards.sum(axis=1)))
                )
                free *= np.exp(-hazards.sum(axis=1))
    return 0.0001 + 0.9998 * risk
