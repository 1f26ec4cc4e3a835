"""The JWT by which an EHR proves a call. Keys come only from where the site said: `jku` is never read."""

import asyncio
import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import structlog
from joserfc import jws, jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from sqlalchemy import BigInteger, Column, Engine, MetaData, String, Table, delete, insert
from sqlalchemy.exc import IntegrityError

from clinical_agent.caller import checked_name
from clinical_agent.errors import BadRequestError, SetupError

_ASYMMETRIC = jws.JWSRegistry(
    algorithms=["ES256", "ES384", "ES512", "RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    strict_check_header=False,
)
_SKEW_S = 30
_LONGEST_LIFE_S = 24 * 3600
_FRESH_FOR_S = 600
_RETRY_AFTER_S = 5
_FETCH_TIMEOUT_S = 3
_MALFORMED = (JoseError, ValueError, KeyError, TypeError, AttributeError, RecursionError)

_seen = Table(
    "hook_tokens",
    MetaData(),
    Column("digest", String, primary_key=True),
    Column("expires", BigInteger),
)


class KeysUnavailableError(Exception):
    def __init__(self) -> None:
        super().__init__("The EHR's public keys cannot be read.")


class _Keys:
    """One issuer's JWKS, read again when it is old or lacks a token's key."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._keys: KeySet | None = None
        self._read_at = self._tried_at = float("-inf")
        self._reading = asyncio.Lock()
        url = urlsplit(place)
        self._is_file = url.scheme not in ("http", "https")
        if url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise SetupError("An address in CLINICAL_AGENT_CDS_ISSUERS must be https.")
        if self._is_file:
            try:
                self._keep(Path(place).read_bytes())
            except (OSError, *_MALFORMED):
                raise SetupError(f"CLINICAL_AGENT_CDS_ISSUERS: {place} is not a readable JWKS.") from None

    async def get(self, newer_than_s: float = _FRESH_FOR_S) -> KeySet:
        if time.monotonic() - self._read_at > newer_than_s:
            async with self._reading:
                if time.monotonic() - self._tried_at > _RETRY_AFTER_S:
                    await self._read()
        if self._keys is None or time.monotonic() - self._read_at > _FRESH_FOR_S:
            raise KeysUnavailableError
        return self._keys

    async def _read(self) -> None:
        with suppress(OSError, httpx.HTTPError, *_MALFORMED):
            if self._is_file:
                self._keep(await asyncio.to_thread(Path(self._place).read_bytes))
            else:
                async with httpx.AsyncClient(timeout=_FETCH_TIMEOUT_S) as http:
                    self._keep((await http.get(self._place)).raise_for_status().content)
        self._tried_at = time.monotonic()

    def _keep(self, jwks: bytes) -> None:
        self._keys = KeySet.import_key_set(json.loads(jwks))
        self._read_at = time.monotonic()


class EhrTokens:
    def __init__(self, issuers: Mapping[str, str], engine: Engine) -> None:
        try:
            self._keys = {checked_name(issuer): _Keys(place) for issuer, place in issuers.items()}
        except BadRequestError as error:
            raise SetupError(f"An issuer in CLINICAL_AGENT_CDS_ISSUERS is not usable. {error}") from None
        self._engine = engine

    async def issuer_of(self, token: str, audience: str) -> str | None:
        """None unless an allowed issuer made the token for this address. A token is good for one call."""
        try:
            issuer = json.loads(jws.extract_compact(token.encode(), registry=_ASYMMETRIC).payload)["iss"]
            keys = self._keys[issuer]
        except _MALFORMED:
            return None
        try:
            token_id, expires = await _verified(token, keys, audience)
        except _MALFORMED as error:
            structlog.get_logger().warning("ehr_token_refused", issuer=issuer, cause=type(error).__name__)
            return None
        if not await asyncio.to_thread(self._is_first_use, issuer, token_id, expires):
            structlog.get_logger().warning("ehr_token_refused", issuer=issuer, cause="Replayed")
            return None
        return str(issuer)

    def _is_first_use(self, issuer: str, token_id: object, expires: int) -> bool:
        digest = hashlib.sha256(json.dumps([issuer, token_id]).encode()).hexdigest()
        try:
            with self._engine.begin() as connection:
                connection.execute(insert(_seen).values(digest=digest, expires=expires))
                # Kept well past their end, as another host's clock may be behind this one's.
                connection.execute(delete(_seen).where(_seen.c.expires < int(time.time()) - 10 * _SKEW_S))
        except IntegrityError:
            return False
        return True


async def _verified(token: str, keys: _Keys, audience: str) -> tuple[object, int]:
    """The token's `jti` and `exp`."""
    try:
        claims = jwt.decode(token, await keys.get(), registry=_ASYMMETRIC).claims
    except InvalidKeyIdError:
        claims = jwt.decode(token, await keys.get(newer_than_s=0), registry=_ASYMMETRIC).claims
    jwt.JWTClaimsRegistry(
        leeway=_SKEW_S,
        aud={"essential": True, "value": audience},
        exp={"essential": True},
        jti={"essential": True},
    ).validate(claims)
    if not claims["exp"] <= time.time() + _LONGEST_LIFE_S:
        raise ValueError("The token lives too long to be remembered.")
    return claims["jti"], int(claims["exp"])
