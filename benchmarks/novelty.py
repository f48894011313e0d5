"""Whether the default recipe sets aside a location that it was never trained on."""

from pathlib import Path

from benchmarks.accuracy import measured
from protloc.evaluation.folds import main_split
from protloc.evaluation.novelty import SCORES, novelty_experiment
from protloc.model.recipe import load_recipe


def run(data: Path) -> str:
    lines = [
        "| Set | Left out | AUROC | New flagged | Known flagged | Old classes before learning "
        "| Old classes after | New class after |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for name in ("hpa-cells", "hela", "cho"):
        dataset = measured(data / name)
        found = novelty_experiment(dataset, load_recipe(), main_split(dataset, 0), 0)
        classes = found["by_class"] if name == "hpa-cells" else {}
        for left_out, scores in (classes | {"Mean over classes": found["mean"]}).items():
            figures = " | ".join(f"{scores[key]:.3f}" for key in SCORES)
            lines.append(f"| `{name}` | {left_out} | {figures} |")
    method = (
        "`protloc evaluate --novelty`: held-out images of the known classes against those of the "
        "class left out. Only flagged images are then learned. The score's form was chosen on "
        "`hpa-cells` and checked on the other two. On their own images, Tscherepanow et al. "
        "flagged 73.9% of new and 32.5% of known patterns."
    )
    return "\n".join([*lines, "", method])
