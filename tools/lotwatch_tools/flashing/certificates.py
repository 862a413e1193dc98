"""A private authority and the broker's certificate, with the extensions that Python 3.13's strict checks ask for."""

import ipaddress
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from lotwatch_hw.errors import InputError

# A camera boots into the past, and nobody climbs a pole to renew a certificate.
VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
LIFETIME = timedelta(days=30 * 365)
HOST_NAME = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(\.(?!-)[A-Za-z0-9-]{1,63})*")


def certificate_files(hosts: Sequence[str]) -> dict[str, bytes]:
    """The authority's key is not among them: once it is gone, nobody can pose as the broker with a new certificate."""
    names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    authority = _draft("Lotwatch authority", authority_key, authority_key)
    broker = (
        _draft("Lotwatch broker", key, authority_key)
        .add_extension(names, critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )
    pem = serialization.Encoding.PEM
    return {
        "ca.pem": authority.sign(authority_key, hashes.SHA256()).public_bytes(pem),
        "broker.pem": broker.sign(authority_key, hashes.SHA256()).public_bytes(pem),
        "broker.key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    }


def _draft(name: str, key: ec.EllipticCurvePrivateKey, issuer: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    is_authority = key is issuer
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Lotwatch authority")]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(VALID_FROM)
        .not_valid_after(datetime.now(UTC) + LIFETIME)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.public_key()), critical=False)
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not HOST_NAME.fullmatch(host):
            raise InputError(f"--host must be a host name or an IP address, with no port, not {host!r}") from None
        return x509.DNSName(host)
