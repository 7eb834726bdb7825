"""Certificates that the user's browser accepts."""

import sqlite3
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

import kage_py
from tests.support.proxies import LOGIN, proxying
from tests.support.server import HOST, html, redirect, reply


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def encoded(self, encoding=Encoding.DER):
        return self.certificate.public_bytes(encoding)


def named(text):
    return x509.Name.from_rfc4514_string(f"CN={text}")


def issue(name, by=None, found_at=None, *, is_authority=True, issuer_name=None, depth=None, host="site.test"):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = by.certificate.subject if by else named(issuer_name or name)
    builder = x509.CertificateBuilder(
        issuer, named(name), key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
    )
    builder = builder.add_extension(x509.BasicConstraints(is_authority, depth), True)
    builder = builder.add_extension(x509.KeyUsage(True, *[False] * 4, is_authority, *[False] * 3), True)
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key((by.key if by else key).public_key())
    builder = builder.add_extension(signer, False)
    builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
    if found_at:
        access = x509.AccessDescription(
            x509.oid.AuthorityInformationAccessOID.CA_ISSUERS, x509.UniformResourceIdentifier(found_at)
        )
        builder = builder.add_extension(x509.AuthorityInformationAccess([access]), False)
    return Issued(builder.sign(by.key if by else key, hashes.SHA256()), key)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root.pem").write_bytes((root := issue("root")).encoded(Encoding.PEM))
    return root


@pytest.fixture
def clone_from(serve, clone, tmp_path, root):
    """Clones a site that sends only its own certificate."""

    def run(issuer, found_at=None, *, bare=False, host="site.test", answer=None, **options):
        leaf = issue("site", issuer, found_at, is_authority=False, host=host)
        key = leaf.key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (file := tmp_path / "site.pem").write_bytes(leaf.encoded(Encoding.PEM) + key)
        (context := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)).load_cert_chain(file)
        port = serve({"/": answer or html("Secure")}, context).port
        options = {"cacert": tmp_path / "root.pem", "resolve": f"site.test:{port}:{HOST}", "force": True} | options
        return clone(f"{'' if bare else 'https://'}site.test:{port}/", **options).text("/")

    return run


@pytest.mark.parametrize("form", ["der", "pem", "pkcs7"])
def test_missing_intermediates_are_fetched_without_the_login(serve, clone_from, root, form):
    store = serve({"/moved": redirect("/lower")})
    upper = issue("upper", root)
    lower = issue("lower", upper, store.url + "/upper")
    store.routes["/upper"] = upper.encoded()
    store.routes["/lower"] = {
        "der": lower.encoded(),
        "pem": lower.encoded(Encoding.PEM),
        "pkcs7": pkcs7.serialize_certificates([lower.certificate], Encoding.DER),
    }[form]
    assert "Secure" in clone_from(lower, store.url + "/moved", bare=form == "pem", auth="ann:hunter2")
    assert store.paths == ["/moved", "/lower", "/upper"]
    assert not [hit for hit in store.hits if "Authorization" in hit.headers]


@pytest.mark.parametrize("kind", ["root", "root in other letters", "forged", "no authority", "too deep", "junk"])
def test_a_fetched_issuer_is_never_trusted_by_itself(serve, clone_from, root, kind):
    upper = issue("upper", root, depth=0)
    issuer = {
        "root in other letters": issue("stranger", issuer_name="STRANGER"),
        "forged": issue("stranger", issuer_name="root"),
        "no authority": issue("stranger", root, is_authority=False),
        "too deep": issue("stranger", upper),
    }.get(kind, issue("stranger"))
    both = issuer.encoded(Encoding.PEM) + upper.encoded(Encoding.PEM)
    store = serve({"/issuer": b"junk" if kind == "junk" else both})
    with pytest.raises(kage_py.SeedError, match="bad certificate"):
        clone_from(issuer, store.url + "/issuer")
    assert store.paths == ["/issuer"]


def test_a_completed_chain_is_for_the_name_in_the_certificate(serve, clone_from, root):
    store = serve({"/issuer": (issuer := issue("issuer", root)).encoded()})
    with pytest.raises(kage_py.SeedError, match="bad certificate"):
        clone_from(issuer, store.url + "/issuer", host="other.test")


def test_a_completed_chain_holds_for_a_sloppy_answer_too(serve, clone_from, root):
    store = serve({"/issuer": (issuer := issue("issuer", root)).encoded()})
    assert "Secure" in clone_from(issuer, store.url + "/issuer", answer=reply(html("Secure"), Content_Encoding="utf-8"))


def test_the_systems_authorities(clone_from, root, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    (tmp_path / "0123abcd.0").write_bytes(root.encoded(Encoding.PEM))
    assert "Secure" in clone_from(root, cacert=None)


def test_a_public_site_cannot_name_a_private_address_for_its_issuer(serve, clone_from, root):
    store = serve({"/issuer": (issuer := issue("issuer", root)).encoded()})
    with proxying() as proxy, pytest.raises(kage_py.SeedError, match="bad certificate"):
        # The site is public because only the proxy knows its name.
        clone_from(issuer, store.url + "/issuer", resolve=(), proxy=f"socks5h://{LOGIN}@{proxy.address}")
    assert not store.hits


@pytest.mark.parametrize(("trust", "is_trusted"), [("ce534352", True), ("ce534353", False)])
def test_chromiums_own_authorities(clone_from, root, tmp_path, monkeypatch, trust, is_trusted):
    """The rows are those that `certutil -A` writes, for trust in servers and for trust in e-mail only."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    (folder := tmp_path / ".pki/nssdb").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "cert9.db")) as database:
        database.executescript(
            f"""CREATE TABLE nssPublic (a0, a11, a81, a82, ace536358); INSERT INTO nssPublic VALUES
            (x'00000001', x'{root.encoded().hex()}', 1, 2, NULL), (x'ce534353', NULL, 1, 2, x'{trust}')"""
        )
    if is_trusted:
        assert "Secure" in clone_from(root, cacert=None)
        monkeypatch.setenv("SSL_CERT_FILE", str(other := tmp_path / "other.pem"))
        other.write_bytes(issue("other").encoded(Encoding.PEM))
    with pytest.raises(kage_py.SeedError, match="bad certificate"):
        clone_from(root, cacert=None)
