"""Only posts to the slow endpoint, which shows what the server and the machine allow at best."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

# With 32 connections, about as many calls as decguard makes for 500 cases.
CALLS_EACH = 193
BODY = b'{"decision": {"labels": ["billing", "delivery", "account"]}}'


def post_in_turn(url: str) -> None:
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        for _ in range(CALLS_EACH):
            connection.request("POST", "/", BODY)
            connection.getresponse().read()


if __name__ == "__main__":
    url, connections = sys.argv[1], int(sys.argv[2])
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(post_in_turn, [url] * connections))
