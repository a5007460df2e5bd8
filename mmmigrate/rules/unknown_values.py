"""Keeps the rules from guessing about a value that only running the config would give.

A rule that asks whether `ann_file` is a list takes an unknown value for none. So the rules run again with
examples in place of the unknown values. If the result has another form, the first one was a guess.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from mmmigrate.findings import Finding
from mmmigrate.rules.rule import NOT_STATIC, Migration, Rule, apply_rules
from mmmigrate.source.tree import (
    ConfigDict,
    Example,
    List,
    Opaque,
    Tuple,
    adopt,
    clone,
    place,
    plain,
    same,
    shallow,
)

_KINDS = ((type(None), "None"), (bool, "true or false"), (str, "a string"), ((int, float), "a number"))


class _Trial(NamedTuple):
    differs: bool
    has_new_errors: bool
    lacks_old_errors: bool


def apply_without_guessing(rules: Sequence[Rule], migration: Migration) -> None:
    unknown = {id(value): (key, value) for key, value in _unknown_values(None, migration.config)}
    before = clone(migration.config) if unknown else migration.config
    earlier = list(migration.findings)
    apply_rules(rules, migration)
    if unknown:
        start = replace(migration, config=before, findings=earlier)
        migration.findings += list(_Trials(rules, start, migration).findings(list(unknown.values())))


def _unknown_values(key: Any, value: Any) -> Iterator[tuple[Any, Opaque]]:
    if isinstance(value, Opaque):
        yield key, value
    elif isinstance(value, (dict, list, tuple)):
        for inner, item in value.items() if isinstance(value, dict) else ((key, one) for one in value):
            yield from _unknown_values(inner, item)


class _Trials:
    def __init__(self, rules: Sequence[Rule], start: Migration, result: Migration) -> None:
        self._rules, self._start, self._result = rules, start, result

    def findings(self, unknown: list[tuple[Any, Opaque]]) -> Iterator[Finding]:
        # All at once is quicker, and also shows a rule that needs two values together.
        together = [
            self._run({id(value): value.examples[turn % len(value.examples)] for _, value in unknown})
            for turn in range(max(len(value.examples) for _, value in unknown))
        ]
        if not any(trial.differs or trial.has_new_errors for trial in together):
            return
        is_explained = False
        for key, value in unknown:
            trials = [(example, self._run({id(value): example})) for example in value.examples]
            # A stand-in that the rules reject is of a type that the value cannot have had.
            trials = [
                (example, trial) for example, trial in trials if example.is_exact or not trial.has_new_errors
            ]
            wrong = [example for example, trial in trials if trial.differs or trial.has_new_errors]
            is_explained |= bool(wrong)
            if wrong and not any(trial.lacks_old_errors for _, trial in trials):
                yield _finding(key, value, wrong)
        if not is_explained and any(trial.differs and not trial[1] and not trial[2] for trial in together):
            names = ", ".join(dict.fromkeys(f"`{key}`" for key, _ in unknown))
            message = f"the new settings depend on values that are known only when the config runs: {names}"
            yield NOT_STATIC.error(message, place(unknown[0][1]), "write the values out, and migrate again")

    def _run(self, examples: Mapping[int, Example]) -> _Trial:
        start = self._start
        trial = replace(start, config=_filled(start.config, examples), findings=list(start.findings))
        apply_rules(self._rules, trial)
        old, new = _errors(self._result), _errors(trial)
        differs = not _matches(_filled(self._result.config, examples), trial.config)
        return _Trial(differs, bool(new - old), bool(old - new))


def _errors(migration: Migration) -> set[tuple[Any, ...]]:
    return {(one.code, one.file, one.line) for one in migration.findings if one.severity == "error"}


def _filled(value: Any, examples: Mapping[int, Example]) -> Any:
    if isinstance(value, Opaque):
        return clone(adopt(examples[id(value)].value)) if id(value) in examples else value
    if isinstance(value, dict):
        cfg = shallow(value)
        dict.update(cfg, {key: _filled(item, examples) for key, item in value.items()})
        return cfg
    if isinstance(value, (list, tuple)):
        items = (List if isinstance(value, list) else Tuple)(_filled(item, examples) for item in value)
        items.origin = getattr(value, "origin", None)
        return items
    return value


def _matches(written: Any, right: Any) -> bool:
    """A value that a rule has computed from an unknown one stands for any number."""
    if isinstance(written, Opaque):
        return not isinstance(right, (dict, list, tuple))
    if isinstance(written, dict) and isinstance(right, ConfigDict):
        return written.keys() == right.keys() and all(_matches(written[key], right[key]) for key in written)
    if isinstance(written, (list, tuple)) and isinstance(right, (list, tuple)):
        is_alike = len(written) == len(right) and isinstance(written, list) == isinstance(right, list)
        return is_alike and all(map(_matches, written, right))
    return same(written, right)


def _finding(key: Any, value: Opaque, wrong: list[Example]) -> Finding:
    cases = " or ".join(dict.fromkeys(map(_described, wrong)))
    return NOT_STATIC.error(
        f"`{key}` is known only when the config runs, and the new settings are wrong if it is {cases}",
        place(value),
        "write the value out and migrate again, or check this setting by hand",
    )


def _described(example: Example) -> str:
    if example.is_exact and len(text := repr(plain(example.value))) < 40:
        return text
    kinds = (name for kind, name in _KINDS if isinstance(example.value, kind))
    return next(kinds, "a dict" if isinstance(example.value, dict) else "a list")
