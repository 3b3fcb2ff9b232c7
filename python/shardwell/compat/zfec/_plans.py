"""Repair plans for callers that name the blocks at hand again with every stripe."""

import functools
from collections.abc import Callable

from shardwell import Code, RepairPlan

# A plan, and the blocks that it reads.
Planned = tuple[RepairPlan, list[int]]
Planner = Callable[[tuple[int, ...], frozenset[int]], Planned]

_KEPT_PLANS = 128


def cached_planner(code: Code) -> Planner:
    """Returns a function that plans to rebuild the blocks `wanted` from those `at_hand`.

    The two must have no block in common. The function raises `Unrecoverable` if there is no plan,
    keeps its recent answers, and is safe to call from many threads.
    """
    blocks = frozenset(range(code.n))

    @functools.lru_cache(_KEPT_PLANS)
    def planned(wanted: tuple[int, ...], at_hand: frozenset[int]) -> Planned:
        unavailable = list(blocks.difference(at_hand, wanted))
        # The blocks are in memory already, so a search for fewer reads would not pay.
        plan = code.plan_repair(wanted, unavailable=unavailable, search_steps=0)
        return plan, plan.reads

    return planned
