"""The key with which this tool signs what it sends to an LMS."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from filelock import FileLock
from pylti1p3.registration import Registration

from autograder.model.errors import Problem
from autograder.model.files import write_whole

KEY_FILE = "lti-key.pem"  # not in the gradebook, or whoever found a backup could send grades
PEM = serialization.Encoding.PEM


class ToolKey:
    def __init__(self, private_pem: str) -> None:
        key = serialization.load_pem_private_key(private_pem.encode(), None)
        if not isinstance(key, rsa.RSAPrivateKey):
            raise ValueError("not an RSA key")
        public = key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        self._key, self.private_pem, self.public_pem = key, private_pem, public.decode()
        self.jwk = dict(Registration.get_jwk(self.public_pem))
        self.kid: str = self.jwk["kid"]

    def sign(self, claims: Mapping[str, Any]) -> str:
        return jwt.encode(dict(claims), self._key, "RS256", {"kid": self.kid})


def load(out: Path) -> ToolKey:
    """The output folder's key, which is made on first use."""
    path = out / KEY_FILE
    if not path.exists():
        with FileLock(out / f"{KEY_FILE}.lock"):
            if not path.exists():
                key = rsa.generate_private_key(65537, 2048)
                plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
                write_whole(path, key.private_bytes(PEM, *plain), private=True)
    try:
        return _parsed(path.read_text("ascii"))
    except (ValueError, TypeError) as error:
        raise Problem(
            f"{path} is not an RSA private key without a password. Delete it, and a new one is "
            "made, which the LMS fetches by itself."
        ) from error


_parsed = lru_cache(maxsize=4)(ToolKey)  # checking an RSA key is slow
