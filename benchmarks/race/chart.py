"""The race as a picture, with a bar for each workload."""

from matplotlib import rc_context
from matplotlib.figure import Figure


def draw(results, path):
    """`results` are (workload, speed-up, whether that is only a lower bound)."""
    names, ratios, are_bounds = zip(*sorted(results, key=lambda result: result[1]), strict=True)
    axes = Figure(figsize=(7, 0.9 + 0.2 * len(names)), layout="constrained").add_subplot()
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#2a6fb0")
    labels = [
        f"{'> ' * bound}{ratio:.{ratio < 20:d}f}" for ratio, bound in zip(ratios, are_bounds, strict=True)
    ]
    axes.bar_label(bars, labels, padding=3, fontsize=9)
    axes.set(xscale="log", xlim=(min(1, ratios[0]), 2 * ratios[-1]), ylim=(-0.7, len(names) - 0.3))
    axes.set_xlabel("times sooner than the fastest other library")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "race"}):
        axes.figure.savefig(path, metadata={"Date": None})
