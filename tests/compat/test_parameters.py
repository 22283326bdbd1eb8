"""Parameter files become options, and no setting goes unmentioned."""

import re
from pathlib import Path

import peers
import pytest
from hypothesis import given
from hypothesis import strategies as st

import popdask
from popdask.compat.error_lines import naming_lines
from popdask.compat.names import LAYOUT, NAMES, SETTINGS
from popdask.compat.parameters import Definition
from popdask.compat.project import Project
from popdask.errors import InputError, PopdaskError, SettingError
from popdask.models.problem import build_problems
from popdask.settings.compat import ProjectOptions
from popdask.settings.run import RunSettings


def project(given=None, **values):
    lines = enumerate(values.items(), 1)
    return Project([Definition(n, str(v), Path("mainparams"), at) for at, (n, v) in lines], given)


def from_text(tmp_path, text, encoding="utf-8", **given):
    (tmp_path / "mainparams").write_bytes(text.encode(encoding))
    return Project.read(ProjectOptions(mainparams=tmp_path / "mainparams"), given)


def mentions(found, name):
    return any(re.search(rf"\b{name}\b", note) for note in found.notes if "no effect" in note)


def test_absent_names_take_the_built_in_values_and_say_so():
    found = project(MAXPOPS=2, USEPOPINFO=1)
    settings = RunSettings(**found.settings)
    assert (settings.fst_prior_mean, settings.fst_prior_sd) == (0.1, 0.1)
    assert settings.migration_prior == 0.05
    assert found.reading["marker_names"] is False
    assert "FPRIORMEAN 0.1, FPRIORSD 0.1, MIGRPRIOR 0.05" in found.notes[0]
    linkage = project(LINKAGE=1)
    assert linkage.reading["phased"] is True
    assert (linkage.settings["log10_rate_min"], linkage.settings["log10_rate_max"]) == (-8, 2)


def test_the_shipped_values_are_the_structure_priors():
    ours = RunSettings(k=2, frequencies="correlated", priors="structure", burnin=10_000)
    assert RunSettings(**project(MAXPOPS=2, **peers.SHIPPED).settings) == ours


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"NOADMIX": 1, "LOCPRIOR": 1}, {"model": ("no-admixture-locprior",)}),
        ({"LOCPRIOR": 1, "LOCISPOP": 1, "LOCDATA": 1}, {"location": "population"}),
        ({"LOCPRIOR": 1, "LOCDATA": 1, "MAXLOCPRIOR": 50}, {"location": "location", "r_max": 50}),
        ({"LOCPRIOR": 1, "UPDATELOCPRIOR": 0, "LOCPRIORINIT": 3}, {"r": 3}),
        ({"LOCPRIOR": 1, "LOCPRIORINIT": 3}, {"r": None}),
        ({"LOCPRIOR": 1, "INFERALPHA": 0, "ALPHAMAX": 4}, {"infer_alpha": True, "alpha_max": 4}),
        ({"INFERALPHA": 0, "ALPHA": 0.3}, {"infer_alpha": False, "alpha": 0.3}),
        ({"POPALPHAS": "TRUE"}, {"alpha_per_cluster": True}),
        (
            {"UNIFPRIORALPHA": 0, "ALPHAPRIORB": 0.5},
            {"alpha_prior": "gamma", "alpha_prior_scale": 0.5},
        ),
        ({"FREQSCORR": 0, "LAMBDA": 0.5}, {"frequencies": "independent", "lambda_": 0.5}),
        ({"POPSPECIFICLAMBDA": 1}, {"lambda_per_cluster": False}),
        ({"ONEFST": 1, "FPRIORSD": "5e-2"}, {"one_fst": True, "fst_prior_sd": 0.05}),
        (
            {"USEPOPINFO": 1, "GENSBACK": 0, "MIGRPRIOR": 0},
            {"generations_back": 0, "migration_prior": 0},
        ),
        (
            {"PFROMPOPFLAGONLY": 1, "STARTATPOPINFO": 1},
            {"reference_panel": True, "start_at_pop_info": True},
        ),
        ({"LINKAGE": 1, "SITEBYSITE": 1}, {"model": ("linkage",), "local_ancestry": True}),
        ({"SITEBYSITE": 1, "INDIVIDUALR": 1}, {"local_ancestry": False}),
        ({"RANDOMIZE": 0, "SEED": 0}, {"seed": 0}),
        ({"RANDOMIZE": 0, "SEED": -1}, {"seed": 2**32 - 1}),
        ({"SEED": 7}, {"seed": None}),
        ({"BURNIN": "1e5", "NUMREPS": "500.0"}, {"burnin": 100_000, "sweeps": 500}),
    ],
)
def test_a_setting_means_what_it_did(values, expected):
    settings = RunSettings(**project(MAXPOPS=2, **values).settings).as_dict()
    assert {name: settings[name] for name in expected} == expected


