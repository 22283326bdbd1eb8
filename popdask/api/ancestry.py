"""One solution, as a notebook wants it."""

import pandas as pd
import xarray as xr

from popdask.api.plotting import Plots
from popdask.api.predicting import Places, prediction_table
from popdask.errors import SettingError, StoreError
from popdask.output.look import looking, named
from popdask.reducers import tables
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import class_power, class_table
from popdask.reducers.assignment.pedigrees import checked_migrants
from popdask.reducers.fit import Fit
from popdask.reducers.frequencies import frequency_table
from popdask.reducers.prediction import membership as prediction
from popdask.reducers.prediction.coefficients import LEVEL, coefficients
from popdask.settings.results import Selection


class Ancestry:
    """A mode of one model at one K, or its best chains. All variables share one cluster order."""

    def __init__(self, analysis: Analysis, fit: Fit, which: Selection) -> None:
        self.analysis, self.fit = analysis, fit
        self.model, self.k = fit.model, fit.k
        self.solution = fit.select(which.mode, which.best)
        self.plot = Plots(analysis, model=fit.model, k=fit.k, mode=which.mode, best=which.best)

    @property
    def q(self) -> pd.DataFrame:
        """Mean ancestry by ID."""
        return self._named(tables.q_table(self.solution.q))

    def q_interval(self, level: float = 0.9) -> pd.DataFrame:
        """Mean ancestry with the ends of its equal-tailed credible interval."""
        return self._named(tables.interval_table(self.solution, level))

    def by_site(self, column: str | None = None) -> pd.DataFrame:
        """Mean ancestry by sampling site, or by any column of the sample table."""
        if (sites := self.analysis.labels(column)) is None:
            raise SettingError("There are no sampling sites. Name a column of the sample table.")
        return self._named(tables.site_table(self.solution.q, sites))

    def allele_frequencies(self) -> pd.DataFrame:
        """Each cluster's frequencies, by locus and allele."""
        if self.model not in self.analysis.store.problems:
            raise StoreError("Imported results hold no allele frequencies.")
        genotypes = self.analysis.store.problems[self.model].genotypes
        return self._named(frequency_table(self.solution, genotypes))

    def migrants(self) -> pd.DataFrame:
        """For individuals of known origin: resident, migrant, or descendant of a migrant?"""
        if not self.analysis.sought_migrants(self.fit):
            raise StoreError(
                "This fit did not look for migrants. That takes --use-pop-info, without linkage."
            )
        return self._named(checked_migrants(self.analysis, self.model, self.solution))

    def classes(self) -> pd.DataFrame:
        """Under the model `hybrids`: each individual's class, and the probability of each."""
        self._classified()
        return class_table(self.solution)

    def power(self) -> pd.DataFrame:
        """Under the model `hybrids`: where simulated individuals of each class are put."""
        return class_power(self.analysis, self._classified())

    def _classified(self) -> Fit:
        if "f1_probability" not in self.fit.group:
            raise StoreError("This fit has no hybrid classes. That takes --model hybrids.")
        return self.fit

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        with looking(self.analysis):
            return named(table, self.k)

    def inbreeding(self, by_cluster: bool = False) -> pd.DataFrame:
        """Each individual's inbreeding; or each cluster's, with the selfing rate it implies."""
        if "inbreeding" not in self.fit.group:
            raise StoreError("This fit did not model inbreeding. That takes --inbreeding.")
        table = tables.inbreeding_by_cluster if by_cluster else tables.inbreeding_table
        return self._named(table(self.solution))

    def predict(self, at: Places | None = None, group: str | None = None) -> pd.DataFrame:
        """Membership from covariates alone, by ID or for the rows of `at`; or `group`'s means."""
        columns = Selection(group=group).group  # type: ignore[arg-type]
        return prediction_table(self.analysis, self.model, self.solution, at, columns)

    def correlation(self) -> prediction.Correlation:
        """Between estimated and predicted membership, with Fisher's 95% interval."""
        return prediction.correlation(self.analysis, self.model, self.solution)

    def coefficients(self, level: float = LEVEL, reference: int | None = None) -> pd.DataFrame:
        """Each covariate's effect on each cluster, in its own units, with a credible interval."""
        problem, _ = prediction.covariate_problem(self.analysis, self.model)
        return coefficients(problem, self.solution, reference).table(level)

    def convergence(self) -> pd.DataFrame:
        """R-hat and effective sample size within these chains."""
        return self.solution.convergence.to_dataframe()

    def draws(self, *names: str) -> xr.Dataset:
        """Aligned draws, which ArviZ takes as they are. By default, every variable but `q`."""
        group = self.solution.group
        drawn = [str(name) for name in group if "draw" in group[name].dims and name != "q"]
        return xr.Dataset({name: self.solution.draws(name).compute() for name in names or drawn})

    def _title(self) -> str:
        chains = f"{self.solution.size} of {self.fit.size} chains"
        return f"{self.model} at K = {self.k}, {self.solution.name} ({chains})"

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.q.round(3)!r}"

    def _repr_html_(self) -> str:
        return f"<p><b>{self._title()}</b></p>{self.q.round(3).to_html(max_rows=10, border=0)}"
