"""A case of the sweep: the project's settings with one component varied."""

import copy
from dataclasses import dataclass, field

from tests.arguments import project


@dataclass
class Case:
    name: str
    settings: dict
    varied: list
    """The dicts of `settings` at whose lines a difference has to be reported."""
    parts: tuple
    """What is compared: parts of the recording, "detections", or "run" for a whole short training."""
    arguments: tuple = ()
    """The `Owner.argument`s that get their verdict from this case."""
    mend: str = ""
    """The rule without which the two releases would differ here."""
    needs: str = ""
    """A package that the stacks lack."""
    lines: set = field(default_factory=set)

    def text(self):
        """The config, with one setting on each line. Fills in `lines`."""
        out = []
        for key, value in self.settings.items():
            self._write(f"{key} = ", value, "", out)
        return "\n".join(out) + "\n"

    def _write(self, start, value, end, out):
        first = len(out) + 1
        if isinstance(value, dict):
            out.append(start + "{")
            for key, item in value.items():
                self._write(f"{key!r}: ", item, ",", out)
            out.append("}" + end)
        elif isinstance(value, list) and any(isinstance(item, (dict, list)) for item in value):
            out.append(start + "[")
            for item in value:
                self._write("", item, ",", out)
            out.append("]" + end)
        else:
            out.append(f"{start}{value!r}{end}")
        if any(value is one for one in self.varied):
            self.lines.update(range(first, len(out) + 1))


def find(settings, path):
    for key in path.split(".") if path else ():
        settings = settings[int(key) if key.isdigit() else key]
    return settings


def at(path, *before, **options):
    """Puts the varied arguments into the dict at `path`, after the edits in `before`."""

    def place(component):
        settings = project.settings(**options)
        for edit in before:
            edit(settings)
        holder = find(settings, path)
        holder.update(component)
        for key in [key for key, value in component.items() if value is ...]:
            del holder[key]
        return settings, holder

    return place


def put(path, value):
    """An edit that sets one value."""
    holder, _, key = path.rpartition(".")
    return lambda settings: find(settings, holder).__setitem__(
        int(key) if key.isdigit() else key, copy.deepcopy(value)
    )


def insert(index, *steps):
    """An edit that adds steps to the train pipeline."""
    return lambda settings: settings["data"]["train"]["pipeline"].__setitem__(
        slice(index, index), map(dict, steps)
    )


class Also(dict):
    """A value that needs other arguments to be set with it."""


def vary(owner, place, parts, base=None, *, label="", together=True, needs="", values):
    """A case for each of `values`, over the arguments in `base`; then one with all that go together.

    A key may end in `_2` to try a second value. A value of `...` takes an argument out.
    """
    cases, everything = [], {}
    for key, value in values.items():
        argument = key[:-2] if key[-2] == "_" and key[-1].isdigit() else key
        changes = dict(value) if isinstance(value, Also) else {argument: value}
        settings, holder = place({**(base or {}), **changes})
        name = f"{owner}{label}: {key}"
        cases.append(Case(name, settings, [holder], parts, (f"{owner}.{argument}",), needs=needs))
        if not isinstance(value, Also):
            everything[argument] = value
    if together and len(everything) > 1:
        settings, holder = place({**(base or {}), **everything})
        cases.append(Case(f"{owner}{label}: all", settings, [holder], parts, needs=needs))
    return cases


def single(name, place, parts, changes=None, **options):
    settings, holder = place(changes or {})
    return [Case(name, settings, [holder], parts, **options)]
