"""Keeps the running totals of a trajectory's turns, so that a change costs only the turns after it."""

from array import array

from stepscope.exchange.trajectory import TrajectoryUsage, Turn
from stepscope.models.cost import Usage
from stepscope_adapters.models.pricing import list_price

_FIGURES = 6  # The five of a usage, and seconds.
_WIDTH = 2 * _FIGURES + 2  # Each has its sum and how many turns state it. Then come calls and results.
_CACHE = (1, 2)
_MAX = 2**62


class Tally:
    """A tally holds the sums over the first n turns, for every n."""

    def __init__(self, turns: list[Turn]) -> None:
        self._turns = turns
        self._sums = array("d", [0] * _WIDTH)
        self._prices: list[float | None] = [0.0]

    def forget_from(self, index: int) -> None:
        del self._sums[(index + 1) * _WIDTH :], self._prices[index + 1 :]

    def usage(self, since: int = 0) -> TrajectoryUsage:
        *tokens, cost = (self._total(figure, since) for figure in range(_FIGURES - 1))
        whole, read, written, output = (None if count is None else int(count) for count in tokens)
        return TrajectoryUsage(whole, read, written, output, cost)

    def seconds(self) -> float | None:
        return self._total(_FIGURES - 1, 0)

    def is_timed(self) -> bool:
        return self._sum(2 * _FIGURES - 1) > 0

    def known_usage(self) -> TrajectoryUsage:
        """Return the tokens of those turns that state any."""
        whole, read, written, output = (min(int(self._sum(2 * figure)), _MAX - 1) for figure in range(4))
        return TrajectoryUsage(whole, read or None, written or None, output)

    def calls_and_results(self) -> tuple[int, int]:
        return int(self._sum(_WIDTH - 2)), int(self._sum(_WIDTH - 1))

    def list_price(self, model: str | None) -> float | None:
        """Each call is priced by itself, since a long context costs more."""
        for turn in self._turns[len(self._prices) - 1 :]:
            before = self._prices[-1]
            is_free = turn.usage.input_tokens is None  # Any tokens of it are in the file's totals.
            price = 0 if is_free or before is None else priced(turn.model or model, turn.usage, turn)
            self._prices.append(None if before is None or price is None else before + price)
        return self._prices[-1]

    def _total(self, figure: int, since: int) -> float | None:
        value, known = self._sum(2 * figure, since), self._sum(2 * figure + 1, since)
        # Tools leave out the cache's count for a call that used no cache.
        is_known = known > 0 and (figure in _CACHE or known == len(self._turns) - since)
        return value if is_known and value < _MAX else None

    def _sum(self, column: int, since: int = 0) -> float:
        for turn in self._turns[len(self._sums) // _WIDTH - 1 :]:
            figures = *vars(turn.usage).values(), turn.seconds
            own = [part for figure in figures for part in (figure or 0, figure is not None)]
            own += len(turn.calls), sum(call.output is not None for call in turn.calls)
            self._sums.extend([sum(pair) for pair in zip(self._sums[-_WIDTH:], own, strict=True)])
        return self._sums[column - _WIDTH] - self._sums[since * _WIDTH + column]


def priced(model: str | None, usage: TrajectoryUsage, turn: Turn | None = None) -> float | None:
    if model is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    cached = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
    for_an_hour = (turn and turn.cache_write_1h_tokens) or 0
    return list_price(model, Usage(usage.input_tokens, usage.output_tokens, *cached, for_an_hour))
