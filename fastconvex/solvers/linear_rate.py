"""How long a method that converges linearly will take."""

import math
import sys

SHORTEST_SPAN = 3  # of steps, over which a rate is more than noise


def steps_needed(
    gaps: list[float], wanted: float, least_span: int = SHORTEST_SPAN, most_span: int = sys.maxsize
) -> float:
    """In all, if the gap goes on falling as it has over the later half of the steps. It is 0 at first."""
    if len(gaps) <= (span := min(max(len(gaps) // 2, least_span), most_span)):
        return 0.0
    earlier, latest = gaps[-1 - span], gaps[-1]
    if not 0 < latest < earlier:
        return math.inf
    return len(gaps) + span * max(math.log(latest / max(wanted, 1e-16)), 0) / math.log(earlier / latest)
