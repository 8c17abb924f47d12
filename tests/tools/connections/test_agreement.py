"""For each ssh config, getssh connects if and only if OpenSSH's own client does."""

import shutil

import pytest

from tests.lab.sshd import Sshd, make_key
from tests.tools.connections.conftest import keygen, run
from tools.connections.base import Unreachable

GOOD = "Host box\n Port {port}\n"
VIA = "Host gate\n Port {port}\n"
FILED = "[127.0.0.1]:{port} {host_key}\n"
CA = "@cert-authority [127.0.0.1]:{port} {ca}\n"

# name: (ssh config, known_hosts, what getssh says on refusing or None if it connects)
CASES = {
    "plain": (GOOD, FILED, None),
    "no such alias": ("", FILED, "connection refused"),
    "CRLF and blank lines": ("\r\nHost box\r\n\r\n Port {port}\r\n", FILED, None),
    "BOM": ("\ufeff" + GOOD, FILED, "byte order mark"),
    "a typo": (GOOD + " Prot 1\n", FILED, "Bad configuration option: prot"),
    "equals, quotes, case, comment": ('HOST=box\n pORT = "{port}" # here\n', FILED, None),
    "the first value wins": (GOOD + "Host b*\n Port {closed}\n", FILED, None),
    "negation": ("Host * !box\n Port {port}\n", FILED, "connection refused"),
    "a comma is no separator": ("Host box,other\n Port {port}\n", FILED, "connection refused"),
    "Include": ("Include {folder}/good.*\n", FILED, None),
    "Include in another's block": ("Host other\n Include {folder}/good.conf\n", FILED, "connection refused"),
    "an Include's last block ends with it": (
        "Include {folder}/misc.conf\nInclude {folder}/jump.conf\n",
        FILED,
        "jump host gate .* connection refused",
    ),
    "Match exec": ('Match exec "test %n = box"\n Port {port}\n', FILED, None),
    "Match exec that fails": ("Match exec false\n Port {port}\n", FILED, "connection refused"),
    "Match final": ("Match final originalhost box\n User no-such-user\n" + GOOD, FILED, None),
    "time units": (GOOD + " ServerAliveInterval 1m\n ConnectTimeout 2m\n", FILED, None),
    "compression": (GOOD + " Compression yes\n", FILED, None),
    "one cipher, MAC and key exchange": (
        GOOD + " Ciphers aes256-ctr\n MACs hmac-sha2-512\n KexAlgorithms ecdh-sha2-nistp256\n",
        FILED,
        None,
    ),
    "no cipher in common": (GOOD + " Ciphers aes128-cbc\n", FILED, "No matching encryption"),
    "AddressFamily": (GOOD + " AddressFamily inet6\n", FILED, "does not resolve"),
    "ProxyJump": (GOOD + " ProxyJump gate\n" + VIA, FILED, None),
    "ProxyJump with user and port": (GOOD + " ProxyJump {user}@gate:{port}\n", FILED, None),
    "ProxyJump chain": (GOOD + " ProxyJump gate,ssh://second:{port},third:{port}\n" + VIA, FILED, None),
    "a jump host's own ProxyJump": (GOOD + " ProxyJump gate\n" + VIA + " ProxyJump far\n", FILED, "^jump host far "),
    "a dead host behind a jump host": ("Host box\n ProxyJump gate\n" + VIA, FILED, "gate cannot reach it"),
    "ProxyCommand none first": (GOOD + " ProxyCommand none\n ProxyJump dead\n", FILED, None),
    "ProxyCommand": (GOOD + " ProxyCommand ssh -F {folder}/ssh_config -W %h:%p gate 2>&-\n" + VIA, FILED, None),
    "ProxyCommand that fails": (GOOD + " ProxyCommand sh -c 'echo no token >&2'\n", FILED, "failed: no token"),
    "unknown key": (GOOD, "", "unknown, and nobody can be asked"),
    "unknown key, strict": (GOOD + " StrictHostKeyChecking yes\n", "", "StrictHostKeyChecking forbids"),
    "unknown key, accept-new": (GOOD + " StrictHostKeyChecking accept-new\n", "", None),
    "unknown key, not checked": (GOOD + " StrictHostKeyChecking no\n UserKnownHostsFile /dev/null\n", "", None),
    "UserKnownHostsFile none": (GOOD + " StrictHostKeyChecking no\n UserKnownHostsFile none\n", "", "none forbids"),
    "a missing known_hosts": (GOOD + " UserKnownHostsFile {folder}/missing {folder}/known_hosts\n", FILED, None),
    "a space in its name": (GOOD + ' UserKnownHostsFile "{folder}/known hosts"\n', "", None),
    "GlobalKnownHostsFile": (GOOD + ' GlobalKnownHostsFile "{folder}/known hosts"\n', "", None),
    "hashed": (GOOD + " UserKnownHostsFile {folder}/hashed\n", "", None),
    "junk in known_hosts": (GOOD, "junk\n|1|x y z\n[127.0.0.1]:{port} ssh-rsa AAAA\n\r\n" + FILED[:-1] + "\r\n", None),
    "a pattern in known_hosts": (GOOD, "[127.0.0.?]:* {host_key}\n", None),
    "a negated pattern": (GOOD, "[127.*]:*,![127.0.0.1]:* {host_key}\n", "unknown"),
    "filed without its port": (GOOD, "127.0.0.1 {host_key}\n", None),
    "filed by a second type": (GOOD, "[127.0.0.1]:{port} {ecdsa}\n", None),
    "HostKeyAlias": (GOOD + " HostKeyAlias Filed\n", "filed {host_key}\n", None),
    "changed": (GOOD + " StrictHostKeyChecking accept-new\n", "[127.0.0.1]:{port} {ca}\n", "CHANGED.*known_hosts:1"),
    "changed to another type": (GOOD + " StrictHostKeyChecking accept-new\n", "[127.0.0.1]:{port} {rsa}\n", "CHANGED"),
    "an old key beside the right one": (GOOD, "[127.0.0.1]:{port} {ca}\n" + FILED, None),
    "revoked": (GOOD, FILED + "@revoked " + FILED, "REVOKED"),
    "RevokedHostKeys": (GOOD + " RevokedHostKeys {folder}/host_key.pub\n", FILED, "REVOKED"),
    "RevokedHostKeys for others": (GOOD + " RevokedHostKeys {folder}/rsa.pub\n", FILED, None),
    "RevokedHostKeys missing": (GOOD + " RevokedHostKeys {folder}/missing\n", FILED, "cannot read RevokedHostKeys"),
    "host certificate": (GOOD, CA, None),
    "host certificate for another name": (GOOD + " HostKeyAlias other\n", "@cert-authority * {ca}\n", "unknown"),
    "another authority, but a known key": (GOOD, "@cert-authority * {rsa}\n" + FILED, None),
    "a revoked authority": (GOOD, CA + "@revoked * {ca}\n", "REVOKED"),
    "wrong user": (GOOD + " User no-such-user\n", FILED, "permission denied for no-such-user"),
    "keys turned off": (GOOD + " PubkeyAuthentication no\n", FILED, "permission denied"),
    "passwords preferred": (GOOD + " PreferredAuthentications password\n", FILED, "permission denied"),
}
# name: (the only lines that name a key, what getssh says on refusing)
KEY_CASES = {
    "a wrong key": ("IdentityFile {folder}/ecdsa", 'permission denied.*transport = "openssh"'),
    "missing, wrong, then right": ("\n".join(f"IdentityFile {{folder}}/{it}" for it in ("no", "ecdsa", "id")), None),
    "tokens in its name": ("IdentityFile {folder}/key-%n-%r", None),
    "RSA": ("IdentityFile {folder}/rsa", None),
    "an algorithm that is not accepted": ("IdentityFile {folder}/rsa\nPubkeyAcceptedKeyTypes ssh-ed25519", "denied"),
    "a key that others can read": ("IdentityFile {folder}/open", "chmod 600"),
    "an encrypted key, unasked": ("IdentityFile {folder}/locked", "needs its passphrase"),
    "an unneeded encrypted key": ("IdentityFile {folder}/locked\nIdentityFile {folder}/id", None),
    "a certificate beside its key": ("IdentityFile {folder}/certified", None),
    "CertificateFile": ("IdentityFile {folder}/bare\nCertificateFile {folder}/certified-cert.pub", None),
    "a certified key alone": ("IdentityFile {folder}/bare", "permission denied"),
    "a missing certificate": ("IdentityFile {folder}/id\nCertificateFile {folder}/missing", None),
    "an expired certificate": ("IdentityFile {folder}/expired", "permission denied"),
    "a dead agent": ("IdentityFile {folder}/id\nIdentityAgent {folder}/missing", None),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("agreement")) as server:
        folder = server.folder
        words = {"folder": folder, "port": server.port, "closed": server.closed_port, "user": server.user}
        words |= {"host_key": server.host_key, "ca": make_key(folder / "ca")}
        words |= {kind: make_key(folder / kind, kind) for kind in ("rsa", "ecdsa")}
        with server.authorized_keys.open("a") as file:
            print(words["rsa"], make_key(folder / "locked", passphrase="sesame"), sep="\n", file=file)
        keygen("-s", folder / "ca", "-I", "host", "-h", "-n", "127.0.0.1", folder / "host_key.pub")
        for name, valid in ("certified", "-1d:+1d"), ("expired", "-2d:-1d"):
            make_key(folder / name)
            keygen("-s", folder / "ca", "-I", name, "-n", server.user, "-V", valid, folder / f"{name}.pub")
        for source, copy in ("certified", "bare"), ("id", "open"), ("id", f"key-box-{server.user}"):
            shutil.copy(folder / source, folder / copy)
        (folder / "open").chmod(0o644)
        files = {"good.conf": GOOD, "misc.conf": "Host misc\n Port 1\n", "jump.conf": GOOD + " ProxyJump gate\n"}
        for name, text in {**files, "known hosts": FILED, "hashed": FILED}.items():
            (folder / name).write_text(text.format(**words))
        keygen("-H", "-f", folder / "hashed")
        server.configure(
            "KexAlgorithms curve25519-sha256,ecdh-sha2-nistp256",  # ssh's default would triple the time
            f"HostKey {folder}/ecdsa",
            f"HostCertificate {folder}/host_key-cert.pub",
            f"TrustedUserCAKeys {folder}/ca.pub",
        )
        yield server, words


async def assert_agreement(server, pool, known_hosts, refusal):
    server.known_hosts.write_text(known_hosts, newline="")
    by_ssh = server.ssh("box", "true")
    assert (by_ssh.returncode == 0) == (refusal is None), by_ssh.stderr
    server.known_hosts.write_text(known_hosts, newline="")
    if refusal is None:
        assert (await run(pool, "box", "true")).status == 0
    else:
        with pytest.raises(Unreachable, match=refusal):
            await run(pool, "box", "true")


@pytest.mark.parametrize("case", CASES)
async def test_config_and_trust(lab, connect, case):
    (server, words), (config, known_hosts, refusal) = lab, CASES[case]
    server.ssh_config.write_text(config.format(**words) + server.defaults(), newline="")
    await assert_agreement(server, connect(server), known_hosts.format(**words), refusal)


@pytest.mark.parametrize("case", KEY_CASES)
async def test_keys(lab, connect, case):
    (server, words), (lines, refusal) = lab, KEY_CASES[case]
    defaults = server.defaults().replace(f"  IdentityFile {server.key}\n", "")
    server.ssh_config.write_text(f"{GOOD}{lines}\n".format(**words) + defaults)
    await assert_agreement(server, connect(server), FILED.format(**words), refusal)
