"""Making OpenPGP keys and signatures from a seed: version 4, Ed25519, SHA-256 (RFC 9580)."""

import base64
import hashlib

from degenbench_kits.packages.shared.keyrings import PUBLIC_KEY, fingerprint, framed_key

_CREATED = 1_672_531_200
_ED25519 = bytes.fromhex("092b06010401da470f01")
_EDDSA, _SHA256 = 22, 8
_SIGNATURE, _USER_ID = 2, 13
_TEXT, _CERTIFICATION = 0x01, 0x13
_TIME, _ISSUER, _KEY_FLAGS, _ISSUER_FINGERPRINT = 2, 16, 27, 33
_CERTIFIES_AND_SIGNS = b"\3"


class SigningKey:
    """A key whose signatures depend on its secret alone. It never expires."""

    def __init__(self, secret: bytes, owner: str) -> None:
        # Imported here because only generating needs it.
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        self._private = Ed25519PrivateKey.from_private_bytes(secret)
        point = _number(b"\x40" + self._private.public_key().public_bytes_raw())
        body = b"\4" + _CREATED.to_bytes(4) + bytes([_EDDSA]) + _ED25519 + point
        self.fingerprint = fingerprint(body)
        name = owner.encode()
        certified = framed_key(body) + b"\xb4" + len(name).to_bytes(4) + name
        flags = _subpacket(_KEY_FLAGS, _CERTIFIES_AND_SIGNS)
        self.public = (
            _packet(PUBLIC_KEY, body)
            + _packet(_USER_ID, name)
            + self._sign(_CERTIFICATION, certified, _CREATED, flags)
        )

    def armored(self) -> bytes:
        """The public key as text."""
        return _armor("PUBLIC KEY BLOCK", self.public)

    def clearsign(self, text: str, time: int) -> bytes:
        """`text` with its signature. No line of it may begin with a dash or end in a space."""
        signature = self._sign(_TEXT, "\r\n".join(text.splitlines()).encode(), time)
        head = f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{text}"
        return head.encode() + _armor("SIGNATURE", signature)

    def _sign(self, kind: int, data: bytes, time: int, more: bytes = b"") -> bytes:
        issuer = bytes.fromhex(self.fingerprint)
        hashed = (
            _subpacket(_TIME, time.to_bytes(4))
            + _subpacket(_ISSUER_FINGERPRINT, b"\4" + issuer)
            + more
        )
        head = bytes([4, kind, _EDDSA, _SHA256]) + len(hashed).to_bytes(2) + hashed
        digest = hashlib.sha256(data + head + b"\4\xff" + len(head).to_bytes(4)).digest()
        signature = self._private.sign(digest)
        unhashed = _subpacket(_ISSUER, issuer[-8:])
        numbers = _number(signature[:32]) + _number(signature[32:])
        tail = len(unhashed).to_bytes(2) + unhashed + digest[:2] + numbers
        return _packet(_SIGNATURE, head + tail)


def _number(data: bytes) -> bytes:
    return int.from_bytes(data).bit_length().to_bytes(2) + data.lstrip(b"\0")


def _subpacket(kind: int, body: bytes) -> bytes:
    return bytes([len(body) + 1, kind]) + body


def _packet(tag: int, body: bytes) -> bytes:
    """In the legacy format with one byte of length, as GnuPG writes short packets."""
    return bytes([0x80 | tag << 2, len(body)]) + body


def _armor(kind: str, data: bytes) -> bytes:
    text = base64.b64encode(data).decode()
    lines = [
        f"-----BEGIN PGP {kind}-----",
        "",
        *(text[start : start + 64] for start in range(0, len(text), 64)),
        # Optional, but without it apt-key and GnuPG 2.2 can miss the end of the data.
        "=" + base64.b64encode(_crc24(data).to_bytes(3)).decode(),
        f"-----END PGP {kind}-----\n",
    ]
    return "\n".join(lines).encode()


def _crc24(data: bytes) -> int:
    crc = 0xB704CE
    for byte in data:
        crc ^= byte << 16
        for _ in range(8):
            crc = crc << 1 ^ (0x1864CFB if crc & 0x800000 else 0)
    return crc
