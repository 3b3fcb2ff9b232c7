"""A model of regional events by plain enumeration, which shares nothing with the engine."""

import collections
import itertools
import math

import numpy as np

YEAR = 8766
EARTH = 6_371_008.8


def _scan(rows, spans_of):
    """Adds up, row by row, the length over which each set of spans overlaps."""
    areas = collections.Counter()
    for row, height in rows:
        spans = spans_of(row)
        ends = sorted(end for span in spans.values() for end in span)
        for left, right in itertools.pairwise(ends):
            middle = (left + right) / 2
            inside = frozenset(i for i, (a, b) in spans.items() if a < middle < b)
            if inside and right > left:
                areas[inside] += (right - left) * height
    return areas


def _rows(centres, reach, count=3000):
    low, high = min(centres) - reach, max(centres) + reach
    step = (high - low) / count
    return [(low + (i + 0.5) * step, step) for i in range(count)]


def flat_shares(points, radius):
    """For each set of points, the chance that an event takes just those, over that of one point."""

    def spans_of(y):
        halves = {i: radius**2 - (y - py) ** 2 for i, (_, py) in enumerate(points)}
        return {
            i: (points[i][0] - h**0.5, points[i][0] + h**0.5) for i, h in halves.items() if h > 0
        }

    areas = _scan(_rows([y for _, y in points], radius), spans_of)
    return {taken: area / (math.pi * radius**2) for taken, area in areas.items()}


def earth_shares(places, radius):
    """The same for latitudes and longitudes, away from the poles and the date line."""
    points, angle = [tuple(map(math.radians, place)) for place in places], radius / EARTH

    def spans_of(row):
        spans = {}
        for i, (north, east) in enumerate(points):
            cosine = math.cos(angle) - math.sin(row) * math.sin(north)
            cosine /= math.cos(row) * math.cos(north)
            if cosine < 1:
                spans[i] = (east - math.acos(cosine), east + math.acos(cosine))
        return spans

    rows = [(row, step * math.cos(row)) for row, step in _rows([p[0] for p in points], angle)]
    cap = 2 * math.pi * (1 - math.cos(angle))
    return {taken: area / cap for taken, area in _scan(rows, spans_of).items()}


def subsets(items):
    items = list(items)
    sizes = range(len(items) + 1)
    return [frozenset(some) for size in sizes for some in itertools.combinations(items, size)]


def xor_is_lost(holdings):
    """Returns a test of lost nodes. Each node holds sums of data blocks, such as "A BC"."""
    letters = sorted(set("".join(holdings)) - {" "})

    def is_lost(down):
        known = {frozenset()}
        for node, sums in enumerate(holdings):
            for one in sums.split() if node not in down else []:
                known |= {other ^ frozenset(one) for other in known}
        return len(known) < 2 ** len(letters)

    return is_lost


def loss_without_repair(count, failures, is_lost, years):
    """The chance of loss among `count` nodes. A failure is a set of nodes, and its rate a year."""

    def within(down):
        return math.exp(-years * sum(rate for taken, rate in failures if not taken <= down))

    return sum(
        (-1) ** len(down - fewer) * within(fewer)
        for down in subsets(range(count))
        if is_lost(down)
        for fewer in subsets(down)
    )


def _is_fatal(failures, state, is_lost):
    return is_lost(frozenset().union(*(failures[i][0] for i in state)))


def _survived(failures, is_lost):
    return [one for one in subsets(range(len(failures))) if not _is_fatal(failures, one, is_lost)]


def loss_with_repair(failures, is_lost, years):
    """Solves the Markov chain. A failure is a set of nodes, its rate, and its hours to repair."""
    number = {state: i for i, state in enumerate(_survived(failures, is_lost))}
    moves = np.zeros((len(number) + 1,) * 2)
    for state, row in number.items():
        for i, (_, rate, hours) in enumerate(failures):
            speed = YEAR / hours if i in state else rate
            moves[row, number.get(state ^ {i}, -1)] += speed
            moves[row, row] -= speed
    return np.linalg.matrix_power(np.eye(len(moves)) + moves * years / 2**24, 2**24)[0, -1]


def steady_loss(failures, is_lost):
    """The chance of loss in a year, from how often a survived state is followed by a fatal one."""
    states = set(_survived(failures, is_lost))
    total = fatal = 0
    for state in states:
        weight = math.prod(failures[i][1] * failures[i][2] / YEAR for i in state)
        total += weight
        fatal += weight * sum(one[1] for i, one in enumerate(failures) if state | {i} not in states)
    return -math.expm1(-fatal / total)
