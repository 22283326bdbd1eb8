"""Genotypes in memory: a NumPy array, or an xarray dataset as sgkit lays it out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import encode, from_counts, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import check_size
from popdask.data.readers.positions import with_map
from popdask.data.text.words import number
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions


def read_array(array: np.ndarray, options: ReadOptions) -> Genotypes:
    """(individual, locus, copy) whole numbers. Negative, NaN and masked values are missing."""
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            "An array of genotypes must hold numbers, with the axes individual, locus and copy; "
            f"this one holds {array.dtype} and has the shape {array.shape}."
        )
    check_size("The array", *(*array.shape, 1)[:3])
    values = np.ma.getdata(array)
    missing = np.ma.getmaskarray(array) | ~(values >= 0)
    if options.missing:
        missing |= np.isin(values, [number(code) for code in options.missing])
    if missing.all():
        raise InputError("Every genotype in the array is missing.")
    if values.dtype.kind in "bf":
        values = np.where(missing, 0, values)
        if not np.isfinite(values).all() or (values % 1).any():
            raise InputError("The array holds fractions, but alleles must be whole numbers.")
        values = values.astype(np.int64)
    source = {"format": "array", "has_ids": False}
    if array.ndim == 3:
        return encode(values, missing, source=source)
    if options.allele_counts:
        ploidy = options.ploidy or 2
        if values[~missing].max() > ploidy:
            raise InputError(f"The array holds counts above {ploidy}. Give ploidy= or missing=.")
        counts = np.where(missing, np.int8(MISSING), values.astype(np.int8))
        return from_counts(counts, ploidy, sample_table(len(counts), None), None, source)
    if options.haploid or options.dominant or options.ploidy == 1:
        return encode(values[..., None], missing[..., None], source=source)
    raise InputError(
        "An array with two axes has one value for each individual and locus. Say what it is: "
        "allele_counts=True, haploid=True or dominant=True."
    )


def read_dataset(dataset: Any, options: ReadOptions) -> Genotypes:
    """`call_genotype` (variants, samples, ploidy), with names and places where there are any."""
    dims = ("samples", "variants", "ploidy")
    if "call_genotype" not in dataset or set(dataset["call_genotype"].dims) != set(dims):
        raise InputError(
            "A dataset needs call_genotype, with the dimensions variants, samples and ploidy."
        )
    check_size("The dataset", *(dataset.sizes[dim] for dim in dims))
    calls = dataset["call_genotype"].transpose(*dims).to_numpy()
    if "call_genotype_mask" in dataset:
        calls = np.ma.array(calls, mask=dataset["call_genotype_mask"].transpose(*dims).to_numpy())
    genotypes = read_array(calls, options)

    def text(name: str) -> np.ndarray | None:
        return dataset[name].to_numpy().astype(str) if name in dataset.variables else None

    ids = text("sample_id") if "sample_id" in dataset else text("samples")
    columns = {
        name.removeprefix("sample_"): variable.to_numpy()
        for name, variable in dataset.variables.items()
        if variable.dims == ("samples",) and name not in ("sample_id", "samples")
    }
    changes: dict[str, Any] = {
        "samples": sample_table(genotypes.num_individuals, ids, pd.DataFrame(columns)),
        "source": {"format": "xarray", "has_ids": ids is not None},
    }
    if (names := text("variant_id")) is not None:
        changes["locus_names"] = np.where(names == ".", genotypes.locus_names, names)
    if (alleles := text("variant_allele")) is not None:
        loci = genotypes.allele_loci()
        places = genotypes.allele_names.astype(int)
        if places.max() >= alleles.shape[1]:
            raise InputError("call_genotype names an allele that variant_allele does not list.")
        changes["allele_names"] = alleles[loci, places]
    if "call_genotype_phased" in dataset:
        phased = dataset["call_genotype_phased"].transpose(*dims[:2]).to_numpy()
        changes["phased"] = bool((phased | genotypes.untyped()).all())
    genotypes = replace(genotypes, **changes)
    if "variant_contig" not in dataset or "variant_position" not in dataset:
        return genotypes
    contigs, names = dataset["variant_contig"].to_numpy(), text("contig_id")
    chromosomes = np.char.add("contig", contigs.astype(str)) if names is None else names[contigs]
    return with_map(genotypes, chromosomes, dataset["variant_position"].to_numpy())
