"""Resuming from a checkpoint that the hook converted: its mark, its optimizer and its schedule."""

from __future__ import annotations

import warnings
from contextvars import ContextVar
from typing import Any

from mmmigrate.findings import Code, MigrateError
from mmmigrate.runtime.adapters import adapter, installed_release
from mmmigrate.runtime.hook.loading import log_finding
from mmmigrate.runtime.hook.reads import origin
from mmmigrate.runtime.restricted import CheckpointError
from mmmigrate.source.read.config import read_text
from mmmigrate.weights.match import LoadPlan, Move
from mmmigrate.weights.releases import MARK, mark, saved_config
from mmmigrate.weights.rows import Rows
from mmmigrate.weights.state import find_state, meta_of
from mmmigrate.weights.tensors import moved

CANNOT_RESUME = Code("cannot-resume", "A checkpoint's training state does not fit the running model.")
RESUMED = Code("resumed", "The hook converted a checkpoint's training state to resume, or left it out.")

_START_ANEW = "give the file as load_from and do not resume, which takes only its weights"
_is_named: ContextVar[bool] = ContextVar("is_named", default=False)
"""Training is about to start from the file in `load_from`, and `resume` is set."""


class _OnlyWeights(Exception):
    """The weights are loaded, and training starts at its first step."""


def load_or_resume(stock: Any, runner: Any) -> None:
    """On 3.x, a `resume = True` in the config also applies to a `load_from` from the command line."""
    token = _is_named.set(
        runner._load_from is not None and not isinstance(runner._train_loop, (dict, type(None)))
    )
    try:
        stock(runner)
    except _OnlyWeights:
        runner._resume, runner._has_loaded = False, False
        stock(runner)
    finally:
        _is_named.reset(token)


def resume(stock: Any, runner: Any, *arguments: Any, **keywords: Any) -> None:
    """Stands in for `resume`, which takes the training state from what `load_checkpoint` returns."""
    load_checkpoint = runner.load_checkpoint
    with_optimizer = keywords.get("resume_optimizer", arguments[1] if len(arguments) > 1 else True)
    meta: dict[str, Any] = {}
    withheld: dict[str, str] = {}

    def load_and_convert(*arguments: Any, **keywords: Any) -> Any:
        checkpoint = load_checkpoint(*arguments, **keywords)
        meta.update(meta_of(checkpoint))
        if "config" in meta:  # The runner would run it, only to learn the number of GPUs.
            withheld["config"] = saved_config(meta)
            del meta["config"]
            _recount_iterations(runner, meta, withheld["config"])
        return _resumable(runner, {**checkpoint, "meta": meta}, with_optimizer)

    runner.load_checkpoint = load_and_convert
    try:
        stock(runner, *arguments, **keywords)
    finally:
        del runner.load_checkpoint
    meta.update(withheld)  # 2.x keeps this dict, and saves it again.


def _recount_iterations(runner: Any, meta: dict[str, Any], config: str) -> None:
    """On another number of GPUs an epoch has another number of iterations, and 2.x counts them anew."""
    if installed_release().has_mmengine:
        is_by_epoch = hasattr(runner.train_loop, "run_epoch")
    else:
        is_by_epoch = not isinstance(runner, adapter().RUNNERS[1:])
    try:
        gpus = read_text(config, "meta.py").tree.get("gpu_ids")
    except MigrateError:
        return
    if is_by_epoch and "iter" in meta and isinstance(gpus, (list, tuple, range)) and len(gpus):
        meta["iter"] = int(meta["iter"] * len(gpus) / runner.world_size)


def _require_steps(runner: Any, checkpoint: Any, name: str | None) -> None:
    meta, loop = checkpoint["meta"], runner.train_loop
    unit, end = ("epoch", loop.max_epochs) if hasattr(loop, "run_epoch") else ("iter", loop.max_iters)
    is_finished = meta.get(unit, 0) >= end
    if MARK in meta and (is_finished or "optimizer" not in checkpoint):
        cause = "its training is finished" if is_finished else "it has no optimizer state"
        message = (
            f"this is a converted checkpoint and {cause}, so only its weights are taken, despite `resume`"
        )
        log_finding(RESUMED.note(message, name), runner.logger)
        raise _OnlyWeights
    if is_finished:
        message = f"`resume` is set, and the checkpoint is at {unit} {meta[unit]} of {end}: no step is left"
        fix = f"to fine-tune, set resume=False; to train on, raise train_cfg.max_{unit}s"
        raise CheckpointError(CANNOT_RESUME.error(message, name, fix))


def _resumable(runner: Any, checkpoint: Any, with_optimizer: bool) -> Any:
    plan, release = origin(find_state(checkpoint)[1]).plan, installed_release()
    is_foreign = release.has_mmengine and "message_hub" not in checkpoint
    if plan is None:
        return checkpoint
    if _is_named.get():
        _require_steps(runner, checkpoint, plan.source.name)
    meta, done = checkpoint["meta"], []
    if not {"epoch", "iter"} <= meta.keys():
        message = "the checkpoint does not say at which epoch and iteration it was saved"
        raise CheckpointError(CANNOT_RESUME.error(message, plan.source.name, _START_ANEW))
    if plan.changes_nothing and not is_foreign:
        return checkpoint
    # 2.x copies this meta, with its old mmdet_version, into every checkpoint that it saves from now on.
    meta.update(mark(release))
    if release.has_mmengine:
        runner.optim_wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
        checkpoint.setdefault("message_hub", {"log_scalars": {}, "runtime_info": {}, "resumed_keys": {}})
        checkpoint.pop("param_schedulers", None)
        _replay_schedule(runner, meta["epoch"], meta["iter"])
        done.append(f"the schedule is advanced to iteration {meta['iter']}")
        if _restore_average(runner, plan, find_state(checkpoint)[1], meta["iter"]):
            done.append("the moving average goes on")
    if with_optimizer and "optimizer" in checkpoint:
        model = runner.model.module if adapter().is_wrapper(runner.model) else runner.model
        optimizer = runner.optim_wrapper if release.has_mmengine else runner.optimizer
        checkpoint["optimizer"] = _optimizer_state(plan, checkpoint["optimizer"], model, optimizer)
        done.append("the optimizer's state is converted, and its settings are the config's")
    if done:
        log_finding(RESUMED.note("; ".join(done)), runner.logger)
    return checkpoint


