"""The packaged studies, a folder for each domain.

Human data that the battery does not use, and why:

- Four studies with a typeface or a picture: the manipulation is no text.
- The report of a die roll: nobody can roll in private for a model, and an honest answer is uniform play.
- conditional_rivera2020: our copy gives no group size or return.
- guessing_costagomes2006: each of its 16 games has its own range of answers, and they are too few for a family.
- matrix_selten2008, and cpc18 after feedback: rates from many rounds with feedback are no anchor for a first choice.
- pgg_alsobay2025: its first-round means hardly agree between halves of the people (0.16). Its histories are rows of
  individuals, which may not ship, and each has one next choice, so the replay of public goods has seeded ones.
- Some problems of matrix_kuelpmann2022 and matrix_wright2017: a study's problems have one number of options.
- The first 30 problems of cpc18: famous ones are among them.
- Four of itc_money's five framings, the first movers of allocation_charness2002, and later rounds of the games of one
  decision: each study plays one protocol.
- The centipede's chess players, and its last two moves: another population, and at most ten pairs.
- The angle of social value orientation, and its items 7 to 15: the angle needs each person's six answers.
"""
