"""`@tool`, which makes a tool of a typed Python function. Built-in and custom tools both use it."""

import asyncio
import inspect
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from common.errors import summarise
from common.schema import issues_from
from teams.policies import EgressPolicy
from teams.spec import ToolPreset
from teams.tools.connector import LONGEST_TOOL_NAME, ConnectorSpec
from teams.tools.paths import inside
from teams.tools.threads import off_loop
from teams.tools.types import EVERYTHING, Arguments, Tool, ToolError, ToolResult
from teams.tools.workspace import Workspace

logger = logging.getLogger(__name__)


@dataclass
class ToolContext:
    """One call's way to the run's files. It notes what the call touched, so that forks stay right."""

    workspace: Workspace
    connectors: Mapping[str, ConnectorSpec]
    egress: Sequence[EgressPolicy]
    reads: list[str] = field(default_factory=list)
    writes: dict[str, str | None] = field(default_factory=dict)

    def locate(self, path: str) -> Path:
        # Finding a file missing is a read too.
        self.reads.append(inside(path) or EVERYTHING)
        return self.workspace.locate(inside(path))

    def read(self, path: str) -> bytes:
        return self.locate(path).read_bytes()

    def write(self, path: str, content: bytes) -> None:
        self.writes[inside(path)] = self.workspace.write(inside(path), lambda: content)

    def edit(self, path: str, change: Callable[[bytes], bytes]) -> None:
        self.writes[inside(path)] = self.workspace.write(inside(path), lambda: change(self.read(path)))

    def paths(self, under: str = ".") -> list[str]:
        """The files in a folder at any depth, or the one file that `under` names."""
        path = inside(under)
        self.reads += [path, f"{path}/"] if path else [EVERYTHING]
        return sorted(each for each in self.workspace.files if not path or f"{each}/".startswith(f"{path}/"))


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@dataclass
class ToolDefinition:
    """`preset` is the smallest that includes the tool. `prepare` says more about it, or raises ToolsUnavailable."""

    function: Callable[..., Any]
    consequential: bool = False
    timeout_s: float | None = 60
    preset: ToolPreset | None = None
    preview: Callable[..., dict[str, str]] | None = None
    prepare: Callable[[ToolContext], str] | None = None

    def __post_init__(self) -> None:
        self.name = self.function.__name__
        self.description = inspect.getdoc(self.function) or ""
        if not self.description or not re.fullmatch(f"[A-Za-z0-9_]{{1,{LONGEST_TOOL_NAME}}}", self.name):
            raise TypeError(f"The tool {self.name} needs a docstring, and an ASCII name of up to 64 characters.")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        schema = self._arguments.model_json_schema(schema_generator=_WithoutTitles)
        return {key: value for key, value in schema.items() if key != "title"}

    def bind(self, new_context: Callable[[], ToolContext]) -> Tool:
        """Blocks, because `prepare` may."""
        return Tool(
            self.name,
            f"{self.description} {self.prepare(new_context())}" if self.prepare else self.description,
            self.parameters,
            lambda arguments: self._call(new_context(), arguments),
            self.consequential,
            (lambda arguments: self._preview(new_context(), arguments)) if self.preview else None,
        )

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (self._hints.get(name, Any), ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(self.function).parameters.items()
            if self._hints.get(name) is not ToolContext
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    def _named(self, context: ToolContext, arguments: Arguments) -> dict[str, Any]:
        try:
            named = dict(self._arguments.model_validate(arguments))
        except ValidationError as error:
            raise ToolError(f"Invalid arguments: {summarise(issues_from(error.errors()))}") from None
        return named | {name: context for name, hint in self._hints.items() if hint is ToolContext}

    async def _call(self, context: ToolContext, arguments: Arguments) -> ToolResult:
        try:
            output, failed = await self._run(self._named(context, arguments)), False
        except ToolError as error:
            output, failed = str(error), True
        except (Exception, SystemExit) as error:
            logger.exception("The tool %s failed", self.name)
            # An OSError's text would name a path on the host.
            cause = error.strerror if isinstance(error, OSError) and error.filename else error
            output, failed = f"{type(error).__name__}: {cause}", True
        output = context.workspace.hide_root(output)
        return ToolResult(output=output, is_error=failed, reads=sorted(set(context.reads)), writes=context.writes)

    async def _run(self, named: dict[str, Any]) -> str:
        call = partial(self.function, **named)
        try:
            async with asyncio.timeout(self.timeout_s) as limit:
                value = await (call() if inspect.iscoroutinefunction(self.function) else off_loop(call))
        except TimeoutError:
            if not limit.expired():
                raise
            raise ToolError(f"No result after {self.timeout_s:g} s. The call may still take effect.") from None
        return value if isinstance(value, str) else to_json(value).decode()

    async def _preview(self, context: ToolContext, arguments: Arguments) -> dict[str, str]:
        assert self.preview
        try:
            return await off_loop(partial(self.preview, **self._named(context, arguments)))
        except (ToolError, OSError):
            # The call will fail and say why. Meanwhile the reviewer has its arguments.
            return {}


@overload
def tool(function: Callable[..., Any], /) -> ToolDefinition: ...
@overload
def tool(**options: Any) -> Callable[[Callable[..., Any]], ToolDefinition]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """The function's name, docstring and parameters are what a model sees. `options` are ToolDefinition's."""
    return ToolDefinition(function, **options) if function else partial(ToolDefinition, **options)
