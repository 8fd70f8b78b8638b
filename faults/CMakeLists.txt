# The simulated world, real-fault rigs, scenarios and the promise checkers.
