"""What in carried code cannot work on 3.x, or works otherwise there."""

from __future__ import annotations

import ast
import re
import sys
import sysconfig
from importlib.machinery import PathFinder
from typing import Collection, Iterable, Iterator

from mmmigrate.code.modules.carry import Package, is_stray
from mmmigrate.code.modules.types import Provider
from mmmigrate.findings import Code, Finding, Severity
from mmmigrate.knowledge.api import NAMES, is_lost
from mmmigrate.knowledge.porting import (
    FIXED_IN_RUNNER,
    LOOKS_COMPILED,
    LOST_FROM_RUNNER,
    OTHER_TOOLBOXES,
    RUNNER_ATTRIBUTES,
)
from mmmigrate.python.codebase import Codebase, Symbol
from mmmigrate.python.module import Import, PythonFile

COMPILED_OPERATOR = Code("compiled-operator", "A module needs an operator that its project compiles.")
MISSING_MODULE = Code("missing-module", "A module imports something that the project does not have.")
NOT_PORTED = Code("not-ported", "A project's own code relies on something that the target release lacks.")

_STAGE = re.compile(r"(before|after)_(run|(train_|val_)?(epoch|iter))")
_OF_A_PROGRAM = ("build_detector", "build_dataset", "train_detector", "init_detector", "parse_args")
_RENAMED_OPERATORS = [row.name for row in NAMES if str(row.successor).startswith("mmcv.ops.")]
_COME_WITH_MMDET = frozenset(
    """
    mmdet mmcv mmengine torch torchvision numpy cv2 PIL matplotlib pycocotools scipy six terminaltables yaml
    tqdm addict packaging shapely
    """.split()  # noqa: SIM905
)


def in_module(
    package: Package, module: str, extensions: Collection[str], is_carried: bool = True
) -> Iterator[Finding]:
    """`extensions` are the names of the modules that the project's setup scripts compile."""
    file = package.codebase.file(module)
    if file.fault:
        yield file.fault
    # A carried module can import its extensions. Only calling one is an obstacle, and only to that config.
    redirected = package.extensions.in_module(module) if is_carried else {}
    yield from _in_imports(package, module, extensions, redirected)
    if start := next(filter(starts_a_run, file.tree.body), None):
        message = "a config needs this module's types, and importing it would run this line"
        yield NOT_PORTED.error(message, file.place(start), "put it under `if __name__ == '__main__':`")
    yield from _old_operator_attribute(package.codebase, module)
    for node in imports_by_string(file):
        message = "a module that is imported by a string is not followed, and comes from 3.x"
        yield NOT_PORTED.error(message, file.place(node), "write an import statement, and move again")


def _in_imports(
    package: Package, module: str, extensions: Collection[str], redirected: Collection[Import]
) -> Iterator[Finding]:
    codebase = package.codebase
    file, missing = codebase.file(module), package.reach.needs(module).missing
    for one in (one for one in file.imports if one not in redirected):
        if one in codebase.passed_on(module) or (one.name not in (None, "*") and one.bound not in file.names):
            continue
        is_outside = codebase.source_of(module, one) is None
        top, at = one.module.partition(".")[0], file.place(one.node)
        is_optional = one.is_guarded or one.is_deferred
        looks_compiled = LOOKS_COMPILED.search(one.dotted) and top != "mmcv"
        if (is_outside and top in extensions) or (looks_compiled and (is_outside or one in missing)):
            if top != "torch" or "cpp_extension" in one.dotted:
                message = f"`{one.dotted}` is compiled by the project, and is not carried"
                fix = "build it for the new torch and import it from there, or use an operator of mmcv.ops"
                yield COMPILED_OPERATOR.finding("warning" if one.is_guarded else "error", message, at, fix)
        elif one in missing and not is_optional:
            message = f"the project has no `{one.dotted}`, so importing this module fails"
            fix = "if these files are laid over another fork, give that fork's folder as --mmdet"
            yield MISSING_MODULE.error(message, at, fix)
        elif is_outside and top in OTHER_TOOLBOXES and not is_optional and not package.successor(one.dotted):
            message = f"`{one.dotted}` is from a release of {top} that cannot be installed beside 3.x"
            yield NOT_PORTED.error(message, at, "import its counterpart in the new release, or copy it here")


def _old_operator_attribute(codebase: Codebase, module: str) -> Iterator[Finding]:
    file = codebase.file(module)
    bases = (base for node in file.definitions.values() for base in getattr(node, "bases", ()))
    found = (
        codebase.definition(module, one) for one in bases if getattr(one, "id", "") in _RENAMED_OPERATORS
    )
    if any(one is None or one.is_outside for one in found):
        reads = (node for node in ast.walk(file.tree) if isinstance(node, ast.Attribute))
        if read := next((one for one in reads if one.attr == "deformable_groups"), None):
            message = "mmcv's deformable convolutions call this attribute `deform_groups`"
            yield NOT_PORTED.error(message, file.place(read), "rename it throughout the carried module")


