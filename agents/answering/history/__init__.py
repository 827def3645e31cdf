"""How an answer stands to the thread's earlier ones.

`matching` finds the earlier step that each step takes the place of, or repeats. `tries` counts the tests, `moves` says
which numbers have moved and `reasons` why. `reruns` does the same for a run that is repeated.
"""
