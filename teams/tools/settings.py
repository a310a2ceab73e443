from common.limits import EnvironmentSettings

# What one call may hold in memory. An agent's `maxToolOutputChars` then decides how much the model sees.
MOST_OUTPUT_BYTES = 4 * 2**20


class ToolSettings(EnvironmentSettings):
    custom_tools: str = ""
    unsandboxed_bash: bool = False
    bash_memory_bytes: int = 2 * 2**30
    max_workspace_files: int = 10_000
    max_workspace_bytes: int = 500 * 2**20


tool_settings = ToolSettings()
