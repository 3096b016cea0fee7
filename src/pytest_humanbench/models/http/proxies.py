"""Which proxy the environment names for a URL."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from pytest_humanbench.errors import UsageError

PROXY_ADVICE = "Correct HTTPS_PROXY or HTTP_PROXY, or add the server's host to NO_PROXY"


def proxy_for(url: str) -> str | None:
    """The proxy's URL; None if there is none, or NO_PROXY holds the host."""
    parts = urlsplit(url)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    host = parts.hostname or ""
    if not proxy or proxy_bypass(parts.netloc) or proxy_bypass(host) or _in_networks(host, proxies.get("no", "")):
        return None
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise UsageError(f"The environment's proxy for {host} is not an http or https one. {PROXY_ADVICE}.")
    return proxy


def _in_networks(host: str, no_proxy: str) -> bool:
    """Whether NO_PROXY covers an address with a range such as 10.0.0.0/8, which urllib does not read."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
