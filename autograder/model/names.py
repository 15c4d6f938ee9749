"""People's names, reduced to what stays the same from one list to the next."""

import re
import unicodedata
from functools import lru_cache


def name_words(name: str) -> set[str]:
    """Without order, letter case or accents."""
    return set(words_of(unaccented(name)))


def words_of(name: str) -> list[str]:
    """Letters and digits, with their combining marks: in Hindi or Thai those are the vowels."""
    text = unicodedata.normalize("NFC", name).casefold()
    if text.isascii():
        return re.findall(r"[^\W_]+", text)
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()


@lru_cache(maxsize=8192)
def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def without_addresses(text: str) -> str:
    """An object's address differs from run to run, where the work is the same."""
    return re.sub(r" at 0x[0-9a-f]+", "", text)
