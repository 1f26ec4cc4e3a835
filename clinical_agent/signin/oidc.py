"""OpenID Connect: the code flow with PKCE for the pages, and signed bearer tokens for the API."""

import asyncio
import base64
import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus, urlsplit

import httpx
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import BaseModel

from clinical_agent.caller import ROLES, Caller, checked_name
from clinical_agent.errors import BadRequestError, SetupError
from clinical_agent.settings import Settings
from clinical_agent.signin.sessions import derived

# Public-key algorithms only: with a shared secret, whoever can check a token could also make one.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
# Providers add header fields of their own, which the signature covers like any other.
_REGISTRY = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CLOCK_SKEW_S = 30
_TIMEOUT_S = 5
_KEYS_TRUSTED_FOR_S = 600
# The provider is asked no more often than this, however many strange tokens arrive.
_ASKED_EVERY_S = 5


class TokenError(Exception):
    """A token or code that proves nothing. The message never quotes it."""


class ProviderError(Exception):
    """The identity provider is down, or does not answer as one."""

    def __init__(self) -> None:
        super().__init__("The identity provider cannot be reached.")


class _Endpoints(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str


@dataclass(frozen=True, slots=True)
class _Published:
    endpoints: _Endpoints
    keys: KeySet
    until: float


class Provider:
    """An `attempt` is a secret in the browser's cookie, from which state, nonce and verifier all derive."""

    def __init__(self, settings: Settings, transport: httpx.AsyncBaseTransport | None = None) -> None:
        if not (settings.oidc_issuer and settings.oidc_client_id):
            raise SetupError("CLINICAL_AGENT_OIDC_ISSUER needs CLINICAL_AGENT_OIDC_CLIENT_ID.")
        if not _is_secure(settings.oidc_issuer):
            raise SetupError("CLINICAL_AGENT_OIDC_ISSUER must be an https address.")
        self._settings, self._issuer, self._client_id = (
            settings,
            settings.oidc_issuer,
            settings.oidc_client_id,
        )
        self._http = httpx.AsyncClient(timeout=_TIMEOUT_S, transport=transport)
        self._published: _Published | None = None
        self._next_asking = 0.0
        self._asking = asyncio.Lock()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def sign_in_url(self, attempt: str, redirect_uri: str) -> str:
        challenge = hashlib.sha256(derived(attempt, "verifier").encode()).digest()
        request = {
            "response_type": "code",
            "scope": "openid profile email",
            "client_id": self._client_id,
            "redirect_uri": redirect_uri,
            "state": derived(attempt, "state"),
            "nonce": derived(attempt, "nonce"),
            "code_challenge": base64.urlsafe_b64encode(challenge).rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        }
        endpoints = (await self._current()).endpoints
        return str(httpx.URL(endpoints.authorization_endpoint).copy_merge_params(request))

    async def redeem(self, attempt: str, state: str, code: str, redirect_uri: str, address: str) -> Caller:
        if not attempt or state != derived(attempt, "state"):
            raise TokenError("This sign-in was not started in this browser, or took too long.")
        claims = await self._verified(await self._exchange(attempt, code, redirect_uri), self._client_id)
        is_ours = claims.get("azp", self._client_id) == self._client_id
        if not is_ours or claims.get("nonce") != derived(attempt, "nonce"):
            raise TokenError("The token was issued for another sign-in.")
        return self._caller(claims, address)

    async def bearer(self, token: str, address: str) -> Caller:
        audience = self._settings.oidc_audience or self._client_id
        return self._caller(await self._verified(token, audience), address)

    async def _exchange(self, attempt: str, code: str, redirect_uri: str) -> str:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": redirect_uri,
            "code_verifier": derived(attempt, "verifier"),
        }
        credentials = None
        if secret := self._settings.oidc_client_secret:
            # RFC 6749, section 2.3.1: both are form-encoded before they go into the header.
            credentials = quote_plus(self._client_id), quote_plus(secret.get_secret_value())
        else:
            form["client_id"] = self._client_id
        endpoint = (await self._current()).endpoints.token_endpoint
        try:
            response = await self._http.post(
                endpoint, data=form, auth=credentials or httpx.USE_CLIENT_DEFAULT
            )
            if response.is_client_error:
                raise TokenError("The identity provider refused the sign-in.")
            return str(response.raise_for_status().json()["id_token"])
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            raise ProviderError from error

    async def _verified(self, token: str, audience: str) -> Mapping[str, Any]:
        expected = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW_S,
            iss={"essential": True, "value": self._issuer},
            aud={"essential": True, "value": audience},
            sub={"essential": True},
            exp={"essential": True},
        )
        try:
            try:
                claims = jwt.decode(token, (await self._current()).keys, registry=_REGISTRY).claims
            except InvalidKeyIdError:
                claims = jwt.decode(token, (await self._current(afresh=True)).keys, registry=_REGISTRY).claims
            expected.validate(claims)
        except (JoseError, ValueError, TypeError, RecursionError):
            raise TokenError(
                "The token is not valid, has expired, or was issued for another service."
            ) from None
        return claims

    def _caller(self, claims: Mapping[str, Any], address: str) -> Caller:
        name = _claim(claims, self._settings.oidc_name_claim)
        granted = _claim(claims, self._settings.oidc_role_claim)
        granted = granted if isinstance(granted, list) else [granted]
        try:
            name = checked_name(name if isinstance(name, str) else "")
        except BadRequestError:
            raise TokenError("The token has no usable name in CLINICAL_AGENT_OIDC_NAME_CLAIM.") from None
        return Caller(name, frozenset(role for role in ROLES if role in granted), address)

    async def _current(self, *, afresh: bool = False) -> _Published:
        if afresh or self._published is None or self._published.until < time.monotonic():
            async with self._asking:
                if self._next_asking <= time.monotonic():
                    try:
                        self._published = await self._fetch()
                    finally:
                        self._next_asking = time.monotonic() + _ASKED_EVERY_S
        if self._published is None or self._published.until < time.monotonic():
            raise ProviderError
        return self._published

    async def _fetch(self) -> _Published:
        try:
            response = await self._http.get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
            endpoints = _Endpoints.model_validate_json(response.raise_for_status().content)
            if endpoints.issuer != self._issuer or not all(_is_secure(url) for _, url in endpoints):
                raise ProviderError
            keys = KeySet.import_key_set((await self._http.get(endpoints.jwks_uri)).raise_for_status().json())
        except (httpx.HTTPError, JoseError, ValueError, KeyError, TypeError) as error:
            raise ProviderError from error
        return _Published(endpoints, keys, time.monotonic() + _KEYS_TRUSTED_FOR_S)


def _claim(claims: Mapping[str, Any], name: str) -> object:
    """A claim by its whole name or, as for Keycloak's `realm_access.roles`, by a dotted path."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), dict) else None


def _is_secure(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
