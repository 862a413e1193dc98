"""Text for the terminal."""

MAX_LINE = 500  # characters


def harmless(text: str) -> str:
    """One line with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:MAX_LINE])


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
