# Takes jobs strictly by priority, which is how the rounds get their seeded order.
scheduler: greedy
# Each job says what it is doing in a line of its own.
quiet: [rules, host]
