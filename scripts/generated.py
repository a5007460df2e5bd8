"""Rewrites the files that are made from the code: `python scripts/generated.py`.

They are the expected output of the fixtures, the examples of `mmmigrate rules`, the two reference pages, and
the output of the commands in the docs. Read the diff: it shows what a change does to users.
"""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from mmmigrate import list_rules, migrate_code, migrate_config  # noqa: E402

FIXTURES = ROOT / "configs_fixtures"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPTIONS = re.compile(r"# mmmigrate config (.*)\n")
CONSOLE = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NOTICE = "<!-- Made by scripts/generated.py. Edit the code, not this page. -->"


def options_of(example):
    """The arguments of `migrate_config` that the first line of a rule's example asks for."""
    line = OPTIONS.match(example.read_text(encoding="utf-8"))
    words = shlex.split(line[1]) if line else []
    return {{"--from": "source"}.get(flag, flag[2:]): value for flag, value in zip(words[::2], words[1::2])}


def rule_examples():
    examples = {}
    for before in sorted(FIXTURES.glob("rules/*/before.py")):
        result = migrate_config(before, **options_of(before))
        findings = "".join(f"{finding}\n" for finding in result.findings).replace(str(before), before.name)
        example = {"before": before.read_text(encoding="utf-8"), "after": result.text}
        examples[before.parent.name] = {**example, "findings": findings} if findings else example
    return examples


def finding_codes():
    codes = []
    for path in (ROOT / "mmmigrate").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Code":
                codes.append(tuple(map(ast.literal_eval, node.args)))
    return sorted(codes)


def _page(title, introduction, heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    table = "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)
    return f"{NOTICE}\n# {title}\n\n{introduction}\n\n{table}"


def files():
    """Path -> content, for all but the output of commands."""
    examples = rule_examples()
    contents = {FIXTURES / "rules" / name / "after.py": one["after"] for name, one in examples.items()}
    for one in examples.values():
        one["after"] = re.sub(r"# (mmmigrate config|Migrated to) .*\n", "", one["after"])
    contents[ROOT / "mmmigrate/rules/examples.json"] = json.dumps(examples, indent=1) + "\n"
    for old in sorted(set(FIXTURES.glob("*.py")) - set(FIXTURES.glob("*_ambiguous.py"))):
        for target in ("2.28", "3.3"):
            contents[FIXTURES / "expected" / f"{old.stem}.{target}.py"] = migrate_config(old, to=target).text
    for before in FIXTURES.glob("fixers/*/before.py"):
        contents[before.with_name("after.py")] = migrate_code(before, to="3.5").files[0].text
    contents[ROOT / "docs/rules.md"] = _page(
        "Rules",
        "They run in this order, each when the target is its release or a later one.\n"
        "`mmmigrate rules RULE` shows an example, and `mmmigrate config --skip RULE` leaves a rule out.",
        ["Rule", "From", "Why"],
        [[f"[`{r.id}`](../configs_fixtures/rules/{r.id})", r.since, r.reason] for r in list_rules()],
    )
    contents[ROOT / "docs/findings.md"] = _page(
        "Finding codes",
        "Severity follows consequence, so one code can come as an error, a warning or a note.\n"
        "Codes keep their meaning in later releases; the wording of messages may change.",
        ["Code", "Meaning"],
        [[f"`{name}`", summary] for name, summary in finding_codes()],
    )
    return contents


def with_real_output(page):
    """The page after running its `console` blocks. Output that is cut with "..." stays if it still fits."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(FIXTURES, Path(folder, FIXTURES.name))
        for name in ("tests", "examples"):
            Path(folder, name).symlink_to(ROOT / name)

        def run(match):
            script = f'mmmigrate() {{ {shlex.quote(sys.executable)} -m mmmigrate "$@"; }}\n{match[1]}'
            environment = {
                **os.environ,
                "PYTHONPATH": os.pathsep.join([str(ROOT / "tests/offline"), str(ROOT)]),
                "PYTHONIOENCODING": "utf-8",
            }
            output = subprocess.run(
                ["bash", "-c", script],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            ).stdout
            pattern = r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n", match[2])))
            return match[0] if re.fullmatch(pattern, output) else f"$ {match[1]}\n{output}"

        return CONSOLE.sub(lambda block: COMMAND.sub(run, block[0]), page.read_text(encoding="utf-8"))


def _update(path, content):
    if not path.exists() or path.read_text(encoding="utf-8") != content:
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, encoding="utf-8")
        print(path.relative_to(ROOT))


if __name__ == "__main__":
    for generated, text in files().items():
        _update(generated, text)
    for document in PAGES:
        _update(document, with_real_output(document))
