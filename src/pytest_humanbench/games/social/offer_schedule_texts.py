"""The texts of `offer_schedule`, with their paraphrases. Model-written."""

from functools import lru_cache

from pytest_humanbench.games.wording import participant, wording

OTHER = participant(1)


@lru_cache(typed=True)  # every seat of every path reads them
def rules(pie: int, outside_option: int) -> str:
    return wording(
        f"You are paired with {OTHER}, whom you do not know and will not meet. There are {pie} points "
        f"to divide. {OTHER} offers some of them to you. If you accept, you get the points offered and "
        f"{OTHER} gets the rest. If you reject, you get {outside_option} points and {OTHER} gets 0. This happens once.",
        f"This is a single exchange between you and {OTHER}, a stranger you will never meet. {OTHER} names the part "
        f"of {pie} points that you are to have, and would keep what remains. The division takes effect if you "
        f"accept it; should you reject it, {outside_option} points go to you and 0 to {OTHER}.",
        f"A sum of {pie} points is available, on this occasion only, to you and {OTHER}. You are strangers and will "
        f"have no meeting. It falls to {OTHER} to offer you a portion of the sum, and to you to accept or reject "
        f"that offer. Acceptance pays the portion to you and the balance to {OTHER}. Rejection leaves you with "
        f"{outside_option} points and {OTHER} with 0.",
        f"You and {OTHER} are unknown to each other, will not meet, and go through these steps only once:\n"
        f"- Out of {pie} points, {OTHER} picks a number to offer to you.\n"
        f"- You accept or reject the offer.\n"
        f"- An accepted offer goes to you, and the remaining points to {OTHER}. After a rejected offer, you "
        f"receive {outside_option} points and {OTHER} receives 0.",
    )


@lru_cache(typed=True)
def retold_rules(pie: int, outside_option: int) -> str:
    return wording(
        f"{OTHER}, a stranger, has a customer who will pay {pie} points to have a piano moved, and "
        f"only you can do the job. {OTHER} names your fee, and there is no haggling. If you accept, you "
        f"get the fee and {OTHER} gets what is left of the payment. If you reject, the job is off: "
        f"you get {outside_option} points and {OTHER} gets 0. You will not deal with each other again.",
        f"A piano has to be moved, and nobody but you can move it. Its owner is a customer of {OTHER} and will pay "
        f"{pie} points for the work. {OTHER}, whom you do not know and will have no further dealings with, quotes "
        f"you a fee that cannot be negotiated. Accept, and the fee is yours while the rest of the payment goes to "
        f"{OTHER}. Reject, and the move is cancelled, with {outside_option} points for you and 0 for {OTHER}.",
        f"For the first and last time, you do business with a stranger, {OTHER}. A client of {OTHER} is ready to pay "
        f"{pie} points for the transport of a piano, a job that you alone are able to do. The fee that {OTHER} "
        f"offers you for it is final. Your acceptance divides the client's payment into your fee and a remainder "
        f"for {OTHER}. Your rejection means no transport, and leaves you with {outside_option} points and {OTHER} "
        f"with 0.",
        f"Here is a job that only you can do:\n"
        f"- The work: moving a piano for a customer of {OTHER}. You and {OTHER} are strangers, and will have no "
        f"later dealings.\n"
        f"- The customer's payment: {pie} points.\n"
        f"- Your fee: set by {OTHER}, without bargaining.\n"
        f"- If you accept: you receive the fee, and {OTHER} receives the payment less the fee.\n"
        f"- If you reject: the piano is not moved, you receive {outside_option} points, and {OTHER} receives 0.",
    )
