"""A certificate authority that lasts for one test."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Authority:
    def __init__(self, folder, name="authority"):
        self._folder, self._name, self._key = folder, name, ec.generate_private_key(ec.SECP256R1())
        self.certificate = self._sign(name, self._key, x509.BasicConstraints(True, None))

    def issue(self, name, address=None):
        """The paths of a certificate and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        alias = x509.IPAddress(ipaddress.ip_address(address)) if address else x509.DNSName(name)
        (key_file := self._folder / f"{name}.key").write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
        )
        return self._sign(name, key, x509.SubjectAlternativeName([alias])), key_file

    def _sign(self, name, key, extension):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in (self._name, name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        signed = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        (path := self._folder / f"{name}.pem").write_bytes(
            signed.public_bytes(serialization.Encoding.PEM)
        )
        return path
