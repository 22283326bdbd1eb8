import errno
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from popdask.errors import PopdaskError, StoreError
from popdask.store import lease as leases
from popdask.store.lease import hold
from popdask.store.reading import Store
from popdask.store.writing import write_finished

SAMPLES = pd.DataFrame({"site": ["007", "=1"]}, pd.Index(["a b", "é"], name="id"))


def chains(count, k):
    q = np.random.default_rng(k).dirichlet(np.ones(k), (count, 2))
    coords = {"sample": list(SAMPLES.index), "cluster": np.arange(1, k + 1)}
    return xr.Dataset({"q_mean": (("chain", "sample", "cluster"), q)}, coords)


GROUPS = {("admixture", 2): chains(3, 2), ("admixture", 3): chains(20, 3)}


@pytest.fixture
def path(tmp_path):
    write_finished(tmp_path / "old.zarr", SAMPLES, GROUPS, {"program": "STRUCTURE"})
    return tmp_path / "old.zarr"


def edit(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


@pytest.mark.filterwarnings("error")
def test_imported_results_read_back_here_and_in_plain_xarray(path):
    store = Store(path)
    assert (store.settings, store.genotypes, store.problems) == (None, None, {})
    assert store.groups == list(GROUPS) and store.provenance["program"] == "STRUCTURE"
    pd.testing.assert_frame_equal(store.samples, SAMPLES)
    tree = xr.open_datatree(path, engine="zarr", consolidated=False)
    for (model, k), expected in GROUPS.items():
        for group in (store.group(model, k), tree[f"{model}/k{k}"]):
            np.testing.assert_array_equal(group["q_mean"], expected["q_mean"])
            assert group.coords["done"].all()
    picked = store.group("admixture", 3)["q_mean"].isel(chain=[17, 2], cluster=1)
    np.testing.assert_array_equal(picked, GROUPS["admixture", 3]["q_mean"][[17, 2], :, 1])


def test_a_newer_format_is_refused(path):
    edit(path / "zarr.json", lambda root: root["attributes"].update(format_version=99))
    with pytest.raises(StoreError, match=r"format version 99.*Upgrade"):
        Store(path)


def test_what_is_no_store_is_refused(path):
    with pytest.raises(StoreError, match="no store at"):
        Store(path.with_name("missing"))
    for other in (path.parent, path / "admixture", path / "zarr.json"):
        with pytest.raises(StoreError, match="not a popdask store"):
            Store(other)
    with pytest.raises(StoreError, match="It has K = 2, 3"):
        Store(path).group("admixture", 4)


def test_a_model_name_cannot_lead_out_of_the_store(path):
    edit(path / "zarr.json", lambda root: root["attributes"]["groups"][0].update(model="../x"))
    with pytest.raises(StoreError, match="damaged"):
        Store(path)
    with pytest.raises(PopdaskError, match="cannot hold"):
        write_finished(path.with_name("new"), SAMPLES, {("../x", 2): chains(1, 2)}, {})


def test_a_codec_named_in_a_store_is_never_used(path):
    codecs = [{"name": "numcodecs.pickle"}]
    edit(path / "admixture/k2/q_mean/zarr.json", lambda array: array.update(codecs=codecs))
    read = Store(path).group("admixture", 2)["q_mean"]
    np.testing.assert_array_equal(read, GROUPS["admixture", 2]["q_mean"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: (array / "c.1.0.0").unlink(),
        lambda array: (array / "c.1.0.0").write_bytes(b""),
        lambda array: (array / "c.1.0.0").write_bytes((array / "c.1.0.0").read_bytes()[:-5]),
        lambda array: (array / "zarr.json").write_text("{"),
        shutil.rmtree,
    ],
)
def test_damage_is_an_error_and_never_nan(path, damage):
    damage(path / "admixture/k3/q_mean")
    with pytest.raises(StoreError, match="damaged"):
        Store(path).group("admixture", 3).load()


def test_only_a_store_is_replaced_and_only_when_asked(path):
    def write(target, **options):
        write_finished(target, SAMPLES, {("linkage", 2): chains(1, 2)}, {}, **options)

    with pytest.raises(StoreError, match="already exists"):
        write(path)
    with pytest.raises(StoreError, match="no store that popdask can replace"):
        write(path.parent, overwrite=True)
    with hold(path), pytest.raises(StoreError, match="in use"):
        write(path, overwrite=True)
    (path / "notes.txt").write_text("mine")
    with pytest.raises(StoreError, match=r"notes\.txt"):
        write(path, overwrite=True)
    assert Store(path).groups == list(GROUPS)
    (path / "notes.txt").unlink()
    write(path, overwrite=True)
    assert Store(path).groups == [("linkage", 2)]
    assert list(path.parent.iterdir()) == [path]


def test_one_command_holds_a_store_at_a_time(path):
    with hold(path) as first:
        assert first.is_alive()
        with pytest.raises(StoreError, match="in use"), hold(path):
            pass
        first.leave_note("probe")
    with hold(path):
        assert not first.is_alive()


def test_a_detached_run_holds_its_store_while_it_has_a_pulse(path, monkeypatch):
    with hold(path) as detached:
        detached.sign(detached=True)
    with monkeypatch.context() as patch:
        patch.setattr(leases.time, "sleep", lambda _: detached.leave_note("probe"))
        with pytest.raises(StoreError, match="in use"), hold(path):
            pass
    monkeypatch.setattr(leases, "SILENCE_SECONDS", 0.3)
    with hold(path), pytest.raises(StoreError, match="no longer holds"):
        detached.leave_note("probe")


def test_a_column_of_numpy_strings_is_stored(tmp_path):
    table = pd.DataFrame({"site": list(np.array(["north", "south"]))}, ["a", "b"], dtype=object)
    q = xr.Dataset({"q_mean": (("chain", "sample", "cluster"), np.ones((1, 2, 1)))})
    write_finished(tmp_path / "a.zarr", table, {("imported", 1): q}, {})
    assert Store(tmp_path / "a.zarr").samples["site"].tolist() == ["north", "south"]


@pytest.mark.parametrize("refusal", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_locks_a_killed_run_on_another_host_blocks_nothing(path, monkeypatch, refusal):
    def flock(*_):
        raise OSError(refusal, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    monkeypatch.setattr(leases, "SILENCE_SECONDS", 0.3)
    killed = leases.Lease(path, "0" * 12)
    killed.folder.mkdir()
    killed.leave_note("owner", host="elsewhere", pid=1, born=0)
    (path / "work/lock").write_text("1\nelsewhere\n")
    with hold(path) as living:
        assert not killed.folder.exists()
        with living.kept_alive(), pytest.raises(StoreError, match="in use"), hold(path):
            pass
        living.leave_note("probe")
