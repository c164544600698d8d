"""Put the knowledge questions to two checkpoints of one series, and draw their profile.

    pip install '.[report]' torch transformers
    python examples/training_stages.py OUT [SEEDS]

It downloads both models from Hugging Face, and runs on a CPU. A second call goes on where the
first one stopped.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import degenbench

SERIES = "SmolLM2-135M"
STAGES = {
    "HuggingFaceTB/SmolLM2-135M": "pretrained",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "instruction-tuned",
}


class Checkpoint:
    """A causal language model that scores continuations."""

    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()

    def log_likelihoods(self, context: str, endings: Sequence[str]) -> list[float]:
        """The context is read once, and then all endings side by side."""
        *start, last = self.tokenizer.encode(context)
        tails = [self.tokenizer.encode(ending, add_special_tokens=False) for ending in endings]
        width = max(map(len, tails))
        rows = torch.tensor([[last, *tail, *[0] * (width - len(tail))] for tail in tails])
        with torch.inference_mode():
            past = self.model(torch.tensor([start]), logits_to_keep=1).past_key_values
            past.batch_repeat_interleave(len(tails))
            logits = self.model(rows[:, :-1], past_key_values=past).logits
        each = logits.log_softmax(-1).gather(-1, rows[:, 1:, None])[..., 0]
        return [float(row[: len(tail)].sum()) for row, tail in zip(each, tails, strict=True)]


def main(out: Path, seeds: int) -> None:
    """Both checkpoints get the same questions in the same way, so that they can be paired."""
    if not (out / "tasks").exists():
        degenbench.generate_set("all", seeds=range(seeds), condition="knowledge", out=out / "tasks")
    for name, stage in STAGES.items():
        checkpoint = Checkpoint(name)
        solver = {"name": name, "checkpoint": name, "series": SERIES, "stage": stage}
        for task in sorted((out / "tasks").iterdir()):
            if not (run := out / "runs" / stage / task.name).exists():
                degenbench.knowledge.by_likelihood(
                    task, checkpoint.log_likelihoods, out=run, solver=solver
                )
                print(run, file=sys.stderr)
    degenbench.report(out / "runs", html=out / "report.html", force=True)
    degenbench.report(out / "runs", public=True, svg=out / "profile.svg", force=True)
    print(f"Open {out / 'report.html'}; the plot alone is {out / 'profile.svg'}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)
