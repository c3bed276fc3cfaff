"""Hashing passwords. It is slow on purpose, so call these in a thread."""

import unicodedata


def hashed(password: str) -> str:
    from argon2 import PasswordHasher

    # One of OWASP's Argon2id settings. At its 19 MiB one, glibc never gives the memory back.
    hasher = PasswordHasher(time_cost=1, memory_cost=46 * 1024, parallelism=1)
    return hasher.hash(_composed(password))


def matches(stored: str, password: str) -> bool:
    from argon2 import PasswordHasher, exceptions

    try:
        return PasswordHasher().verify(stored, _composed(password))
    except exceptions.VerificationError:
        return False


def _composed(password: str) -> bytes:
    """Normalise a password: keyboards encode accents differently, and some add a space."""
    return unicodedata.normalize("NFC", password.strip()).encode(errors="replace")
