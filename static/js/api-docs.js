// Swagger UI, without its deep links: they put a link inside each button, which screen readers cannot reach.
SwaggerUIBundle({
  ...JSON.parse(document.getElementById("swagger-settings").textContent),
  dom_id: "#swagger-ui",
  deepLinking: false,
});
