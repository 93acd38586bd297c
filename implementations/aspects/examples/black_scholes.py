import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program

Options = Annotated[NDArray[np.float64], "options"]


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2))


@dataclass
class BlackScholes(Program):
    """The prices of European calls and puts."""

    rate: float
    volatility: float

    def run(self, spot: Options, strike: Options, years: Options) -> tuple[Options, Options]:
        call, put = self.empty(spot.shape, np.float64), self.empty(spot.shape, np.float64)
        self.price(spot, strike, years, call, put)
        return call, put

    def call_price(self, spot: float, discounted: float, years: float) -> float:
        if years == 0:
            return max(spot - discounted, 0.0)
        spread = self.volatility * math.sqrt(years)
        d1 = math.log(spot / discounted) / spread + spread / 2
        return spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)

    def price(
        self, spot: Options, strike: Options, years: Options, call: Options, put: Options
    ) -> None:
        for option in range(len(spot)):
            discounted = strike[option] * math.exp(-self.rate * years[option])
            call[option] = self.call_price(spot[option], discounted, years[option])
            put[option] = call[option] - spot[option] + discounted
