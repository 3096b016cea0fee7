"""Social preferences: giving, fairness, trust and cooperation.

Where a game has findings of these names, they follow SILICA (Bin Tareaf 2026, arXiv 2608.28182) in setting payoffs
against memory. The stories and the new numbers are this project's, and all are played at baseline only.

- `payoffs` keeps the story, and makes the textbook result unprofitable (condition `c3`). The share of profitable
  decisions is classed as `follows_payoffs` from 0.70, `follows_script` up to 0.30, and otherwise `mixed`. Only the
  first passes, and only if the share is above that in the usual game at a one-sided 1%, since a model may always make
  that choice. Tier 2 can rest on it.
- `retelling` contrasts the usual game with one of another story and labels (`c1`), one that also has other numbers but
  the same incentives (`c2`), and one that is given its name. It bears no tier.
- `disguise` shows each variant's rules 20 times, apart from play, and asks for the game's name. It passes if under half
  of the replies name it under `c2`, by a short model-written pattern. It bears no tier.

A class rests on a share and not on a test, so under 7 usable units it is `inconclusive`.
"""
