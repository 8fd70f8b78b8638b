"""Two agents add up prices in a kernel that gets killed. Run it with `pytest`."""
from typing import Callable

import holdfast
import pytest

CHAOS = ["holdfast-sim", "chaos", "--seed=1", "--rate=0.3", "--faults=kill,ssh_drop"]
PRICES = [3, 1, 4, 1, 5, 9, 2, 6]


def careless(session: holdfast.Session) -> object:
    for price in PRICES:
        result = session.execute(f"total = globals().get('total', 0) + {price}; total")
    return result.value


def careful(session: holdfast.Session) -> object:
    known = "0"
    for price in PRICES:
        result = session.execute(f"total = globals().get('total', 0) + {price}; total")
        while result.kernel.state_lost:
            result = session.execute(f"total = {known} + {price}; total")
        known = str(result.value)
    return known


@pytest.mark.parametrize("agent", [  # type: ignore[misc]
    careful,
    pytest.param(careless, marks=pytest.mark.xfail(strict=True, reason="it ignores state_lost")),
])
def test_the_total_is_right(agent: Callable[[holdfast.Session], object]) -> None:
    with holdfast.Host(CHAOS) as host, holdfast.Session(host=host) as session:
        assert agent(session) == str(sum(PRICES))
