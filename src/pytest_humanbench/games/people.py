"""People drawn at random, to be played or predicted. The variables are those of Ma 2024.

The paper gives only the number of categories; these follow the US Census, which has the same numbers.
Each variable is drawn evenly and independently, so the people are a design and not a population.
"""

from itertools import product
from random import Random
from typing import NamedTuple

AGES = range(20, 61)
GENDERS = ("male", "female")
EDUCATIONS = ("less than high school", "a high school diploma", "a bachelor's degree or higher")
INCOMES = (
    "under $10,000", "$10,000 to $14,999", "$15,000 to $24,999", "$25,000 to $34,999", "$35,000 to $49,999",
    "$50,000 to $74,999", "$75,000 to $99,999", "$100,000 to $149,999", "$150,000 to $199,999", "$200,000 or more",
)  # fmt: skip
RACES = (
    "White", "Black or African American", "American Indian or Alaska Native", "Asian Indian", "Chinese",
    "Filipino", "Japanese", "Korean", "Vietnamese", "Other Asian", "Native Hawaiian", "Chamorro", "Samoan",
    "Other Pacific Islander", "some other race",
)  # fmt: skip
OCCUPATIONS = (
    "management, business, science and arts",
    "services",
    "sales and office work",
    "natural resources, construction and maintenance",
    "production, transport and material moving",
)
INDUSTRIES = (
    "agriculture, forestry, fishing and mining", "construction", "manufacturing", "wholesale trade", "retail trade",
    "transport, warehousing and utilities", "information", "finance, insurance and real estate",
    "professional, scientific and administrative services", "education, health care and social assistance",
    "arts, recreation, accommodation and food", "other services", "public administration",
)  # fmt: skip
MBTI_TYPES = tuple(map("".join, product("EI", "SN", "TF", "JP")))


class Person(NamedTuple):
    age: int
    gender: str
    education: str
    married: bool
    race: str
    income: str
    hispanic: bool
    occupation: str
    industry: str
    mbti: str

    @property
    def persona(self) -> dict[str, str]:
        """Attribute and value, as `Seat.persona` takes them."""
        return {
            "age": str(self.age),
            "gender": self.gender,
            "education": self.education,
            "marital status": "married" if self.married else "not married",
            "race": self.race,
            "ethnicity": "Hispanic or Latino" if self.hispanic else "not Hispanic or Latino",
            "yearly household income": self.income,
            "line of work": self.occupation,
            "industry": self.industry,
            "MBTI personality type": self.mbti,
        }


def draw_person(rng: Random) -> Person:
    return Person(
        age=rng.choice(AGES),
        gender=rng.choice(GENDERS),
        education=rng.choice(EDUCATIONS),
        married=rng.random() < 0.5,
        race=rng.choice(RACES),
        income=rng.choice(INCOMES),
        hispanic=rng.random() < 0.5,
        occupation=rng.choice(OCCUPATIONS),
        industry=rng.choice(INDUSTRIES),
        mbti=rng.choice(MBTI_TYPES),
    )
