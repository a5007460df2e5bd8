"""`--from` and `--to`, which every command reads alike."""

from __future__ import annotations

from mmmigrate.findings import BAD_OPTION
from mmmigrate.knowledge.releases import Release, Target, parse_release, was_released


def source_release(text: str | None) -> Release | None:
    return _release(text, "--from") if text else None


def target_release(text: str) -> Target:
    release = _release(text, "--to")
    if release.counts_background:
        raise BAD_OPTION.refusal(f"cannot migrate to {text}", fix="name 2.0 or a later release")
    return Target(*release)


def _release(text: str, option: str) -> Release:
    release = parse_release(str(text))
    if release is None or not was_released(release):
        message = f"{option} {text} names no release of MMDetection"
        raise BAD_OPTION.refusal(message, fix="write it as in 2.28")
    return release