SWITCHES = [name for name, rule in NAMES.items() if rule.kind is bool]
NUMBERS = {
    name: 3 if rule.kind is int else 0.5 for name, rule in NAMES.items() if rule.kind is not bool
}


@given(st.fixed_dictionaries(dict.fromkeys(SWITCHES, st.sampled_from([0, 1]))))
def test_every_number_changes_an_option_or_is_named_as_having_no_effect(switches):
    switches |= {"INDIVIDUALR": 0, "POSTERIOR": 1}
    if switches["LINKAGE"]:
        switches |= {"NOADMIX": 0, "LOCPRIOR": 0}
    switches["UPDATELOCPRIOR"] |= switches["NOADMIX"]
    base = project(**switches, **NUMBERS)
    for name in NUMBERS.keys() - {"INFILE", "OUTFILE"}:
        other = project(**switches, **NUMBERS | {name: 4 if NAMES[name].kind is int else 0.25})
        changed = (other.reading, other.settings) != (base.reading, base.settings)
        assert changed != mentions(base, name), name


def test_flags_override_the_files_and_wake_the_settings_that_they_need():
    given = {"k": "1-3", "infer_alpha": False, "model": "Admixture,linkage", "seed": 4}
    found = project(given, MAXPOPS="KKK", ALPHA=0.3, NOADMIX=1, LOG10RMAX=0, SEED=9)
    assert not found.settings.keys() & given.keys()
    assert (found.settings["alpha"], found.settings["log10_rate_max"]) == (0.3, 0)
    assert "Overridden by the options given (no effect): MAXPOPS, NOADMIX, SEED." in found.notes


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"MAXPOPS": "KKK"}, "line 1: MAXPOPS takes a whole number, not KKK"),
        ({"NOADMIX": 2}, "line 1: NOADMIX takes 0 or 1"),
        ({"BURNIN": "10,000"}, "line 1: BURNIN takes a whole number"),
        ({"LAMBDA": "0,5"}, "line 1: LAMBDA takes a number with a decimal point"),
        ({"LAMBDA": ""}, "not nothing"),
        ({"USEPOPINFO": 1, "MIGRPRIOR": 2}, "line 2: MIGRPRIOR must be at most 1"),
        ({"LINKAGE": 1, "INDIVIDUALR": 1}, "line 2: popdask infers one rate"),
        ({"LINKAGE": 1, "SITEBYSITE": 1, "POSTERIOR": 0}, "line 3: .* Remove POSTERIOR"),
        ({"LINKAGE": 1, "NOADMIX": 1}, r"line 1: .* NOADMIX 1 \(mainparams, line 2\)"),
        ({"NOADMIX": 1, "LOCPRIOR": 1, "UPDATELOCPRIOR": 0}, "line 3: without admixture"),
    ],
)
def test_a_bad_value_is_refused_by_its_line(values, message):
    with pytest.raises(InputError, match=message):
        project(**values)


@pytest.mark.parametrize(("name", "meant"), [("NUMREP", "NUMREPS"), ("noadmix", "NOADMIX")])
def test_an_unknown_name_gets_a_suggestion(tmp_path, name, meant):
    with pytest.raises(InputError, match=f"line 3: STRUCTURE has no {name}. Did you mean {meant}"):
        from_text(tmp_path, f"prose\n\n#define {name} 1\n")


@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "cp1252")]
)
def test_files_as_people_save_them(tmp_path, end, encoding):
    lines = [
        "Paramètres: free prose",
        "#define INFILE  my data/é.str   // (str) name of input",
        "  #define\tMAXPOPS\t3// (int)",
        "#define BURNIN 5 words #define NUMREPS 7",
    ]
    found = from_text(tmp_path, end.join(lines), encoding)
    assert found.take("INFILE") == "my data/é.str"
    assert [found.settings[name] for name in ("k", "burnin", "sweeps")] == [(3,), 5, 7]


def test_a_commented_line_counts_and_the_last_line_wins_as_in_structure(tmp_path):
    found = from_text(tmp_path, "#define BURNIN 5\n// #define BURNIN 6\n")
    assert found.settings["burnin"] == 6
    assert "replaces BURNIN 5" in found.notes[0] and "although it follows //" in found.notes[1]


