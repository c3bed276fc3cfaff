"""A model's endpoint, for chat or embeddings: its pace, its key and its errors."""

from typing import Any

from pydantic import SecretStr

from toolrooms.engine.failures import SourceFailure, Throttled
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http, bearer
from toolrooms.engine.web.response import Response, failure_for


def model_service(name: str, seconds: float, built_in: bool = False) -> Service:
    return Service(
        name,
        calls=50,
        at_once=16,
        patience=10,
        cooldown=5,
        timeout=seconds,
        built_in=built_in,
        timeless=True,
    )


async def post(
    http: Http, service: Service, url: str, key: SecretStr | None, body: dict[str, Any]
) -> Response:
    """POST the body and return the response, or raise the failure that it reports."""
    response = await http.request(service, url, json=body, headers=bearer(key), throttling=False)
    check(http, service, response)
    return response


def check(http: Http, service: Service, response: Response) -> None:
    """Raise the failure for an error response. A 429 may mean no credit, so check the body."""
    if response.status < 300:
        return
    fields = response.fields()
    failure = _failure(response, response.status, fields.get("error") or fields.get("detail"))
    if isinstance(failure, Throttled):
        failure.retry_after = http.hold(service, response.retry_after(http.clock.now()))
    raise failure


def reported_failure(response: Response, error: Any) -> SourceFailure:
    """For an error in the body of a successful response."""
    code = error.get("code") if isinstance(error, dict) else None
    return _failure(response, code if isinstance(code, int) else 500, error)


def _failure(response: Response, status: int, error: Any) -> SourceFailure:
    detail = error if isinstance(error, dict) else {"message": error}
    # OpenRouter's own message says little; the provider's is under `metadata`.
    metadata = detail.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    said = response.quote(str(raw or detail.get("message") or "") or None)
    # OpenAI reports a lack of credit with a 429, and Anthropic with a 400.
    if detail.get("code") == "insufficient_quota" or "credit balance is too low" in said:
        status = 402
    elif status in (400, 403):  # Either may be about the key, or about this prompt alone.
        status = 401 if "api key" in said.lower() else 400
    failure = failure_for(status, said, keyed=True)
    return type(failure)(f"the model's endpoint: {failure.message}")