def _restore_average(runner: Any, plan: LoadPlan, state: dict[str, Any], iterations: int) -> bool:
    """2.x keeps a second copy of each tensor as `ema_...`. Between epochs the two have changed places."""
    hook = next((hook for hook in runner.hooks if hasattr(hook, "ema_model")), None)
    names = {key: f"ema_{move.source.replace('.', '_')}" for key, move in plan.moves.items()}
    copies = {key: moved(plan.moves[key], state[name]) for key, name in names.items() if name in state}
    if hook is None or not copies:
        return False
    model = runner.model.module if adapter().is_wrapper(runner.model) else runner.model
    # A hook that came after the checkpoint hook had not swapped them yet.
    is_swapped = hasattr(runner.train_loop, "run_epoch") and getattr(hook, "save_average", True)
    tensors = (model if is_swapped else hook.ema_model.module).state_dict()
    for key, value in copies.items():
        tensors[key].copy_(value)
    hook.ema_model.steps.fill_(iterations)  # At step 0 it would start anew.
    return True


def _optimizer_state(plan: LoadPlan, saved: Any, model: Any, optimizer: Any) -> dict[str, Any]:
    """The running optimizer's state dict, with what was saved for each parameter moved like the parameter.

    An optimizer knows its parameters only by position, and they stand in the order of the state dict.
    """

    def refusal(cause: str) -> CheckpointError:
        message = f"the optimizer's state cannot be converted: {cause}"
        return CheckpointError(CANNOT_RESUME.error(message, plan.source.name, _START_ANEW))

    if isinstance(optimizer, dict) or not isinstance(saved, dict) or "param_groups" not in saved:
        raise refusal("it is not that of a single optimizer")
    tensors = model.state_dict(keep_vars=True)
    orders = _parameter_orders(plan, model, tensors)
    indices = [index for group in saved["param_groups"] for index in group["params"]]
    order = next((order for order in orders if len(order) == len(indices)), None)
    if order is None or plan.misfits:
        raise refusal(f"it is for {len(indices)} parameters, and {len(orders[0])} were loaded")
    states = {}
    for key, index in zip(order, indices):
        move, state = plan.moves[key], dict(saved["state"].get(index, {}))
        for name, value in state.items():
            if getattr(value, "shape", ()):
                if tuple(value.shape) != plan.source.shapes[move.source]:
                    raise refusal(f"its {name} for {move.source} has another shape than that tensor")
                state[name] = moved(_for_optimizer(move), value)
        if state:
            states[id(tensors[key])] = state
    running = optimizer.state_dict()
    groups = zip(running["param_groups"], optimizer.param_groups)
    places = [pair for packed, live in groups for pair in zip(packed["params"], live["params"])]
    return {**running, "state": {index: states[id(p)] for index, p in places if id(p) in states}}


def _parameter_orders(plan: LoadPlan, model: Any, tensors: dict[str, Any]) -> tuple[list[str], ...]:
    """What the old optimizer may have held: each parameter once, the trained ones, or with repeats."""
    parameters = set(map(id, model.parameters()))
    keys = {move.source: key for key, move in plan.moves.items() if id(tensors.get(key)) in parameters}
    listed = [keys[source] for source in plan.source.shapes if source in keys]
    distinct = list({id(tensors[key]): key for key in listed}.values())
    trained = [key for key in distinct if tensors[key].requires_grad]
    return distinct, trained, listed


def _for_optimizer(move: Move) -> Move:
    """Rows that are restored have no history."""
    added = len(move.change.append) if isinstance(move.change, Rows) else 0
    return move._replace(change=Rows(append=(0.0,) * added)) if added else move


def _replay_schedule(runner: Any, epochs: int, iterations: int) -> None:
    """mmengine's schedulers count their own steps and build on the last rate; those of 2.x kept no state."""
    if runner.param_schedulers is None:
        return
    built = runner.param_schedulers = runner.build_param_scheduler(runner.param_schedulers)
    schedulers = [one for group in built.values() for one in group] if isinstance(built, dict) else built
    stepped = [one for one in schedulers if not getattr(one, "need_val_args", False)]
    by_iteration = [one for one in stepped if not one.by_epoch]
    by_epoch = [one for one in stepped if one.by_epoch and hasattr(runner.train_loop, "run_epoch")]
    rounds = max(epochs, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They warn of steps with no step of the optimizer between.
        for epoch in range(rounds):
            for _ in range(iterations * epoch // rounds, iterations * (epoch + 1) // rounds):
                for scheduler in by_iteration:
                    scheduler.step()
            for scheduler in by_epoch if epochs else ():
                scheduler.step()
