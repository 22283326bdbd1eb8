"""Whether the chains finished, converged and agree."""

from collections.abc import Iterator

from popdask.errors import counted
from popdask.output.verdict.findings import Finding, Level, places
from popdask.reducers.analysis import Analysis
from popdask.reducers.choice_of_k.criteria import featured_k, supported_k
from popdask.reducers.fit import Fit
from popdask.reducers.summary import converged, unsettled
from popdask.settings.run import FIXED_SWEEPS

CONVERGENCE, DISAGREEMENT = "Convergence", "Agreement"
_LONGER = 4
_BRIEF_BURNIN = 1000


def unfinished(analysis: Analysis) -> Iterator[Finding]:
    left = {key: count for key in analysis.stored if (count := analysis.unfinished(*key))}
    if left:
        total = sum(group.sizes["chain"] for group in analysis.stored.values())
        text = (
            f"{sum(left.values()):,} of {counted(total, 'chain')} are unfinished and were left "
            f"out: {places(left)}."
        )
        yield Finding("Unfinished", "warning", text, analysis.command("resume"))
    elif not analysis.store.manifest.complete:
        text = "The run has not finished: it may yet try more K, or longer chains."
        yield Finding("Unfinished", "warning", text, analysis.command("resume"))
    if analysis.store.extending:
        text = (
            "An extension is unfinished, so these are the results from before it. Finish it, or "
            f"give it up with: {analysis.command('extend', '--cancel')}"
        )
        yield Finding("Unfinished", "note", text, analysis.command("resume"))


def _automatic(analysis: Analysis) -> bool:
    return bool(analysis.store.settings and not analysis.store.settings.fixed_length)


def _matters(analysis: Analysis, fit: Fit) -> bool:
    """Whether a fit that has not converged puts the conclusion in doubt.

    Above the supported K, clusters with nothing to hold wander slowly, and only the likelihood
    counts: at the next K, on which the choice rests, and everywhere in a run below default length.
    """
    if analysis.variant(fit.model):
        return False
    if _automatic(analysis):
        return fit.k == featured_k(analysis, fit.model)
    best = supported_k(analysis, fit.model)
    if best is None or fit.k <= best:
        return True
    rival = fit.k == min(k for k in analysis.ks(fit.model) if k > best)
    brief = (fit.group.attrs["sweeps"] or 0) < FIXED_SWEEPS
    return "log-likelihood" in unsettled(fit) and (rival or brief)


def convergence(analysis: Analysis) -> Iterator[Finding]:
    fits = analysis.fits()
    if unknown := [fit for fit in fits if converged(fit) is None]:
        where = "" if len(unknown) == len(fits) else f" for {_places(unknown)}"
        if analysis.store.settings is None:
            text = (
                f"Convergence cannot be checked{where}: imported results hold no draws, so R-hat, "
                "effective sample sizes, label switching, traces and intervals are unavailable."
            )
        else:
            text = f"Convergence cannot be checked{where}: too few draws were stored."
        yield Finding(CONVERGENCE, "note", text)
    slow = [fit for fit in fits if converged(fit) is False]
    if serious := [fit for fit in slow if _matters(analysis, fit)]:
        worst = max(serious, key=lambda fit: float(fit.major.convergence["rhat"].max()))
        checks = worst.major.convergence.sel(quantity=unsettled(worst))
        check = checks.isel(quantity=int(checks["rhat"].values.argmax()))
        lead = f"The chains are too short: they have not converged for {_places(slow)}."
        if _automatic(analysis):
            slow = serious
            lead = (
                f"The run stopped at its limit of {worst.group.attrs['sweeps']:,} sweeps before "
                f"the chains had converged for {_places(slow)}."
            )
        text = (
            f"{lead} For "
            f"example, {check['quantity'].item()} has R-hat {float(check['rhat']):.2f} and "
            f"{float(check['ess']):,.0f} effective samples in {_places([worst])}."
        )
        if (
            analysis.store.settings
            and not _automatic(analysis)
            and (burnin := worst.group.attrs["burnin"]) < _BRIEF_BURNIN
        ):
            text += f" Only a new run can also lengthen the burn-in of {counted(burnin, 'sweep')}."
        yield Finding(CONVERGENCE, "warning", text, _longer(analysis, slow))
    elif slow and _automatic(analysis):
        text = (
            "The chains converged at the supported K. Where the answer could not change, they were "
            f"run only briefly ({_places(slow)}); before showing those, run extend with "
            "--unconverged."
        )
        yield Finding(CONVERGENCE, "good", text)
    elif slow:
        text = (
            f"The chains behind the supported K converged. Others mix slowly ({_places(slow)}), "
            "as is usual where clusters have little to hold. Before showing those, run extend "
            "with --unconverged."
        )
        yield Finding(CONVERGENCE, "note", text)
    elif judged := [fit for fit in fits if converged(fit)]:
        text = "The chains converged at every K."
        if max(fit.size for fit in judged) == 1:
            text = "Each chain is steady, but one chain cannot show whether others would agree."
            more = analysis.command("extend", "--replicates", 16)
            yield Finding(CONVERGENCE, "note", text, more if analysis.store.settings else None)
        else:
            yield Finding(CONVERGENCE, "good", text)


def agreement(analysis: Analysis) -> Iterator[Finding]:
    for model in analysis.originals:
        fit = analysis.fit(model, featured_k(analysis, model))
        if len(fit.modes) == 1:
            continue
        commonest = fit.major.size >= fit.modes[1].size
        text = (
            f"{_places([fit])}: the chains found {len(fit.modes)} different solutions. Results "
            f"show the {'most common' if commonest else 'likeliest'}, from {fit.major.size} of "
            f"{fit.size} chains."
        )
        gains = [mode.likelihood() - fit.major.likelihood() for mode in fit.modes]
        likeliest = gains.index(max(gains))
        outdone = gains[likeliest] > fit.major.likelihood("log_likelihood_variance") ** 0.5
        if outdone:
            text += f" Mode {likeliest + 1} fits better, by {max(gains):,.0f} in log-likelihood."
        undecided = commonest and fit.major.share <= 0.5
        if undecided:
            text += (
                " Convergence was judged within that solution. The data support several about "
                "equally, so trust only what they share: popdask plot --kind modes shows them."
            )
        level: Level = "warning" if outdone or undecided else "note"
        yield Finding(DISAGREEMENT, level, text)


def _places(fits: list[Fit]) -> str:
    return places((fit.model, fit.k) for fit in fits)


def _longer(analysis: Analysis, fits: list[Fit]) -> str | None:
    if analysis.store.settings is None:
        return None
    if _automatic(analysis):
        return analysis.command("extend", "--unconverged")
    sweeps = max(_LONGER * max(fit.group.attrs["sweeps"] for fit in fits), FIXED_SWEEPS)
    return analysis.command("extend", "--unconverged", "--sweeps", sweeps)
