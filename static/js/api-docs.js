SwaggerUIBundle({
  ...JSON.parse(document.getElementById("swagger-settings").textContent),
  dom_id: "#swagger-ui",
  // Deep links put a link inside each button, which screen readers cannot reach.
  deepLinking: false,
  // The highlighter's colours are fixed, so they would suit only one theme.
  syntaxHighlight: false,
});

// Swagger UI leaves these controls without a name.
const NAMES = { ".copy-to-clipboard button": "Copy", "textarea.body-param__text": "Request body" };
new MutationObserver(() => {
  for (const [selector, name] of Object.entries(NAMES)) {
    for (const control of document.querySelectorAll(selector)) control.ariaLabel = name;
  }
}).observe(document.getElementById("swagger-ui"), { subtree: true, childList: true });
