"""What went wrong with a request, in Limno's own words. The clients' repeat URLs and answers, which hold secrets."""

import re

from limno.errors import LimnoError
from limno.lake.source import Location

_CREDENTIALS = "Check the credentials, and that they allow this."
_LATER = "Try again when the storage is back."
_ADVICE = {400: "Check the credentials and the region.", 401: _CREDENTIALS, 403: _CREDENTIALS, 404: "Check its name."}
_STATUS = re.compile(r"non-2xx status code: (\d{3})(?: ([A-Za-z ]+))?")
_CODE = re.compile(r"<Code>(\w{1,60})</Code>")
_REQUEST = re.compile(r"Generic (S3|MicrosoftAzure|GCS) error|Error performing|HTTP error")
_SECRET = re.compile(r"key|secret|token|sas|password|account$|credential|proxy")


class StorageFailure(LimnoError):
    """An object store refused or did not answer. It is no InvalidInput, so that nothing takes a file for gone."""

    code = "STORAGE_FAILURE"
    http_status = 502


def _text(error: BaseException) -> str:
    return re.sub(r"\n\s*\S*↳\S* ", ": ", str(error))  # deltalake breaks a message into lines at each colon


def is_refusal(error: BaseException) -> bool:
    status = _STATUS.search(_text(error))
    return bool(status and status[1] in ("400", "401", "403"))


def is_cut_short(error: BaseException) -> bool:
    """The clients retry most failures themselves, but not every answer that ends early."""
    return "response body" in _text(error)


def is_about_range(error: BaseException) -> bool:
    return bool(re.search(r"status code: 416|non-partial response|CONTENT_RANGE", _text(error)))


def explain(location: Location, error: BaseException, action: str = "read") -> StorageFailure | None:
    """Return None unless a request failed."""
    text = _text(error)
    if not _REQUEST.search(text):
        return None
    status, code = _STATUS.search(text), _CODE.search(text)
    if re.search(r"token request|TokenRequest|credential", text.partition(" http")[0]):
        reason = "no credentials could be had. Set them in the environment, or as storage options."
    elif status:
        answer = " ".join(filter(None, (status[1], status[2], code and f"({code[1]})")))
        reason = f"the storage answered {answer}. {_ADVICE.get(int(status[1]), _LATER)}"
    elif "redirect" in text:
        reason = "its bucket is in another region. Set AWS_REGION, or the storage option aws_region."
    elif "ertificate" in text:
        reason = "the storage's TLS certificate is not trusted. Name its authority's in SSL_CERT_FILE."
    elif re.search(r"BadScheme|builder error", text):
        reason = "its endpoint is not an https:// URL. For plain HTTP, set the storage option allow_http=true."
    else:
        cause = "timed out" if re.search("timed out|TimedOut", text) else "was refused or dropped"
        reason = f"the connection {cause}, on every try. Check the endpoint, or try again when the storage is back."
    return StorageFailure(f"Could not {action} {location.uri}: {reason}")


def without_secrets(text: str, location: Location) -> str:
    for name, value in location.options.items():
        if value and _SECRET.search(name.lower()):
            text = text.replace(value, "***")
    return re.sub(r"(https?://[^\s?]+)\?\S+", r"\1", text)
