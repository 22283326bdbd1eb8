"""A STRUCTURE project: its parameter files as popdask's options, with nothing dropped silently."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from popdask.compat.names import COMPOUND, LAYOUT, NAMES, SETTINGS, Name, linked
from popdask.compat.parameters import Definition, definitions_in
from popdask.errors import InputError, SettingError
from popdask.models.table import MODELS, any_needs, default_model
from popdask.settings.compat import ProjectOptions
from popdask.settings.fields import declared
from popdask.settings.reading import ReadOptions
from popdask.settings.run import RunSettings

_DECLARED = {s.name: s for group in (ReadOptions, RunSettings) for s in declared(group)}
_WORDED = [rule.option for rule in SETTINGS.values() if rule.words]
_OVERRIDDEN = "Overridden by the options given"


class Project:
    """What STRUCTURE would have done with some definitions, given the options that override them.

    `reading` and `settings` hold keywords for `ReadOptions` and `RunSettings`, without those in
    `given`. A name that is absent takes STRUCTURE's built-in value; but the layout does so only
    `with_layout`, since an extraparams file alone can go with data in any format.
    """

    def __init__(
        self,
        definitions: Iterable[Definition],
        given: Mapping[str, Any] | None = None,
        with_layout: bool = True,
    ) -> None:
        self.defined: dict[str, Definition] = {}
        self.sources: dict[str, Definition] = {}
        """The line behind each option."""
        self.reading: dict[str, Any] = {}
        self.settings: dict[str, Any] = {}
        self._given = {
            name: _DECLARED[name].convert(value) if name in ("model", *_WORDED) else value
            for name, value in (given or {}).items()
            if value is not None
        }
        self._chosen = ChainMap(self._given, self.reading, self.settings)
        self._used: set[str] = set()
        self._overridden: set[str] = set()
        self._assumed: list[str] = []
        self._remarks: list[str] = []
        for definition in definitions:
            self._define(definition)
        if "priors" not in self._given:
            self.settings["priors"] = "structure"
        self._choose_model()
        if with_layout and "format" not in self._given:
            self.reading["format"] = "structure"
        for name, rule in LAYOUT.items():
            if with_layout or name in self.defined:
                self._translate(name, rule, self.reading)
        if any_needs("locations", self._chosen):
            self._choose_locations()
        for name, rule in SETTINGS.items():
            self._translate(name, rule, self.settings)
        self._choose_seed()
        self._check_linkage()

    @classmethod
    def read(cls, files: ProjectOptions, given: Mapping[str, Any]) -> "Project":
        """From mainparams and extraparams. As in STRUCTURE, any name may be in either."""
        main, extra = (Path(f).expanduser() if f else None for f in vars(files).values())
        found = _companion(main) if main and not extra else None
        definitions = [d for path in (main, extra, found) if path for d in definitions_in(path)]
        if not definitions:
            remedy = "Give one of STRUCTURE's parameter files."
            raise InputError.at(main or extra or "", None, f"no line has a #define. {remedy}")
        project = cls(definitions, given, with_layout=main is not None)
        if found:
            project._remarks.insert(0, f"Also read {found}.")
        return project

    def take(self, name: str) -> Any:
        """A name's value, which from now on counts as honoured."""
        self._used.add(name)
        return self.defined[name].value if name in self.defined else NAMES[name].default

    def data(self, given: Any) -> Any:
        """The data given, else INFILE: from the current folder, or from beside its own file."""
        if given is not None:
            self._overridden.add("INFILE")
            return given
        if "INFILE" not in self.defined:
            raise SettingError("The parameter files have no INFILE. Give the genotype file.")
        line, name = self.defined["INFILE"], Path(self.take("INFILE")).expanduser()
        if path := next((p for p in (name, line.path.parent / name) if p.exists()), None):
            self._remarks.append(f"The genotypes are those in {path}.")
            return path
        raise line.error(
            f"INFILE is {line.text}, which does not exist. Mend the line, or give the genotype "
            "file in the command."
        )

    def output(self, given: str | None) -> str | None:
        """The output given, else OUTFILE."""
        if given is None:
            return self.take("OUTFILE")
        self._overridden.add("OUTFILE")
        return given

    def store(self, given: str | None) -> str | None:
        """The store given, else one named after OUTFILE; here, if that was on another computer."""
        if (prefix := self.output(given)) is None or given:
            return given
        path = Path(prefix.replace("\\", "/") + ".zarr").expanduser()
        return str(path) if path.parent.is_dir() else path.name

    @property
    def notes(self) -> list[str]:
        """Sentences that name every setting with no effect, and every surprise."""
        idle = defaultdict(list)
        for name in self.defined:
            if name not in self._used:
                idle[_OVERRIDDEN if name in self._overridden else NAMES[name].idle].append(name)
        notes = list(self._remarks)
        notes += [
            f"{line} counts although it follows //, as it did in STRUCTURE."
            for name, line in self.defined.items()
            if line.commented and name in self._used
        ]
        if self._assumed:
            assumed = ", ".join(self._assumed)
            notes.append(f"Absent, so STRUCTURE's built-in values apply: {assumed}.")
        return notes + [f"{why} (no effect): {', '.join(names)}." for why, names in idle.items()]

    def _define(self, definition: Definition) -> None:
        earlier = self.defined.get(definition.name)
        if earlier and earlier.text != definition.text:
            self._remarks.append(f"{definition} replaces {earlier}.")
        self.defined[definition.name] = definition

    def _translate(self, name: str, rule: Name, into: dict[str, Any]) -> None:
        assert rule.option
        if rule.option in self._given:
            self._overridden.add(name)
        elif rule.matters(self._chosen) and (value := self.take(name)) is not None:
            if rule.surprising and name not in self.defined:
                self._assumed.append(f"{name} {value:g}")
            self._set(into, rule.option, rule.words[value] if rule.words else value, name)

    def _set(self, into: dict[str, Any], option: str, value: Any, name: str) -> None:
        setting = _DECLARED[option]
        try:
            into[option] = setting.convert(value)
        except SettingError as error:
            raise self.defined[name].error(str(error).replace(setting.flag, name, 1)) from None
        if name in self.defined:
            self.sources[option] = self.defined[name]

    def _choose_model(self) -> None:
        switches = ("NOADMIX", "LOCPRIOR", "LINKAGE")
        if self._given.get("model") or self._given.get("covariates"):
            self._given["model"] = self._given.get("model") or (default_model(True),)
            self._overridden.update(switches)
            return
        on = [name for name in switches if self.take(name)]
        model = next((m for m in MODELS.values() if m.structure == tuple(on)), None)
        if model is None:
            raise self.defined["LINKAGE"].error(
                f"LINKAGE cannot be combined with {self.defined[on[0]]}. Set one of them to 0."
            )
        self._set(self.settings, "model", model.name, [*on, ""][0])

    def _choose_seed(self) -> None:
        if "seed" in self._given:
            self._overridden.update(("RANDOMIZE", "SEED"))
        elif not self.take("RANDOMIZE") and (seed := self.take("SEED")) is not None:
            self._set(self.settings, "seed", seed_of(seed), "SEED")

    def _choose_locations(self) -> None:
        if "location" in self._given:
            self._overridden.add("LOCISPOP")
        elif self.take("LOCISPOP"):
            self._set(self.settings, "location", "population", "LOCISPOP")
        elif self._chosen.get("location_column"):
            self._set(self.settings, "location", "location", "LOCDATA")
        if "r" in self._given:
            self._overridden.update(("UPDATELOCPRIOR", "LOCPRIORINIT"))
        elif not self.take("UPDATELOCPRIOR"):
            if any(MODELS[m].structure == ("NOADMIX", "LOCPRIOR") for m in self._chosen["model"]):
                raise self.defined["UPDATELOCPRIOR"].error(
                    "without admixture, UPDATELOCPRIOR 0 makes STRUCTURE ignore the locations. "
                    "Set LOCPRIOR to 0 for that model, or UPDATELOCPRIOR to 1."
                )
            self._set(self.settings, "r", self.take("LOCPRIORINIT"), "LOCPRIORINIT")

    def _check_linkage(self) -> None:
        chosen = self._chosen
        lacking = {
            "INDIVIDUALR": (linked(chosen), "popdask infers one rate for all individuals"),
            "POSTERIOR": (chosen.get("local_ancestry"), "popdask gives only posterior ancestry"),
        }
        for name, (matters, reason) in lacking.items():
            if matters and self.take(name) != COMPOUND[name].default:
                raise self.defined[name].error(f"{reason}. Remove {name}.")
        if chosen.get("phase_rows") and "markov_phase" not in chosen:
            # Only unphased linkage reads the phase rows, and then the reader asks what they mean.
            self.reading["markov_phase"] = (
                None if linked(chosen) and not chosen["phased"] else False
            )


def seed_of(number: int) -> int:
    """STRUCTURE's seeds are 32-bit and may be negative."""
    return number if number >= 0 else number % 2**32


def _companion(main: Path) -> Path | None:
    extra = main.with_name(main.name.replace("mainparams", "extraparams") or "extraparams")
    return extra if extra != main and extra.is_file() else None
