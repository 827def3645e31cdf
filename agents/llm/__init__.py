"""The language model: one structured call, a loop with tools, its faults, and the budgets."""
