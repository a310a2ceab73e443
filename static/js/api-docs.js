SwaggerUIBundle({
  ...JSON.parse(document.getElementById("swagger-settings").textContent),
  dom_id: "#swagger-ui",
  // Deep links put a link inside each button, which screen readers cannot reach.
  deepLinking: false,
  // The highlighter's colours are fixed, so they would suit only one theme.
  syntaxHighlight: false,
});
