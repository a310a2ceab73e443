"""Every `@tool` in this package is a built-in tool."""
