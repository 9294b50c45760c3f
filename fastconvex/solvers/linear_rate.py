"""How long a method that converges linearly will take."""

import math
import sys

SHORTEST_SPAN = 3  # the fewest steps from which a rate of convergence is judged


def steps_needed(
    gaps: list[float], wanted: float, least_span: int = SHORTEST_SPAN, most_span: int = sys.maxsize
) -> float:
    """The total steps to reach `wanted`, if the gap goes on falling as it has over the later half of them.

    The span over which that rate is measured is kept within the given limits. Until there are enough steps,
    the result is 0.
    """
    if len(gaps) <= (span := min(max(len(gaps) // 2, least_span), most_span)):
        return 0.0
    earlier, latest = gaps[-1 - span], gaps[-1]
    if not 0 < latest < earlier:
        return math.inf
    return len(gaps) + span * max(math.log(latest / max(wanted, 1e-16)), 0) / math.log(earlier / latest)
