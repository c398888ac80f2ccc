"""A location's options, with the credentials that hold now. Limno's client and deltalake's get the same."""

import os
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from limno.errors import InvalidInput
from limno.lake.cloud.failures import StorageFailure
from limno.lake.source import Location

EXTRA = "Object stores need more packages. In Limno's folder, run: pip install '.[cloud]'"
# With these options, credentials come from a Unity Catalog. Being text, they reach any worker with the location.
CATALOG_URL, CATALOG_TOKEN, CATALOG_TABLE = "unity_catalog_url", "unity_catalog_token", "unity_catalog_table_id"

_SPELLINGS = {
    "aws_allow_http": "allow_http",
    "azure_allow_http": "allow_http",
    "azure_endpoint": "azure_storage_endpoint",
}
_S3_SPELLINGS = {name: f"aws_{name}" for name in ("access_key_id", "secret_access_key", "session_token", "region")}
_S3_SPELLINGS |= dict.fromkeys(("endpoint", "endpoint_url", "aws_endpoint"), "aws_endpoint_url")
_S3_SPELLINGS |= {"token": "aws_session_token", "profile": "aws_profile", "skip_signature": "aws_skip_signature"}
_ENDPOINTS = {"s3": "aws_endpoint_url", "azure": "azure_storage_endpoint", "gcs": "google_base_url"}
_CLOUDS = {"s3": "s3", "s3a": "s3", "az": "azure", "abfs": "azure", "abfss": "azure", "gs": "gcs"}
_NOT_FOR_CLIENTS = (CATALOG_URL, CATALOG_TOKEN, CATALOG_TABLE, "aws_profile", "aws_s3_allow_unsafe_rename")
_AWS_LOOKUP_SECONDS = 240  # AWS hands out credentials that last at least five minutes more
_MOST_MARGIN = 300  # seconds before credentials expire at which they are renewed; longer than a request's retries

Options = dict[str, str]


@dataclass
class _Loan:
    options: Options = field(default_factory=dict, repr=False)
    renew_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


_loans: dict[Hashable, _Loan] = {}


def cloud_of(location: Location) -> str:
    if cloud := _CLOUDS.get(location.uri.partition("://")[0]):
        return cloud
    raise InvalidInput(
        f"{location.uri} is not storage that Limno can open. Use a path, s3://bucket/folder, gs://bucket/folder or"
        " abfss://container@account.dfs.core.windows.net/folder."
    )


def environment() -> tuple[tuple[str, str], ...]:
    """Return the variables that clients read when they are made."""
    return tuple((name, os.environ[name]) for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_")))


def current_options(location: Location, *, renew: bool = False) -> Options:
    cloud = cloud_of(location)
    spellings = _SPELLINGS | (_S3_SPELLINGS if cloud == "s3" else {})
    options = {spellings.get(name.lower(), name.lower()): value for name, value in location.options.items()}
    if broken := [name for name, value in options.items() if not value.isprintable() and value.lstrip()[:1] != "{"]:
        raise InvalidInput(f"The storage option {broken[0]} has a line break in it. Remove that.", "storage_options")
    if CATALOG_TABLE in options:
        loan = options.get(CATALOG_URL, ""), options.get(CATALOG_TOKEN), options[CATALOG_TABLE]
        options |= _borrowed(loan, lambda: _from_catalog(*loan), renew)
    elif cloud == "s3" and not _has_aws_keys(options):
        profile = options.get("aws_profile")
        options = _borrowed((profile, environment()), lambda: _from_aws(profile), renew) | options
    if "aws_access_key_id" in options and os.environ.get("AWS_SESSION_TOKEN"):
        options.setdefault("aws_session_token", "")  # that token belongs with other keys
    if (options.get(_ENDPOINTS[cloud]) or os.environ.get(_ENDPOINTS[cloud].upper(), "")).startswith("http://"):
        options.setdefault("allow_http", "true")
    return {name: value for name, value in options.items() if name not in _NOT_FOR_CLIENTS}


def _has_aws_keys(options: Mapping[str, str]) -> bool:
    is_public = (options.get("aws_skip_signature") or os.environ.get("AWS_SKIP_SIGNATURE", "")).lower() == "true"
    in_environment = "AWS_ACCESS_KEY_ID" in os.environ and "aws_profile" not in options
    return "aws_access_key_id" in options or is_public or in_environment


def _borrowed(key: Hashable, borrow: Callable[[], tuple[Options, float]], renew: bool) -> Options:
    """`borrow` gives options, and for how many seconds to use them. One thread asks, and the others wait for it."""
    loan = _loans.setdefault(key, _Loan())
    refused = loan.options if renew else None
    with loan.lock:
        if loan.options is refused or time.time() >= loan.renew_at:
            loan.options, seconds = borrow()
            loan.renew_at = time.time() + seconds
        return loan.options


def _from_catalog(url: str, token: str | None, table_id: str) -> tuple[Options, float]:
    from limno.lake.cloud.unity import UnityCatalog

    with UnityCatalog(url, token) as catalog:
        options, expires_at = catalog.credentials(table_id)
    life = 2 * _MOST_MARGIN if expires_at is None else expires_at - time.time()
    return options, max(life / 2, life - _MOST_MARGIN, 1)


def _from_aws(profile: str | None) -> tuple[Options, float]:
    """Look where the AWS command line does: profiles, single sign-on, web identity, the container and the machine."""
    try:
        from botocore import exceptions  # type: ignore[import-untyped]
        from botocore.session import Session  # type: ignore[import-untyped]
    except ImportError:
        raise InvalidInput(EXTRA) from None
    try:
        session = Session(profile=profile)
        found, settings = session.get_credentials(), session.get_scoped_config()
        keys = found and found.get_frozen_credentials()
    except exceptions.ProfileNotFound as error:
        raise StorageFailure(f"{error}. Add it with `aws configure`, or name another.") from None
    except (exceptions.BotoCoreError, exceptions.ClientError) as error:
        advice = "Check the profile, or sign in again."
        raise StorageFailure(f"AWS gave no credentials ({type(error).__name__}). {advice}") from None
    if not keys:
        raise StorageFailure(
            "No AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give"
            " them as storage options. For a public bucket, set AWS_SKIP_SIGNATURE=true."
        )
    options = {
        "aws_access_key_id": keys.access_key,
        "aws_secret_access_key": keys.secret_key,
        "aws_session_token": keys.token,
        "aws_region": os.environ.get("AWS_REGION") or session.get_config_variable("region"),
        "aws_endpoint_url": os.environ.get("AWS_ENDPOINT_URL") or settings.get("endpoint_url"),
    }
    return {name: value for name, value in options.items() if value}, _AWS_LOOKUP_SECONDS