def imports_by_string(file: PythonFile) -> list[ast.Constant]:
    """The names of mmdet's modules that it may hand to `import_module`."""
    nodes = ast.walk(file.tree) if "import_module" in file.text or "__import__" in file.names else ()
    texts = (node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [node for node in texts if re.fullmatch(r"mmdet\.[\w.]*", str(node.value))]


def starts_a_run(node: ast.stmt) -> bool:
    parts = ast.walk(node) if isinstance(node, (ast.Expr, ast.Assign)) else ()
    calls = (one.func for one in parts if isinstance(one, ast.Call))
    return any((getattr(call, "id", None) or getattr(call, "attr", None)) in _OF_A_PROGRAM for call in calls)


def _ancestry(codebase: Codebase, module: str, node: ast.ClassDef) -> Iterator[tuple[str, ast.ClassDef]]:
    """A class, and those of the codebase that it inherits from."""
    found = [(module, node)]
    for holder, one in found:
        yield holder, one
        for base in filter(None, (codebase.definition(holder, base) for base in one.bases)):
            parent = None if base.is_outside else codebase.file(base.module).definitions.get(base.name or "")
            if isinstance(parent, ast.ClassDef) and (base.module, parent) not in found:
                found.append((base.module, parent))


def in_type(codebase: Codebase, provider: Provider) -> Iterator[Finding]:
    """For a type that a config names."""
    name, kind, *_, definition = provider.registration
    if not isinstance(definition, ast.ClassDef):
        return
    for module, node in _ancestry(codebase, provider.module, definition):
        file = codebase.file(module)
        for base in node.bases:
            target = codebase.definition(module, base) or Symbol("")
            if target.is_outside and is_lost(target.dotted):
                message = f"{name} is built on mmcv 1.x's {target.name}, which has no counterpart in 3.x"
                yield NOT_PORTED.error(message, file.place(node), "write it anew on mmengine's classes")
                return
        if not codebase.is_edited(module):
            continue
        methods = {one.name: one for one in node.body if isinstance(one, ast.FunctionDef)}
        if kind == "model" and "train_step" in methods and node.name != "BaseDetector":
            message = f"3.x trains with its own `train_step`, and never calls that of {node.name}"
            fix = "move what it adds into `forward_train`, or into a hook"
            yield NOT_PORTED.error(message, file.place(methods["train_step"]), fix)
        if kind == "hook":
            yield from _in_hook(file)
        for use in file.uses:
            dotted = ".".join([use.source.dotted, *use.attributes[:2]])
            is_inside = node.lineno <= use.nodes[0].lineno <= (node.end_lineno or 0)
            if (
                is_inside
                and not use.source.level
                and is_lost(use.source.dotted if use.source.name else dotted)
            ):
                message = f"`{dotted}` has no counterpart in 3.x, so this line fails if it is reached"
                severity: Severity = "error" if kind == "hook" else "warning"
                yield NOT_PORTED.finding(severity, message, file.place(use.nodes[0]))


def _in_hook(file: PythonFile) -> Iterator[Finding]:
    """The whole module counts, since a hook hands the runner to its functions."""
    nodes = list(ast.walk(file.tree))
    stages = (one for one in nodes if isinstance(one, ast.FunctionDef) and _STAGE.fullmatch(one.name))
    names = {"runner", *(argument.arg for one in stages for argument in one.args.args[1:2])}
    uses = [
        one
        for one in nodes
        if isinstance(one, ast.Attribute)
        and (getattr(one.value, "id", "") in names or getattr(one.value, "attr", "") in ("runner", "_runner"))
    ]
    # Hooks leave attributes of their own on the runner, and ask for them with `hasattr`.
    known = {*RUNNER_ATTRIBUTES, *(one.attr for one in uses if isinstance(one.ctx, ast.Store))}
    known.update(str(one.value) for one in nodes if isinstance(one, ast.Constant))
    for one in uses:
        is_set, name = isinstance(one.ctx, ast.Store), one.attr.lstrip("_")
        is_absent = name in LOST_FROM_RUNNER or not known & {name, one.attr}
        if is_absent or (is_set and name in FIXED_IN_RUNNER):
            message = f"a carried hook cannot {'set' if is_set else 'use'} `runner.{one.attr}`"
            yield NOT_PORTED.error(message, file.place(one), "write this hook anew on mmengine's Hook")


def _is_standard(name: str) -> bool:
    folder = sysconfig.get_path("stdlib")
    return name in sys.builtin_module_names or bool(
        PathFinder.find_spec(name, [folder, f"{folder}/lib-dynload"])
    )


def packages_needed(package: Package, modules: Iterable[str]) -> list[str]:
    """The packages that these modules cannot be imported without, beyond those that come with mmdet."""
    codebase = package.codebase

    def is_needed(module: str, one: Import) -> bool:
        source = codebase.source_of(module, one)
        is_dropped = is_stray(one, source) and one.bound not in codebase.file(module).names
        is_compiled = one in package.extensions.in_module(module)
        return source is None and not (one.is_guarded or one.is_deferred or is_dropped or is_compiled)

    imports = ((module, one) for module in modules for one in codebase.file(module).imports)
    names = {one.module.partition(".")[0] for module, one in imports if is_needed(module, one)}
    return sorted(name for name in names - _COME_WITH_MMDET - OTHER_TOOLBOXES if not _is_standard(name))
