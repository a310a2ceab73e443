"""The services that an admin can pick, each with its address and what it can take. To add one, add a line."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

from teams.llm.provider import EVERY_MODEL, FREE, ProviderSettings
from teams.llm.vendors import endpoint_of
from teams.policies import origin_of

HOSTED, LOCAL, OTHER = "Hosted services", "On your own machines", "Anything else"


class Preset(NamedTuple):
    """`price_list` is the service's name in litellm's table of prices."""

    label: str
    group: str
    settings: ProviderSettings
    price_list: str | None = None
    note: str = ""

    @property
    def summary(self) -> str:
        endpoint = endpoint_of(self.settings.model_copy(update={"region": "REGION"}))
        return urlsplit(endpoint).netloc if endpoint else self.note.partition(". ")[0]


def _hosted(label: str, url: str, price_list: str | None, note: str = "", **quirks: Any) -> Preset:
    return Preset(label, HOSTED, ProviderSettings(base_url=url, **quirks), price_list, note)


def _native(label: str, vendor: str, note: str = "", **settings: Any) -> Preset:
    return Preset(label, HOSTED, ProviderSettings(kind="litellm", vendor=vendor, **settings), note=note)


def _local(label: str, url: str, note: str = "", **quirks: Any) -> Preset:
    return Preset(label, LOCAL, ProviderSettings(base_url=url, prices={EVERY_MODEL: FREE}, **quirks), note=note)


_JSON_MODE: dict[str, Any] = {"response_format": "json_object"}
_JSON_MODE_AND_THINKING: dict[str, Any] = {**_JSON_MODE, "thinking_field": "thinking"}
_QWEN: dict[str, Any] = {**_JSON_MODE, "thinking_field": "enable_thinking"}
_MINIMAX: dict[str, Any] = {"response_format": "none", "thinking_field": "none"}
_NEW_LIMIT: dict[str, Any] = {"max_tokens_field": "max_completion_tokens"}

PRESETS = {
    "openai": _hosted("OpenAI", "https://api.openai.com/v1", "openai", **_NEW_LIMIT),
    "anthropic": _native("Anthropic", "anthropic"),
    "gemini": _native("Google Gemini", "gemini", "Use a key from Google AI Studio."),
    "azure-openai": _native(
        "Azure OpenAI",
        "azure",
        "Your own Azure resource. The URL is like https://NAME.openai.azure.com, and a model is a deployment's name.",
        **_NEW_LIMIT,
    ),
    "bedrock": _native(
        "Amazon Bedrock", "bedrock", "The key is a Bedrock API key, or the secret of the access key that you name."
    ),
    "copilot": _hosted(
        "GitHub Copilot",
        "https://api.githubcopilot.com",
        "github_copilot",
        "The key is a GitHub OAuth token of an account that has Copilot.",
        response_format="none",
    ),
    "deepseek": _hosted("DeepSeek", "https://api.deepseek.com/v1", "deepseek", **_JSON_MODE_AND_THINKING),
    "doubao": _hosted(
        "Doubao",
        "https://ark.cn-beijing.volces.com/api/v3",
        "volcengine",
        response_format="none",
        thinking_field="thinking",
    ),
    "glm": _hosted("GLM", "https://api.z.ai/api/paas/v4", "zai", **_JSON_MODE_AND_THINKING),
    "glm-china": _hosted("GLM, China", "https://open.bigmodel.cn/api/paas/v4", "bigmodel", **_JSON_MODE_AND_THINKING),
    "grok": _hosted("Grok", "https://api.x.ai/v1", "xai"),
    "groq": _hosted("Groq", "https://api.groq.com/openai/v1", "groq", **_JSON_MODE, **_NEW_LIMIT),
    "hunyuan": _hosted(
        "Hunyuan", "https://tokenhub.tencentmaas.com/v1", "tencent", response_format="none", thinking_field="thinking"
    ),
    "kimi": _hosted("Kimi", "https://api.moonshot.ai/v1", "moonshot", **_JSON_MODE_AND_THINKING),
    "kimi-china": _hosted("Kimi, China", "https://api.moonshot.cn/v1", None, **_JSON_MODE_AND_THINKING),
    "mimo": _hosted("MiMo", "https://api.xiaomimimo.com/v1", "xiaomi_mimo", **_JSON_MODE_AND_THINKING, **_NEW_LIMIT),
    "minimax": _hosted("MiniMax", "https://api.minimax.io/v1", "minimax", **_MINIMAX),
    "minimax-china": _hosted("MiniMax, China", "https://api.minimaxi.com/v1", None, **_MINIMAX),
    "mistral": _hosted("Mistral", "https://api.mistral.ai/v1", "mistral", stream_options=False),
    "openrouter": _hosted("OpenRouter", "https://openrouter.ai/api/v1", "openrouter", thinking_field="reasoning"),
    "qiniu": _hosted("Qiniu", "https://api.qnaigc.com/v1", None, response_format="none"),
    "qwen": _hosted("Qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "dashscope", **_QWEN),
    "qwen-china": _hosted("Qwen, China", "https://dashscope.aliyuncs.com/compatible-mode/v1", None, **_QWEN),
    "ollama": _local(
        "Ollama", "http://localhost:11434/v1", "Ollama silently cuts long prompts: raise OLLAMA_CONTEXT_LENGTH."
    ),
    "vllm": _local(
        "vLLM",
        "http://localhost:8001/v1",
        "Start vLLM with --port 8001, since omaweb has its usual port. Tools need --enable-auto-tool-choice.",
        thinking_field="chat_template_kwargs",
    ),
    "llama.cpp": _local(
        "llama.cpp",
        "http://localhost:8080/v1",
        "Start llama-server with --jinja.",
        thinking_field="chat_template_kwargs",
    ),
    "lm-studio": _local("LM Studio", "http://localhost:1234/v1"),
    "custom": Preset(
        "OpenAI-compatible", OTHER, ProviderSettings(), note="Any other server. It must answer at /chat/completions."
    ),
    "litellm": Preset(
        "Through litellm",
        OTHER,
        ProviderSettings(kind="litellm"),
        note="Any other service. It must be one that litellm supports.",
    ),
    "demo": Preset(
        "Scripted demo",
        OTHER,
        ProviderSettings(kind="demo", models=["scripted"]),
        note="Try omaweb with no key. Its replies are scripted: it calls no model and costs nothing.",
    ),
}

_BY_ORIGIN = {
    origin_of(preset.settings.base_url): preset
    for preset in PRESETS.values()
    if preset.group == HOSTED and preset.settings.base_url
}


def preset_for(settings: ProviderSettings) -> Preset | None:
    """The hosted service that these settings point at. A local port says nothing about what listens there."""
    if settings.vendor:
        return next((each for each in PRESETS.values() if each.settings.vendor == settings.vendor), None)
    return _BY_ORIGIN.get(origin_of(settings.base_url)) if settings.base_url else None
