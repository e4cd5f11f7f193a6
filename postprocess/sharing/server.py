"""The connection to Elasticsearch: its secrets, its retries, and its errors in plain words."""

import base64
import logging
import os
import re
import ssl
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from elasticsearch import ApiError, Elasticsearch, TransportError, UnsupportedProductError

from shakedown.errors import InputError, ShakedownError

log = logging.getLogger(__name__)

#: Too many requests, and not available: both ask the client to come back later.
BUSY = (429, 503)
RETRIES, FIRST_PAUSE_SECONDS = 5, 0.5
_TIMEOUT_SECONDS = 120

_Answer = TypeVar("_Answer")


def _secret(name: str) -> str:
    """From a variable, or from the file that its `_FILE` twin names."""
    variable = f"SHAKEDOWN_{name}"
    if not (file := os.environ.get(f"{variable}_FILE")):
        return os.environ.get(variable, "")
    try:
        return Path(file).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        # The variable may hold the secret itself by mistake, so its value is not shown.
        cause = getattr(error, "strerror", "it is not text")
        raise InputError(f"the file that {variable}_FILE names cannot be read: {cause}") from None


def _headers() -> dict[str, str]:
    key, user, password = (_secret(name) for name in ("API_KEY", "USER", "PASSWORD"))
    if (key and user) or bool(user) != bool(password):
        raise InputError(
            "set either SHAKEDOWN_API_KEY, or both SHAKEDOWN_USER and SHAKEDOWN_PASSWORD"
        )
    lines = list(filter(str.strip, _secret("HEADERS").splitlines()))
    if key:
        # An `id:key` pair, or the encoded form that Elasticsearch also hands out.
        lines.append(f"Authorization: ApiKey {_encoded(key) if ':' in key else key}")
    if user:
        lines.append(f"Authorization: Basic {_encoded(f'{user}:{password}')}")
    if not all(re.fullmatch(r"\s*[\w-]+:[ -~]+", line, re.ASCII) for line in lines):
        raise InputError(
            "SHAKEDOWN_HEADERS needs a `Name: value` on each line, and it and SHAKEDOWN_API_KEY "
            "only printable ASCII"
        )
    return {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def _address(url: str) -> str:
    if "@" in url or "?" in url:
        raise InputError(
            "--url holds a password or a query, which others could see; give secrets in "
            "SHAKEDOWN_USER and SHAKEDOWN_PASSWORD, or SHAKEDOWN_API_KEY"
        )
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            port = "" if parts.port else ":443" if parts.scheme == "https" else ":80"
            return parts._replace(netloc=parts.netloc + port).geturl().rstrip("/")
    except ValueError:
        pass
    raise InputError(f"--url {url!r} is not an address; write it as https://HOST:9200")


def _trusting(ca_file: Path) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}: holds no certificate; give one in PEM form") from error


class Server:
    def __init__(self, url: str, index: str, ca_file: Path | None) -> None:
        self.url, self.index = _address(url), index
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,200}", index):
            raise InputError(f"--index {index!r} must be of small letters, digits, dots and dashes")
        headers, parts = _headers(), urlsplit(self.url)
        if parts.scheme == "http" and ca_file:
            raise InputError("--ca-file is for an https address; fix --url, or leave it out")
        if parts.scheme == "http" and headers and parts.hostname not in ("localhost", "127.0.0.1"):
            log.warning("%s is not https, so the credentials travel unencrypted", self.url)
        values = [part for value in headers.values() for part in (value, value.split()[-1])]
        self._secrets = [*values, _secret("PASSWORD"), _secret("API_KEY")]
        trust: dict[str, Any] = {"ssl_context": _trusting(ca_file)} if ca_file else {}
        # The client's own retries do not pause.
        self.client = Elasticsearch(
            self.url, headers=headers, max_retries=0, request_timeout=_TIMEOUT_SECONDS, **trust
        )

    def __str__(self) -> str:
        return f"{self.url}/{self.index}"

    def ask(self, request: Callable[..., _Answer], **arguments: Any) -> _Answer:
        for attempt in range(RETRIES):
            try:
                return request(**arguments)
            except ApiError as error:
                if error.meta.status not in BUSY:
                    raise
            time.sleep(FIRST_PAUSE_SECONDS * 2**attempt)
        return request(**arguments)

    def reason(self, error: object) -> str:
        """The server's own words, which may echo what it was sent."""
        while isinstance(error, dict):
            error = error.get("reason") or error.get("error") or error.get("type")
        text = " ".join(str(error or "no reason given").split())
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "(secret)")
        return text[:300]

    @contextmanager
    def talking(self, way_out: str) -> Iterator[None]:
        try:
            with warnings.catch_warnings(), self.client:
                warnings.simplefilter("ignore")
                yield
        except UnsupportedProductError:
            raise InputError(f"{self.url} is not Elasticsearch 8 or 9; fix --url") from None
        except ApiError as error:
            message = f"{self} answered {error.meta.status}: {self.reason(error.body)}"
            if error.meta.status in (401, 403):
                raise InputError(
                    f"{message}. Check SHAKEDOWN_USER and SHAKEDOWN_PASSWORD, "
                    "or SHAKEDOWN_API_KEY, and their rights on the index"
                ) from None
            if error.meta.status == 404:
                raise InputError(f"{message}. Check --url and --index") from None
            raise ShakedownError(f"{message}. {way_out}") from None
        except TransportError as error:
            cause = self.reason(error.errors[0] if error.errors else error.message)
            advice = "If its certificate is the site's own, give --ca-file. " * ("CERT" in cause)
            raise ShakedownError(f"no answer from {self.url}: {cause}. {advice}{way_out}") from None
