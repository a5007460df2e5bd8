"""Prints docs/errors.md from the table that `mmmigrate doctor --log` uses."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from mmmigrate.doctor.messages import TOPICS

INTRODUCTION = """\
# From an error message to the cure

<!-- Made by `python scripts/list_errors.py > docs/errors.md` from mmmigrate/doctor/messages/. -->

Search this page for your message, or let [`doctor`](doctor.md) do it:

```sh
mmmigrate doctor CFG --log train.log
```

`...` stands for any text. CFG is your config, CKPT your checkpoint, and RELEASE the mmdet that you run."""


def spelled_out(message):
    """One line for each choice in `{a,b}`, so that a search of the page finds it."""
    choice = re.search(r"\{(.*?)\}", message)
    if not choice:
        return [message]
    words = [word for word in choice[1].split(",") if not word.startswith('"')]
    return [line for word in words for line in spelled_out(message.replace(choice[0], word))]


def section(cause):
    lines = [line for message in cause.messages for line in spelled_out(message)]
    cause = cause._replace(
        title=cause.title.replace("TOOLBOX", "a toolbox"), cure=cause.cure.replace("TOOLBOX", "it")
    )
    title = (
        cause.title
        if re.match(r"mm|albumentations|numpy|torch|yapf|setuptools", cause.title)
        else cause.title[0].upper() + cause.title[1:]
    )
    cause = cause._replace(cure=cause.cure.replace("RELEASE_3", "RELEASE"))
    is_command = cause.cure.startswith(("mmmigrate", "pip"))
    cure = f"Run `{cause.cure}`." if is_command else f"{cause.cure[0].upper()}{cause.cure[1:]}."
    return "\n".join([f"### {title}", "", "```text", *lines, "```", "", f"{cause.explanation} {cure}"])


if __name__ == "__main__":
    parts = [INTRODUCTION]
    for topic, causes in TOPICS.items():
        parts += [f"## {topic}", *map(section, causes)]
    print("\n\n".join(parts))
