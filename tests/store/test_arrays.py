from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from stores import small_data

from popdask.errors import StoreError
from popdask.store import arrays
from popdask.store.files import Damaged, Superseded, Writer
from popdask.store.inputs import read_genotypes, read_samples, same_inputs, write_inputs


@given(
    hnp.arrays(
        st.sampled_from(["bool", "int8", "int16", "int64", "float32", "float64"]),
        hnp.array_shapes(min_dims=0, max_dims=3, min_side=0),
    ),
    st.integers(1, 4),
)
def test_zarr_reads_what_is_written(tmp_path_factory, values, rows):
    folder = tmp_path_factory.mktemp("array")
    dims = tuple("abc"[: values.ndim])
    arrays.write_array(Writer(folder, folder), folder / "x", dims, values, rows=rows)
    for read in (
        zarr.open_array(folder / "x", mode="r")[...],
        arrays.Array.open(folder / "x").read(),
    ):
        np.testing.assert_array_equal(read, values, strict=True)


@given(st.lists(st.text(), min_size=1, max_size=4, unique=True), st.data())
def test_any_table_round_trips(tmp_path_factory, ids, data):
    folder = tmp_path_factory.mktemp("table")
    columns = data.draw(st.lists(st.text(), max_size=3, unique=True))
    cells = [[data.draw(st.text()) for _ in columns] for _ in ids]
    index = pd.Index(ids, dtype=str, name="id")
    table = pd.DataFrame(cells, index, pd.Index(columns, dtype=str), dtype=str)
    write_inputs(Writer(folder, folder), folder, table, None)
    pd.testing.assert_frame_equal(read_samples(folder), table)


def test_genotypes_round_trip_in_many_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 100)
    plain = small_data().genotypes
    loci = plain.num_loci
    genotypes = replace(
        plain,
        null_alleles=np.arange(loci) % 2 - 1,
        dosage_unknown=np.arange(loci) > 3,
        map_distances=np.linspace(-1, 1, loci),
        phase=np.random.default_rng(0).random((plain.num_individuals, loci)),
        markov_phase=True,
        source={"file": "é.str", "filters": [1, None]},
    )
    write_inputs(Writer(tmp_path, tmp_path), tmp_path, genotypes.samples, genotypes)
    assert len(list((tmp_path / "data/calls").iterdir())) > 3
    read = read_genotypes(tmp_path, read_samples(tmp_path))
    for field in fields(genotypes):
        ours, theirs = getattr(read, field.name), getattr(genotypes, field.name)
        np.testing.assert_array_equal(ours, theirs)
        assert np.asarray(ours).dtype.char == np.asarray(theirs).dtype.char
    assert same_inputs(read, genotypes)
    assert not same_inputs(read, replace(genotypes, calls=genotypes.calls[::-1]))
    assert not same_inputs(
        read, replace(genotypes, samples=genotypes.samples.assign(population=""))
    )

    (tmp_path / "data/calls/c.1.0.0").unlink()
    with pytest.raises(StoreError, match="cannot be computed again"):
        read_genotypes(tmp_path, read_samples(tmp_path))


def test_no_cut_or_flipped_bit_gives_other_values(tmp_path):
    values = np.random.default_rng(0).random(12)
    arrays.write_array(Writer(tmp_path, tmp_path), tmp_path / "x", ("a",), values)
    array = arrays.Array.open(tmp_path / "x")
    whole = array.file((0,)).read_bytes()
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            array.file((0,)).write_bytes(content)
            with pytest.raises(Damaged):
                array.read()


def test_a_writer_whose_scratch_folder_is_gone_changes_nothing(tmp_path):
    scratch, file = tmp_path / "scratch", tmp_path / "chunk"
    scratch.mkdir()
    writer = Writer(tmp_path, scratch)
    writer.write(file, b"first")
    with pytest.raises(Superseded), writer.open(file) as stream:
        stream.write(b"late")
        scratch.rename(tmp_path / "ended")
    assert file.read_bytes() == b"first"
