"""What the user's network asks of a connection: its proxy and its CAs."""

import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

import truststore

from providers.base import ProviderError


def tls_context() -> ssl.SSLContext:
    """The system's CAs, and those in SSL_CERT_FILE and SSL_CERT_DIR."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    if file or folder:
        try:
            context.load_verify_locations(file, folder)
        except OSError as error:
            problem = f"SSL_CERT_FILE names {file}, which cannot be read as PEM certificates: {error.strerror}."
            raise ProviderError("network", problem) from None
    return context


def proxy_for(base_url: str) -> str:
    """Chosen here because httpx ignores an IPv4 range in NO_PROXY and fails on an IPv6 one."""
    url = urlsplit(base_url)
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    exceptions = [entry.strip() for entry in proxies.get("no", "").split(",")]
    if not address or "*" in exceptions or urllib.request.proxy_bypass(url.netloc):
        return ""
    for entry in exceptions:
        with suppress(ValueError):
            if ipaddress.ip_address(url.hostname or "") in ipaddress.ip_network(entry, strict=False):
                return ""
    scheme, _, rest = address.rpartition("://")
    return {"": "http", "socks": "socks5"}.get(scheme, scheme) + "://" + rest
