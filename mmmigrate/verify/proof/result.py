"""What a proof has found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Dict, List, Literal, Tuple

from mmmigrate.findings import Code, Finding
from mmmigrate.verify.detections import Detections

# msgspec evaluates these annotations, also on Python 3.8.
# ruff: noqa: UP006

OLD_SIDE_FAILS = Code(
    "old-side-fails", "The old project does not run, so the proof has nothing to compare with."
)

Verdict = Literal["proved", "different", "not proved"]
EQUAL, DIFFERENT, NOT_COMPARED = "equal", "different", "not compared"

PARTS = {
    "detections": "The boxes, scores, labels and masks of whole images, through inference_detector",
    "datasets": "The length and the class names of each split",
    "samples": "Three training images at full size, each after up to 64 random augmentations",
    "optimizer": "Each parameter's rate, decay and momentum; the batch size and the length of the run",
    "schedule": "The rate and the momentum from the first iteration to the last",
    "metrics": "The scores that the validation set gives to fixed detections",
    "first weights": "How each parameter is initialised, and which pretrained weights are named",
    "batches": "The pixels, boxes and labels that the model gets in each step of the run",
    "modes": "Which layers are frozen or in evaluation mode, in each epoch",
    "losses": "Each loss in each step",
    "gradients": "Each value of each gradient that reaches the optimizer",
    "rates": "Each parameter's rate, decay and momentum in each step",
    "weights": "Each weight and running statistic after each step",
    "validation": "When the run validates, what it detects there, and its scores",
    "checkpoints": "When the run saves, and the weights that it saves",
    "output": "What the project's hooks and model print and log",
    "resume": "The same again, in a second run that resumes from the first checkpoint",
}


@dataclass(frozen=True)
class Picture:
    image: str
    old: Detections
    new: Detections


@dataclass
class ConfigProof:
    config: str
    parts: Dict[str, str] = field(default_factory=lambda: dict.fromkeys(PARTS, NOT_COMPARED))
    """For each part: "equal", "different" or "not compared"."""
    details: Dict[str, str] = field(default_factory=dict)
    """For a part, how much of it was compared, or why it was not."""
    not_covered: List[str] = field(default_factory=list)
    """What this proof says nothing about, in sentences."""
    findings: List[Finding] = field(default_factory=list)
    versions: Dict[str, Dict[str, str]] = field(default_factory=dict)
    """Of the packages of the "old" and the "new" side."""
    pictures: List[Picture] = field(default_factory=list)
    has_random_weights: bool = False
    classes: List[str] = field(default_factory=list)
    curves: Dict[str, List[Tuple[int, float, float]]] = field(default_factory=dict)
    """For "loss", "gradient norm" and "rate": each step or iteration, with the old and the new value."""
    verdict: Verdict = "not proved"


@dataclass(frozen=True)
class Proof:
    against: str
    configs: tuple[ConfigProof, ...]
    left_out: tuple[str, ...]
    """The configs that were not run, since others have the same own code."""
    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        verdicts = {one.verdict for one in self.configs}
        return (
            "different" if "different" in verdicts else "proved" if verdicts == {"proved"} else "not proved"
        )


def conclusion(proof: ConfigProof) -> str:
    def having(verdict: str) -> list[str]:
        return [part for part, found in proof.parts.items() if found == verdict]

    if proof.verdict == "different":
        return f"different: the two sides part in the {', '.join(having(DIFFERENT))}"
    if proof.verdict == "not proved":
        return "not proved: a side could not run to the end"
    if proof.parts["weights"] != EQUAL:
        return "proved for detection only: it detects the same, and its training was not compared"
    if having(NOT_COMPARED):
        return f"proved as far as it was compared, which leaves out the {', '.join(having(NOT_COMPARED))}"
    return "proved: it detects and trains the same"
