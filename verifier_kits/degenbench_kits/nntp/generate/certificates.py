"""A task's own authority and its spools' certificate: the same bytes each time, valid for ever."""

from datetime import UTC, datetime
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from degenbench.kit import Stream

_SINCE = datetime(2000, 1, 1, tzinfo=UTC)
# RFC 5280 sets this moment aside for a certificate that does not expire.
_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_HOSTS = (
    x509.DNSName("localhost"),
    x509.IPAddress(ip_address("127.0.0.1")),
    x509.IPAddress(ip_address("::1")),
)


def make_certificates(stream: Stream) -> tuple[bytes, bytes]:
    """In PEM: the authority's certificate, and the spools' key and certificate."""
    signer, key = (ec.derive_private_key(stream.between(1, 2**255), ec.SECP256R1()) for _ in "12")
    authority = _name(f"Station spools {stream.token(8)}")

    def issue(
        subject: x509.Name, holder: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType
    ) -> bytes:
        is_authority = holder is signer
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(authority)
            .public_key(holder.public_key())
            .serial_number(stream.between(1, 2**127))
            .not_valid_before(_SINCE)
            .not_valid_after(_UNTIL)
            .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
            .add_extension(_usage(is_authority), True)
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(holder.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
            *more,
        ):
            builder = builder.add_extension(extension, False)
        certificate = builder.sign(signer, hashes.SHA256(), ecdsa_deterministic=True)
        return certificate.public_bytes(Encoding.PEM)

    for_servers = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return issue(authority, signer), (
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        + issue(_name("localhost"), key, x509.SubjectAlternativeName(_HOSTS), for_servers)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _usage(is_authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        encipher_only=False,
        decipher_only=False,
    )
