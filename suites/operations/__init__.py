"""Operations: ordering, pricing, forecasting and queueing.

The protocols follow "Predicting Effects, Missing Distributions: Evaluating LLMs as Human Behavior Simulators in
Operations Management", which is "the paper" here. The anchors are the pooled samples of the Management Science
Replication Project (Davis et al. 2023), read second-hand. The prompts and the steps of structured reasoning are
model-written.

A participant keeps the whole history and gets fresh random draws. Where there are several roles, one model fills every
seat, each seat sees only what its role may know, and one answer that stays invalid makes the whole group unusable.
Tables on the hypotheses show each role's play.

A hypothesis is tested on one number a unit. The paper's own test is shown beside it, and decides nothing. A claim is
weak if no single human replication sample reached p < 0.01. It is then reported, and left out of the model's tier.

Prompt lengths are those of a unit's last message in SmolLM2's tokens, without the chat template and the reply. They are
for random answers or, in a game of one participant, for the highest answers if that is longer.
"""
