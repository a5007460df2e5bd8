"""What to do after an `--in-place` that was stopped between two of its files.

Old children on new bases would be misread. So the files are first brought to one side, and the run then
starts afresh. A file is replaced only if it holds exactly one of the two versions in the journal.
"""

from __future__ import annotations

import os

from mmmigrate.files import Versions, read_bytes, read_journal, remove_stale_drafts, write_files
from mmmigrate.findings import Code, Finding
from mmmigrate.source.marker import marked_release
from mmmigrate.source.text import MAX_FILE_BYTES

UNFINISHED = Code("unfinished", "An earlier `--in-place` was stopped while it replaced the files.")

JOURNAL = ".mmmigrate-journal"
_MESSAGE = "an earlier --in-place was stopped while it replaced the files"


def recover(journal: str, in_place: bool) -> list[Finding]:
    if not os.path.exists(journal):
        return []
    if not in_place:
        raise UNFINISHED.refusal(_MESSAGE, journal, "run that command again to finish it")
    files = read_journal(journal)
    if files is None:
        fix = "put all the old configs back, delete this file, and migrate again"
        raise UNFINISHED.refusal(f"{_MESSAGE}, and its journal cannot be read", journal, fix)
    now = {path: read_bytes(path, MAX_FILE_BYTES) for path in files if os.path.isfile(path)}
    edited = {path: _is_new(text, files[path]) for path, text in now.items() if text not in files[path]}
    sides = {is_new: path for path, is_new in edited.items()}
    if True in sides and False in sides:
        cause = f"since then {sides[False]} was edited in its old form, and {sides[True]} in its new"
        raise UNFINISHED.refusal(
            f"{_MESSAGE}, and {cause}", journal, "undo the edit of one, and run this again"
        )
    goes_on = True in sides or all(text == files[path].new for path, text in now.items())
    wanted = {path: files[path].new if goes_on else files[path].old for path in now if path not in edited}
    write_files({path: text for path, text in wanted.items() if text != now[path]})
    remove_stale_drafts([journal, *files])
    os.unlink(journal)
    return [
        UNFINISHED.note(f"{_MESSAGE}; this run {'finishes it' if goes_on else 'starts it anew'}", journal)
    ]


def _is_new(text: bytes, versions: Versions) -> bool | None:
    """Which version an edited file comes from. None if nothing depends on that."""
    now, old, new = (marked_release(one.decode(errors="replace")) for one in (text, *versions))
    return None if old == new else now == new
