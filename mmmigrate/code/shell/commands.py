"""Shell commands: the flags of mmdet's tools, and the keys after `--cfg-options`."""

from __future__ import annotations

import re
from typing import Iterator, List, Mapping, Match

from mmmigrate.code.config_edits.loaded import load, not_found
from mmmigrate.code.script import NOT_REWRITTEN, Context
from mmmigrate.code.shell.cfg_options import is_old_option, migrate_options, option_key
from mmmigrate.config.keys import undotted
from mmmigrate.findings import Finding, MigrateError
from mmmigrate.knowledge.scripts import FLAGS_FOR_KEYS, OLD_FLAGS, OPTIONS_FLAG, RENAMED_FLAGS, TOOL_FLAGS
from mmmigrate.knowledge.settings import V2_ONLY_SETTINGS

BY_HAND = "write it as 3.x takes it; `mmmigrate rules KEY` gives the new key"
OPTIONS = "--cfg-options"

_PIECES = (
    *(r'"(?:\\[\s\S]|[^"\\])*"', r"'[^']*'", r"`[^`]*`", r"\$\((?:[^()]|\([^()]*\))*\)", r"\{[^}\n]*\}"),
    *(r"\\[^\n]", r"[^\s\"'`\\;|&<>]"),
)
_WORD = rf"(?:{'|'.join(_PIECES)})+"
_TOKEN = re.compile(rf"#.*|\d*[<>]+&?[ \t]*(?:{_WORD})?|(?P<end>[;|&]+)|(?P<word>{_WORD})")
_TOOL = re.compile(r"(?:\btools/(?:dist_|slurm_)?|^mim )(train|test)(?:\.py|\.sh)?[\"']?$")
_OLD_OPTION = re.compile(rf"(?<![\w./-])(?:{'|'.join(sorted(V2_ONLY_SETTINGS))})(?:\.\w+)+=")
_OLD_FLAG = re.compile(rf"(?<![\w-])(?:{'|'.join([*OLD_FLAGS, *FLAGS_FOR_KEYS, *RENAMED_FLAGS])})(?![\w-])")
_RUNS_TOOL = re.compile(r"\btools/(dist_|slurm_)?(train|test)\.")

Words = List[Match[str]]


def commands(line: str) -> Iterator[Words]:
    """The words of each command in a line, without redirections and comments."""
    words: Words = []
    for token in _TOKEN.finditer(line):
        words += [token] * bool(token["word"])
        if token["end"]:
            yield words
            words = []
    yield words


def old_argument(text: str, around: str) -> str | None:
    """An option of 2.x in a text, or a flag of 2.x if the text `around` it runs one of the tools."""
    found = _OLD_OPTION.search(text) or (_RUNS_TOOL.search(around) and _OLD_FLAG.search(text))
    return found[0] if found else None


def rewrite_line(line: str, context: Context, variables: Mapping[str, str]) -> tuple[str, list[Finding]]:
    """One line, with its continuation lines. The findings have no place yet.

    `variables` has the words of the file's shell variables.
    """
    findings: list[Finding] = []
    for words in reversed(list(commands(line))):
        command = _Command(words, context, variables)
        for start, end, text in sorted(command.rewrite(), reverse=True):
            line = line[:start] + text + line[end:]
        findings[:0] = command.findings
    return line, findings