def test_the_extraparams_beside_mainparams_is_not_forgotten(tmp_path):
    (tmp_path / "extraparams").write_text("#define NOADMIX 1\n")
    found = from_text(tmp_path, "#define NOADMIX 0\n")
    assert found.settings["model"] == ("no-admixture",)
    assert found.notes[0].startswith("Also read")


def test_extraparams_alone_leaves_the_layout_to_the_data(tmp_path):
    (tmp_path / "e").write_text("#define FREQSCORR 0\n")
    assert Project.read(ProjectOptions(extraparams=tmp_path / "e"), {}).reading == {}


def test_a_file_with_no_definitions_is_refused(tmp_path):
    with pytest.raises(InputError, match="no line has a #define"):
        from_text(tmp_path, "ind1 1 120 122\n")


def test_infile_is_found_beside_its_file_and_outfile_names_the_store(tmp_path, small):
    main = peers.write_project(small.genotypes, tmp_path, OUTFILE=r"C:\Users\me\run_3")
    found = Project.read(ProjectOptions(mainparams=main), {})
    assert found.data(None) == tmp_path / "data.str"
    assert found.store(None) == "run_3.zarr"
    (tmp_path / "data.str").unlink()
    with pytest.raises(InputError, match=r"line \d+: INFILE is data.str, which does not exist"):
        found.data(None)


def load(main, data=None, **given):
    found = Project.read(ProjectOptions(mainparams=main), given)
    data = found.data(data)
    with naming_lines(found, data, found.reading):
        settings = RunSettings(**found.settings | {"seed": 1} | given)
        return build_problems(popdask.read(data, **found.reading), settings)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ({"NUMINDS": 25}, 20),
        ({"NUMLOCI": 11}, 12),
        ({"POPDATA": 0}, 1),
        ({"EXTRACOLS": 2}, 0),
        ({"MARKERNAMES": 0}, 1),
        ({"ONEROWPERIND": 1}, 0),
        ({"PLOIDY": 4}, 2),
        ({"MAPDISTANCES": 1}, 0),
    ],
)
def test_the_line_that_disagrees_with_the_data_is_named(tmp_path, small, wrong, right):
    ((name, value),) = wrong.items()
    main = peers.write_project(small.genotypes, tmp_path, MAXPOPS=2, **wrong)
    with pytest.raises(InputError, match=rf"{name} {value} \(.*, line \d+\) were {right}"):
        load(main)


def test_other_errors_say_which_line_a_flag_stands_for(tmp_path, small):
    main = peers.write_project(small.genotypes, tmp_path, MAXPOPS=2, LOCPRIOR=1, USEPOPINFO=1)
    with pytest.raises(SettingError, match=r"--use-pop-info comes from USEPOPINFO 1 \(.*line"):
        load(main)
    main = peers.write_project(small.genotypes, tmp_path, MAXPOPS=2, MISSING=0)
    with pytest.raises(PopdaskError, match=r"MISSING 0 \(.*line"):
        load(main)


@pytest.mark.parametrize(
    ("stem", "suffix", "model", "shape"),
    [
        ("corvina_locdata", "str", "admixture", (187, 11, 2)),
        ("damselfish_locprior", "str", "admixture-locprior", (1358, 8, 2)),
        ("shark_locdata", "str", "admixture-locprior", (406, 14, 2)),
        ("starmie_locprior", "str", "admixture", (100, 10, 2)),
        ("threader_1000g", "structure", "admixture", (100, 80, 2)),
    ],
)
def test_real_projects_load(public_data, stem, suffix, model, shape):
    corpus = public_data / "corpus"
    problems = load(corpus / f"{stem}.mainparams", corpus / f"{stem}.{suffix}", k=2)
    assert problems[model].genotypes.calls.shape == shape


def test_a_real_project_with_template_counts_is_stopped(public_data):
    corpus = public_data / "corpus"
    both = r"NUMINDS 100 \(.*, line \d+\) were 1785 and NUMLOCI 100 \(.*, line \d+\) were 8"
    with pytest.raises(InputError, match=both):
        load(corpus / "bat_popflag.mainparams", corpus / "bat_popflag.str")


def test_the_manual_has_every_name_with_its_option():
    page = (Path(__file__).parents[2] / "docs" / "from-structure.md").read_text()
    assert not [name for name in NAMES if not re.search(rf"\b{name}\b", page)]
    for name, rule in (LAYOUT | SETTINGS).items():
        spelling = "-k" if rule.option == "k" else rule.option.strip("_").replace("_", "-")
        assert re.search(rf"^\|[^|]*\b{name}\b.*{spelling}", page, re.MULTILINE), name
