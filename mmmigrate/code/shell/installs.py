"""Commands that install the old stack. In a notebook, `mmmigrate env` takes their place."""

from __future__ import annotations

import re
from typing import Sequence

from mmmigrate.code.script import NOT_REWRITTEN
from mmmigrate.code.shell.commands import commands
from mmmigrate.findings import Finding
from mmmigrate.knowledge.releases import Release

_STACK = re.compile(r"(mmcv([-_]full|[-_]lite)?|mmdet|mmengine|openmim|mmpycocotools)([=<>~!\[].*)?$")
_GOES_WITH_IT = re.compile(r"torch(vision|audio|text)?[=<~]|.*open-mmlab/mm(cv|detection)\b")
_OLD = re.compile(
    r"\b(?:pip3?|mim) install\b.*\b(mmcv[-_]full|mmcv==[01]\.[\d.]*|mmcv<2|mmdet[=~<]+[012]\b[\d.]*|mmdet<3)"
    r"|\bgit clone\b(?=.*\b(?:v[012]\.\d|2\.x))(?=.*open-mmlab/(mmdetection)\b)"
)
_CLONE = re.compile(r"\bgit clone\b.*open-mmlab/mm(cv|detection)\b")
_TAKE_A_VALUE = ("-f", "--find-links", "-i", "--index-url", "--extra-index-url", "-r", "--requirement", "-e")
_RELATIVE_FILE = re.compile(r"""(?<![^\s"'=(])\w[\w./-]*\.(py|sh|pth|json|jpe?g|png|mp4)\b""")


def env_command(target: Release) -> str:
    return f"mmmigrate env --here --to {target}"


def old_install(line: str, target: Release) -> list[Finding]:
    found = None if line.lstrip().startswith("#") else _OLD.search(line)
    fix = f"run `{env_command(target)}` in its place"
    return [NOT_REWRITTEN.error(f"this installs an old {found[1] or found[2]}", fix=fix)] if found else []


class Installs:
    """Goes through the shell lines of one notebook, in their order."""

    def __init__(self, cells: Sequence[str], is_for_2x: bool, target: Release) -> None:
        self._text, self._target = "\n".join(cells), target
        lines = self._text.replace("\\\n", " ").split("\n")
        installs = (
            re.search(r"(pip3?|mim) install\b.*\bmm(cv|det)", one) or _CLONE.search(one) for one in lines
        )
        self._is_on = any(map(_OLD.search, lines)) or (is_for_2x and any(installs))
        self._clones = {f"mm{found[1]}" for found in _CLONE.finditer(self._text)}
        self._is_in_clone = self._is_installed = False

    def rewrite(self, line: str) -> tuple[list[str], list[Finding]]:
        """The lines that take the place of one. It stays as a comment, if it installs a part of the stack."""
        mark, command = re.fullmatch(r"([!%]?)(.*)", line, re.DOTALL).groups()  # type: ignore[union-attr]
        old = [[word[0] for word in words] for words in commands(command) if words]
        was_in_clone = self._is_in_clone
        kept = [self._rest(words) for words in old] if self._is_on and not command.startswith("%") else old
        if mark == "!":
            self._is_in_clone = was_in_clone  # Each such line has a shell of its own.
        if kept == old:
            return [line], []
        lines = [f"# {one}" for one in line.split("\n")]
        if not self._is_installed:
            lines.append(
                "# mmmigrate is not on the package index: install it from its clone before this line."
            )
            lines.append("!" * bool(mark) + env_command(self._target))
            self._is_installed = not re.search(
                rf"^[ \t]+{re.escape(line)}", self._text, re.MULTILINE
            )  # It may be in a branch.
        lines += [mark + " && ".join(" ".join(words) for words in kept if words)] * any(kept)
        return lines, self._lost_files(line, self._is_in_clone and not was_in_clone)

    def _rest(self, words: list[str]) -> list[str]:
        """What a command still has to do."""
        text = " ".join(words)
        if words[0] == "cd" and self._clones:
            is_leaving = self._is_in_clone and words[1:] == [".."]
            self._is_in_clone = words[-1].rstrip("/").rpartition("/")[2] in self._clones
            return [] if self._is_in_clone or is_leaving else words
        is_build = re.search(
            r"setup\.py (develop|install|build)|install .*(-e \.|-r requirements| \.$)|^git checkout", text
        )
        in_clone = self._is_in_clone or any(
            re.search(rf"install .*[ /]{one}/?$", text) for one in self._clones
        )
        if _CLONE.search(text) or (in_clone and (is_build or not self._is_in_clone)):
            return []
        if "install" not in words or not re.search(r"\b(pip3?|mim) install\b", text):
            return words
        start = words.index("install") + 1
        names = [
            one for before, one in zip(words[start - 1 :], words[start:]) if before not in _TAKE_A_VALUE[:-3]
        ]
        gone = [
            one for one in names if _STACK.match(one.strip("\"'")) or _GOES_WITH_IT.match(one.strip("\"'"))
        ]
        others = [
            one for one in names if one not in gone and (one in _TAKE_A_VALUE[-3:] or not one.startswith("-"))
        ]
        return words if not gone else ["pip", "install", *others] if set(others) - set(_TAKE_A_VALUE) else []

    def _lost_files(self, line: str, enters_clone: bool) -> list[Finding]:
        later = re.sub(r".*\b(install|clone|setup\.py)\b.*", "", self._text.partition(line)[2])
        in_clone = (
            re.search(r"(?<![\w/.])(/content/|\./)?mmdetection/\w[\w./-]*", later)
            if _CLONE.search(line)
            else None
        )
        if found := in_clone or (enters_clone and _RELATIVE_FILE.search(later)):
            message = f"mmdetection is no longer cloned, and `{found[0]}` may have been in that folder"
            fix = "copy what the notebook needs from there, and migrate the configs with `mmmigrate config`"
            return [NOT_REWRITTEN.error(message, fix=fix)]
        return []