class _Command:
    def __init__(self, words: Words, context: Context, variables: Mapping[str, str]) -> None:
        self._words, self._context, self._variables = words, context, variables
        self.findings: list[Finding] = []
        self._edits: list[tuple[int, int, str]] = []

    def _leave(self, message: str, fix: str = BY_HAND) -> None:
        self.findings.append(NOT_REWRITTEN.error(message, fix=fix))

    def _expanded(self, word: str) -> str:
        return re.sub(r"\$\{?(\w+)\}?", lambda one: self._variables.get(one[1], one[0]), word.strip("\"'"))

    def rewrite(self) -> list[tuple[int, int, str]]:
        """The new text for each span of the line that changes."""
        texts = [self._expanded(word[0]) for word in self._words]
        pairs = [
            f"mim {text}" if before.lstrip("!") == "mim" else text
            for before, text in zip(["", *texts], texts)
        ]
        tool = next(
            ((index, found) for index, text in enumerate(pairs) if (found := _TOOL.search(text))), None
        )
        groups: list[Words] = [[]]
        for word in self._words[tool[0] + 1 if tool else 0 :]:
            groups += [[]] * word[0].startswith("--")
            groups[-1].append(word)
        options = [group for group in groups[1:] if self._is_options(group, tool and tool[1])]
        handled = {word for group in options for word in group}
        for word, text in zip(self._words, texts):
            is_compound = (tool is not None and "$" in word[0]) or " " in text
            old = old_argument(text, " ".join(texts) if is_compound else "")
            if old and word not in handled and not re.match(r"\w+=", word[0]) and texts[0] != "echo":
                self._leave(f"`{old}` is for the tools of 2.x, and is not followed here")
        if options:
            configs = [text for text in texts if text.endswith(".py")]
            self._options(
                options, configs[-1] if len(configs) > (not any(map(_is_launcher, texts))) else None
            )
        return self._edits

    def _is_options(self, group: Words, tool: Match[str] | None) -> bool:
        """Whether a flag gives options. Any other flag of a tool is renamed or reported here."""
        flag = group[0][0].partition("=")[0]
        if flag == OPTIONS or not tool:
            return flag == OPTIONS
        if flag in FLAGS_FOR_KEYS or flag == "--options":
            self._tool = tool[1]
            return True
        is_of_mim = tool[0].startswith("mim") and (flag == "--gpus" or flag not in OLD_FLAGS)
        if flag in RENAMED_FLAGS:
            # Given alone, `--resume` would take the next word for a checkpoint.
            new = RENAMED_FLAGS[flag] + " auto" * (flag == "--auto-resume" and len(group) > 1)
            self._edits.append((group[0].start(), group[0].start() + len(flag), new))
        elif flag not in TOOL_FLAGS and not is_of_mim:
            advice = OLD_FLAGS.get(flag, "if the project's own tool took it, do that in the config")
            lack = "save another form with" if flag == "--out" else "have no"
            self._leave(f"the tools of 3.x {lack} {flag}", advice)
        return False

    def _as_options(self, group: Words) -> tuple[list[str], Words]:
        """The options of 2.x that say what a flag said, and the words that this takes."""
        flag, _, attached = group[0][0].partition("=")
        flag = OPTIONS_FLAG[self._tool] if flag == "--options" else flag
        group = group[: 2 - bool(attached)] if flag == "--seed" else group
        values, start = (
            [attached] * bool(attached) + [word[0] for word in group[1:]],
            FLAGS_FOR_KEYS.get(flag, ""),
        )
        return [start + ",".join(values)] if start.endswith("=") else [start + one for one in values], group

    def _options(self, groups: list[Words], config: str | None) -> None:
        options, taken = zip(*map(self._as_options, groups))
        words = [word for group in options for word in group]
        for word in (word for word in words if option_key(word) is None):
            self._leave(f"only running tells which options `{word}` gives, and they need the keys of 3.x")
        old, loaded = list(filter(is_old_option, words)), load(config, self._context)
        try:
            new = [*migrate_options(old, loaded, self.findings), *(word for word in words if word not in old)]
        except (MigrateError, ValueError) as error:
            cause = error.finding.message if isinstance(error, MigrateError) else error
            return self._leave(f"these options are not migrated: {cause}", "set them in the config")
        if any(loaded.is_guess(undotted(option_key(word) or "")) for word in old):
            self.findings.append(not_found(None if config is None or re.search("[${]", config) else config))
        if sorted(new) == sorted(words) and [group[0][0] for group in groups] == [OPTIONS]:
            return None
        line = self._words[0].string
        gap = re.search(r"\s*\\\n\s*", line[taken[-1][0].start() : taken[-1][-1].end()])
        text = (gap[0] if gap else " ").join([OPTIONS, *new]) if new else ""
        # The options take every word that follows them, up to the next flag.
        is_in_place = bool(text) and taken[-1] == groups[-1]
        for group in taken[: len(taken) - is_in_place]:
            self._edits.append((self._words[self._words.index(group[0]) - 1].end(), group[-1].end(), ""))
        if is_in_place:
            self._edits.append((taken[-1][0].start(), taken[-1][-1].end(), text))
        elif text:
            self._edits.append((self._words[-1].end(), self._words[-1].end(), f" {text}"))
        return None


def _is_launcher(text: str) -> bool:
    """With one of these, the only `.py` of a command is its config."""
    return text.endswith(".sh") or text.lstrip("!") == "mim"
