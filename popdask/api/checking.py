"""`check`: read a file and say what was understood, without running anything."""

from typing import Any, Unpack

from popdask.data.checking import describe
from popdask.data.reading import read
from popdask.settings.keywords import ReadKeywords


def check(data: Any, **options: Unpack[ReadKeywords]) -> dict[str, Any]:
    """The format, layout, counts, sites and missingness of genotypes, with any warnings.

    Parameters
    ----------
    data, **options
        As for `popdask.read`.

    Returns
    -------
    dict
        Values that JSON can hold, among them `individuals`, `loci`, `ploidy`, `missing_copies`,
        `sites`, `warnings`, and the `questions` that an option must settle before a run.

    Examples
    --------
    >>> import numpy as np
    >>> check(np.array([[[144, 146]], [[146, -9]]]))["missing_copies"]
    1
    """
    return describe(read(data, **options))
