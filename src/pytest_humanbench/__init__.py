"""Does a language model behave like people in behavioural experiments?"""

__version__ = "0.1.0"
