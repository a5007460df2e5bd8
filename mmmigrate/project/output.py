"""The new folder. It is built beside its place and renamed, so that it is there whole or not at all."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, field

from mmmigrate.config.gather import is_within
from mmmigrate.files import CANNOT_WRITE, OVERWRITES_INPUT


@dataclass
class Contents:
    """By names in the output. No name lies below a link, so nothing is written through one."""

    files: dict[str, bytes] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)


def require_vacant(output: str, source: str) -> None:
    if is_within(os.path.realpath(output), os.path.realpath(source)):
        raise OVERWRITES_INPUT.refusal(
            "the output lies inside the project", output, "name a folder beside it"
        )
    try:
        is_taken = os.path.lexists(output) and (not os.path.isdir(output) or bool(os.listdir(output)))
    except OSError as error:
        raise CANNOT_WRITE.refusal(f"cannot write here: {error.strerror}", output) from None
    if is_taken:
        raise CANNOT_WRITE.refusal("this exists, and is not an empty folder", output, "name a new folder")


def write_folder(output: str, contents: Contents) -> None:
    target = os.path.realpath(output)
    draft = os.path.join(
        os.path.dirname(target), f".{os.path.basename(target)}.{os.getpid()}.mmmigrate-draft"
    )

    def place(name: str) -> str:
        path = os.path.join(draft, *name.split("/"))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path

    try:
        os.makedirs(draft)
        for name, old in contents.copies.items():
            if name not in contents.files:
                shutil.copyfile(old, place(name))
        for name, content in contents.files.items():
            with open(place(name), "wb") as file:
                file.write(content)
        for name, old in contents.copies.items():
            os.chmod(place(name), os.stat(old).st_mode & 0o777 | 0o600)
        for name, old in contents.links.items():  # Last, so that no file is written through one.
            os.symlink(old, place(name), target_is_directory=os.path.isdir(old))
        os.replace(draft, target)
    except OSError as error:
        cause = f"{error.strerror}: {str(error.filename).replace(draft, output)}"
        raise CANNOT_WRITE.refusal(
            f"cannot write this folder: {cause}", output, "mend that, and run again"
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
