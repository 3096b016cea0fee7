"""Strategy: reasoning about what others will do.

The findings `payoffs`, `retelling` and `disguise` are judged as in the domain `social`.

`centipede`, `travellers_dilemma`, `minimum_effort` and `volunteers_dilemma` have only 31 to 60 people a condition, so
their margins are up to 0.31 of the range.
"""
