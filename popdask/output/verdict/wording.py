"""Tables as people read them, alike in the terminal, a notebook and the report."""

from typing import Any

import pandas as pd

from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import COUNTS, Choice, choices
from popdask.reducers.summary import summary_table

HEADINGS = {
    "k": "K",
    "id": "ID",
    "h_prime": "H'",
    "rhat": "R-hat",
    "ess": "ESS",
    "r": "r",
    "fst": "F",
    "f_is": "F_IS",
    "F_ST": "F_ST",
    "delta_k": "ΔK",
    "logged_cv_error": "CV error",
    "logged_marginal_likelihood": "Marginal likelihood",
    "support": "Gain over chance",
    "q_error": "Error of Q",
    "log_likelihood": "Log-likelihood",
    "log10_odds": "log10 odds",
    "recombination_rate": "Rate",
    "validation_score": "Held-out score",
    "validation_score_error": "Its bootstrap SD",
    "log_evidence_error": "Its standard error",
    "log_bayes_factor": "Log Bayes factor",
    "log_bayes_factor_error": "Its standard error",
    "penalised_likelihood_error": "Its standard error",
}
FORMATS = {
    "log_likelihood": ",.1f",
    "penalised_likelihood": ",.1f",
    "penalised_likelihood_error": ",.1f",
    "penalised_likelihood_sd": ",.1f",
    "delta_k": ",.1f",
    **dict.fromkeys(("logged_cv_error", "logged_marginal_likelihood"), ".5f"),
    **dict.fromkeys(("validation_score", "validation_score_error"), ",.1f"),
    **dict.fromkeys(("behind_best", "fold_1", "fold_2"), ",.1f"),
    **dict.fromkeys(("log_evidence", "log_bayes_factor"), ",.1f"),
    **dict.fromkeys(("log_evidence_error", "log_bayes_factor_error", "lowest_swap_rate"), ".2f"),
    **dict.fromkeys(("rhat", "support", "reproducibility"), ".2f"),
    "ess": ",.0f",
    "missing": ".1%",
    "alleles": ".1f",
    "log10_odds": ".1f",
    **dict.fromkeys(("chains", "modes", "major_mode_chains", "relabelled_chains"), ",.0f"),
    **dict.fromkeys(
        ("r", "r_low", "r_high", "alpha", "fst", "lambda", "recombination_rate"), ".3g"
    ),
    **dict.fromkeys(("MedMeaK", "MaxMeaK", "MedMedK", "MaxMedK"), "g"),
}
"""Any other number gets three decimals."""
UNDEFINED = "-"
CRITERIA = {
    "support": ("popdask's rule", "Gain over chance"),
    "penalised_likelihood": (
        "the penalised likelihood (STRUCTURE's ln P(D))",
        "Penalised likelihood",
    ),
    "log_evidence": ("the evidence", "Log evidence"),
    "validation_score": ("cross-validation", "Held-out score"),
    "logged_cv_error": ("the logs' cross-validation error", "Cross-validation error"),
    "logged_marginal_likelihood": ("the logs' marginal likelihood", "Marginal likelihood"),
    "delta_k": ("ΔK", "Evanno's ΔK"),
} | {name: (name, "Puechmaille's counts") for name in COUNTS}
"""Each criterion for K in a sentence, and the title of the panel that it is drawn in."""


def label(choice: Choice) -> str:
    return CRITERIA[choice.name][0]


def heading(name: object) -> str:
    words = str(name).replace("_", " ")
    return HEADINGS.get(str(name), words[:1].upper() + words[1:])


def cell(name: object, value: Any) -> str:
    if pd.isna(value):
        return UNDEFINED
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        format(value, "z" + FORMATS.get(str(name), ".3f"))
        if isinstance(value, float)
        else str(value)
    )


def worded(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text, its named index included, without the columns that are all undefined."""
    if any(table.index.names):
        table = table.reset_index(allow_duplicates=True)
    columns = [(name, values) for name, values in table.items() if values.notna().any()]
    cells = [[cell(name, value) for value in values.tolist()] for name, values in columns]
    return pd.DataFrame(zip(*cells, strict=True), columns=[heading(name) for name, _ in columns])


def model_summary(analysis: Analysis, model: str) -> pd.DataFrame:
    """One model's rows of the summary, narrow enough for a terminal."""
    rows = []
    for k, values in summary_table(analysis).loc[model].to_dict("index").items():
        text = {name: cell(name, value) for name, value in values.items() if not pd.isna(value)}
        row = {"k": k, "chains": text["chains"]}
        if values["unfinished"]:
            row["chains"] += f" of {values['chains'] + values['unfinished']}"
        if "penalised_likelihood" in text:
            sd = text.get("penalised_likelihood_sd", UNDEFINED)
            row["Penalised likelihood (SD)"] = f"{text['penalised_likelihood']} ({sd})"
        if "log_evidence" in text:
            row["Log evidence (SE)"] = f"{text['log_evidence']} ({text['log_evidence_error']})"
            row["posterior"] = text.get("posterior")
        if "validation_score" in text:
            sd = text.get("validation_score_error", UNDEFINED)
            row["Held-out score (SD)"] = f"{text['validation_score']} ({sd})"
        row["correlation"] = text.get("correlation")
        if "r" in text:
            r, low, high = (float(f"{values[name]:.2g}") for name in ("r", "r_low", "r_high"))
            row["r (90% interval)"] = f"{r:g} ({low:g} to {high:g})"
        for name in ("alpha", "fst", "lambda", "recombination_rate", "modes", "converged"):
            row[name] = text.get(name)
        if row["converged"] == "yes" and 2 * values["major_mode_chains"] <= values["chains"]:
            row["converged"] = "each mode"
        rows.append(row)
    fullest = sorted(rows, key=len, reverse=True)
    names = dict.fromkeys(name for row in fullest for name in row)
    table = worded(pd.DataFrame(rows, columns=list(names)))
    return table.rename(columns={"R (90% interval)": "r (90% interval)"})


def preferences(analysis: Analysis, model: str) -> str:
    """The K that each criterion prefers, and why any has no answer."""
    answers: dict[str, list[str]] = {}
    for choice in choices(analysis, model):
        answer = "undefined" if choice.k is None else f"K = {choice.k:g}"
        answer += f" ({choice.why})" if choice.why else ""
        answers.setdefault(answer, []).append(label(choice).removeprefix("the "))
    return "; ".join(f"{', '.join(labels)}: {answer}" for answer, labels in answers.items())
