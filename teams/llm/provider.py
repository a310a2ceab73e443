"""What a provider is: where model calls go, with which key, and what that server can take."""

import os
import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, AnyHttpUrl, Field, StringConstraints, ValidationError, model_validator

from common.schema import JsonObject, Spec
from teams.llm.types import ModelError, Usage
from teams.policies import Count, Name
from teams.spec import ModelName

Kind = Literal["openai-compatible", "litellm", "demo"]
ResponseFormat = Literal["json_schema", "json_object", "none"]
MaxTokensField = Literal["max_tokens", "max_completion_tokens", "none"]
ThinkingField = Literal["reasoning_effort", "reasoning", "thinking", "enable_thinking", "chat_template_kwargs", "none"]
KeySource = Literal["stored", "environment", "aws", "none", "unreadable"]
Rate = Annotated[float, Field(ge=0, le=10**6)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[A-Za-z0-9_.-]+$")]

EVERY_MODEL = "*"
# litellm signs in to these with a login that it finds on the machine, whatever key it is given.
VENDORS_WITH_OWN_LOGIN = ("github_copilot", "chatgpt")


def _base_url(text: str) -> str:
    try:
        url = str(AnyHttpUrl(text))
    except ValidationError:
        raise ValueError("Give a whole address that starts with http:// or https://") from None
    parts = urlsplit(url)
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("Leave out the password, query and fragment: the address is not kept secret")
    return url.rstrip("/").removesuffix("/chat/completions")


def _variable_name(name: str) -> str:
    # Capitals only, so that a key pasted here by mistake is not stored and shown.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("Give the variable's name in capitals, such as OPENAI_API_KEY, and not the key itself")
    return name


def _header_safe(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("A key is one line of ASCII characters. Copy it again")
    return key


VariableName = Annotated[str, Field(max_length=200), AfterValidator(_variable_name)]
BaseUrl = Annotated[str, Field(max_length=2000), AfterValidator(_base_url)]
Key = Annotated[str, Field(max_length=8000), AfterValidator(_header_safe)]


class Price(Spec):
    """Dollars per million tokens. Cache reads and writes without a rate cost the same as fresh input."""

    input: Rate
    output: Rate
    cached_input: Rate | None = None
    cache_write: Rate | None = None

    def cost(self, usage: Usage) -> float:
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        return (
            fresh * self.input
            + usage.cached_tokens * (self.input if self.cached_input is None else self.cached_input)
            + usage.cache_write_tokens * (self.input if self.cache_write is None else self.cache_write)
            + usage.output_tokens * self.output
        ) / 1e6


FREE = Price(input=0, output=0)


class ProviderSettings(Spec):
    """How a provider is called. All of it is safe to show."""

    kind: Kind = "openai-compatible"
    base_url: BaseUrl | None = Field(None, alias="baseURL")
    api_key_env: VariableName | None = Field(None, description="An environment variable that holds the key.")
    vendor: Word | None = Field(None, description="litellm's name for the service, such as anthropic.")
    api_version: Word | None = Field(None, description="For Azure.")
    region: Word | None = Field(None, description="For Bedrock.")
    access_key_id: Word | None = Field(None, description="For Bedrock, when the key is a secret access key.")
    aws_credential_chain: bool = Field(False, description="For Bedrock: use the server's own AWS role or profile.")
    max_concurrency: Count | None = None
    prices: dict[ModelName, Price] = Field({}, description="By model, or * for every model.")
    models: list[ModelName] = Field([], description="Suggested in forms. Agents may name others.")
    response_format: ResponseFormat = "json_schema"
    stream_options: bool = True
    max_tokens_field: MaxTokensField = "max_tokens"
    thinking_field: ThinkingField = "reasoning_effort"
    extra_body: JsonObject = {}


class ProviderSpec(ProviderSettings):
    name: Name
    api_key: Key = Field("", repr=False, exclude=True)

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        if faults := list(self._faults()):
            raise ValueError(". ".join(faults))
        return self

    def _faults(self) -> Iterator[str]:
        if self.kind == "openai-compatible" and not self.base_url:
            yield "An OpenAI-compatible provider needs a baseURL"
        if self.kind == "demo" and (self.base_url or self.api_key or self.api_key_env or self.prices):
            yield "A demo provider has no baseURL, key or prices"
        if (self.kind == "litellm") != bool(self.vendor):
            yield "The kind litellm goes with a vendor, such as anthropic, gemini, azure or bedrock"
        if self.vendor in VENDORS_WITH_OWN_LOGIN:
            yield f"The vendor {self.vendor} would use a login found on the server. Use an OpenAI-compatible preset"
        if self.vendor == "azure" and not self.base_url:
            yield "Azure needs the resource's endpoint as its baseURL"
        if self.vendor != "azure" and self.api_version:
            yield "Only Azure takes an apiVersion"
        if self.vendor == "bedrock" and not self.region:
            yield "Bedrock needs a region"
        if self.vendor != "bedrock" and (self.region or self.access_key_id or self.aws_credential_chain):
            yield "Only Bedrock takes a region, an accessKeyId or awsCredentialChain"
        if bool(self.api_key) + bool(self.api_key_env) + self.aws_credential_chain > 1:
            yield "Give one source for the key: the key itself, an environment variable or the server's AWS role"
        if self.access_key_id and self.aws_credential_chain:
            yield "Leave out the accessKeyId to use the server's AWS role"

    @property
    def key_source(self) -> KeySource:
        if self.aws_credential_chain:
            return "aws"
        return "environment" if self.api_key_env else "stored" if self.api_key else "none"

    @property
    def destination(self) -> tuple[str | None, ...]:
        """Everything that decides who receives the key."""
        return self.kind, self.base_url, self.vendor, self.region

    def key(self) -> str:
        if not self.api_key_env:
            return self.api_key
        key = os.environ.get(self.api_key_env, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            message = f"Provider {self.name} reads its key from {self.api_key_env}, which holds none on this server."
            raise ModelError("PROVIDER_KEY_MISSING", f"{message} Set it and restart, or store a key instead.")
        return key


class LockedProvider(ProviderSpec):
    """A provider whose stored key cannot be decrypted. Only the calls that need the key fail."""

    @property
    def key_source(self) -> KeySource:
        return "unreadable"

    def key(self) -> str:
        message = f"The key of provider {self.name} cannot be read, because OMAWEB_SECRET_KEY changed."
        raise ModelError("SECRET_UNREADABLE", f"{message} An admin must enter it again.")
