"""A vendor's search route, for the vendors whose models do not search by themselves."""

import asyncio

from providers.base import ProviderError
from providers.blocks import Source
from providers.http.failures import Rejection
from providers.http.link import Link, join
from providers.http.retries import delay
from providers.jsontext import dig
from providers.protocols.base import sources_in

SEARCH_SECONDS = 30
SEARCH_RESULTS = 5


async def search(link: Link, query: str) -> list[Source]:
    target, route = link.target, link.target.traits.search_route
    if not target.search_route:
        raise ProviderError("unsupported", f"{target.name} has no search route, or web_search is not on.")
    if "max_query" in route and len(query) > int(route["max_query"]):
        raise ProviderError("bad_request", f"A query may have {route['max_query']} characters. Shorten it.")
    url, body = join(target.root_url, route["path"]), {route["query"]: query, route["count"]: SEARCH_RESULTS}
    attempt = 0
    while True:
        headers = await link.auth.headers("authorization")
        try:
            async with asyncio.timeout(SEARCH_SECONDS):
                return list(sources_in(dig(await link.fetch(url, headers, body), route["results"])))
        except TimeoutError:
            raise ProviderError("network", f"The search gave no answer within {SEARCH_SECONDS} s.") from None
        except Rejection as rejection:
            attempt += 1
            if not (attempt == 1 and rejection.code == "auth" and await link.auth.renew()):
                await asyncio.sleep(delay(rejection, attempt, keep_retrying=False))
