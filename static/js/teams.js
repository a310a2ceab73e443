// The team editor: show the fields of the chosen variant, and suggest a provider's models.
(() => {
  "use strict";

  function showVariant(select) {
    for (const variant of select.closest(".spec-choice").querySelectorAll(":scope > [data-variant]")) {
      variant.hidden = variant.dataset.variant !== select.value;
    }
  }

  const models = JSON.parse(document.getElementById("provider-models")?.textContent ?? "null");

  function suggestModels({ provider, model }, replace) {
    const offered = Object.hasOwn(models, provider.value) ? models[provider.value] : [];
    document.getElementById("models").replaceChildren(...offered.map((name) => new Option(name)));
    // Only a suggestion is replaced, never a name that somebody typed.
    const suggested = !model.value || Object.values(models).flat().includes(model.value);
    if (replace && model.required && suggested) model.value = offered.length === 1 ? offered[0] : "";
  }

  if (models) suggestModels(document.getElementById("id_provider").form.elements, false);

  document.addEventListener("change", ({ target }) => {
    if ("variants" in target.dataset) showVariant(target);
    else if (models && target.name === "provider") suggestModels(target.form.elements, true);
  });
})();
