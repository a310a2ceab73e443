// Behaviour shared by every page. It loads before the body, so that the theme is set before the first paint, and it
// listens on the document, so that whatever htmx swaps in needs no set-up.
(() => {
  "use strict";

  const root = document.documentElement;
  const on = (type, listener, options) => document.addEventListener(type, listener, options);

  let toastTimer;
  function toast(text) {
    const box = document.getElementById("toast");
    box.textContent = text;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => (box.textContent = ""), 1500 + 50 * text.length);
  }

  // Theme. Storage throws where the browser blocks it; the choice then lasts for this page only.

  try {
    if (localStorage.theme) root.dataset.theme = localStorage.theme;
  } catch {}

  function toggleTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    root.dataset.theme = next;
    try {
      // Toggling back to the system's theme means following the system again.
      if (next === system) localStorage.removeItem("theme");
      else localStorage.theme = next;
    } catch {}
  }

  // Buttons, menus and dialogs

  async function copy(button) {
    const source = button.dataset.copy && document.querySelector(button.dataset.copy);
    const text = source ? (source.value ?? source.textContent) : button.dataset.copyText;
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // Plain HTTP on another host has no clipboard API.
      const area = Object.assign(document.createElement("textarea"), { value: text, className: "sr-only" });
      button.after(area);
      area.select();
      const copied = document.execCommand("copy");
      area.remove();
      button.focus();
      if (!copied) return toast("The browser refused to copy. Select the text and copy it yourself.");
    }
    toast("Copied");
  }

  on("click", ({ target }) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.contains(target) || target.closest(".menu-items :is(a, button)")) menu.open = false;
    }
    const button = target.closest("[data-theme-toggle], [data-copy], [data-copy-text], [data-dialog], [data-close]");
    if (!button) return;
    if ("themeToggle" in button.dataset) toggleTheme();
    else if ("dialog" in button.dataset) document.getElementById(button.dataset.dialog).showModal();
    else if ("close" in button.dataset) button.closest("dialog").close();
    else copy(button);
  });

  // A second press would start a second run. Nothing says that a page load was given up, so the hold also lapses.
  const HOLD_MS = 5000;
  const held = new WeakSet();
  on("htmx:finally:request", ({ target, detail }) => detail.ctx.hx?.redirect || held.delete(target));

  // Captured, so that a refusal also stops htmx's listener on the form.
  on("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (held.has(form) || (question && !confirm(question))) {
      event.preventDefault();
      event.stopPropagation();
    } else if (form.matches("[method=post], [hx-post]") && !submitter?.hasAttribute("data-download")) {
      held.add(form);
      setTimeout(() => held.delete(form), HOLD_MS);
    }
  }, { capture: true });

  // Leaving a form with `data-unsaved` asks first, once it has been edited.
  function markUnsaved(element, unsaved) {
    element.closest("form[data-unsaved]")?.setAttribute("data-unsaved", unsaved);
  }

  on("input", ({ target }) => markUnsaved(target, "yes"));
  on("submit", ({ target }) => markUnsaved(target, ""));
  on("click", ({ target }) => {
    if (target.closest("[data-discard]")) markUnsaved(target, "");
    else if (target.closest("button[hx-post]")) markUnsaved(target, "yes");
  });
  addEventListener("beforeunload", (event) => document.querySelector("form[data-unsaved=yes]") && event.preventDefault());

  // The server cuts off an upload that is too large, and what was typed beside it would be lost.
  on("change", ({ target }) => {
    if (!target.dataset.maxBytes) return;
    const most = Number(target.dataset.maxBytes);
    const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
    const excess = `These files hold ${size.toLocaleString()} bytes, and the limit is ${most.toLocaleString()}. Choose smaller ones.`;
    target.setCustomValidity(size > most ? excess : "");
    target.reportValidity();
  });

  // Keyboard

  const FIELDS = "input, textarea, select";

  function submit(form) {
    // Pass the button, as Enter does, so that its name and value are sent.
    const button = [...form.elements].find((element) => element.type === "submit");
    if (!button?.disabled) form.requestSubmit(button);
  }

  function shortcut(event) {
    const scope = document.querySelector("dialog:modal") ?? document;
    const candidates = scope.querySelectorAll(`[data-shortcut="${CSS.escape(event.key)}"]`);
    const element = [...candidates].find((candidate) => candidate.checkVisibility());
    if (!element) return;
    event.preventDefault();
    if (element.matches(FIELDS)) element.focus();
    else element.click();
  }

  on("keydown", (event) => {
    const { target, key } = event;
    // A held key must not approve one request after another.
    if (event.defaultPrevented || event.isComposing || event.repeat || !key) return;
    const command = event.ctrlKey || event.metaKey;
    const menu = key === "Escape" && document.querySelector("details.menu[open]");
    if (menu) {
      menu.open = false;
      menu.querySelector("summary").focus();
    } else if (command && key === "Enter" && target.matches(FIELDS) && target.form) {
      event.preventDefault();
      submit(target.form);
    } else if (!command && !event.altKey && (!target.matches(FIELDS) || target.type === "range")) {
      shortcut(event);
    }
  });

  // A refused form opens at its first mistake, which may be far down the page.
  on("DOMContentLoaded", () => document.querySelector("main [aria-invalid=true]")?.focus());

  // Times

  const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  const exactTime = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
  const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];

  // The same wording as the `ago` filter, so nothing jumps when this takes over.
  function relative(date) {
    const seconds = (Date.now() - date) / 1000;
    const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
    if (!unit) return seconds > -5 ? "just now" : "in under a minute";
    const amount = `${Math.floor(Math.abs(seconds) / unit[1])} ${unit[0]}`;
    return seconds > 0 ? `${amount} ago` : `in ${amount}`;
  }

  function showTimes() {
    for (const time of document.querySelectorAll("time[datetime*='T']")) {
      const date = new Date(time.dateTime);
      if (Number.isNaN(+date)) continue;
      const text = "relative" in time.dataset ? relative(date) : localTime.format(date);
      if (time.textContent !== text) time.textContent = text;
      time.title = exactTime.format(date);
    }
  }

  on("DOMContentLoaded", showTimes);
  on("htmx:after:process", showTimesOnce);
  setInterval(showTimes, 30_000);

  let timesQueued = false;
  function showTimesOnce() {
    if (timesQueued) return;
    timesQueued = true;
    requestAnimationFrame(() => {
      timesQueued = false;
      showTimes();
    });
  }

  // htmx

  const isRefresh = (ctx) => /-changed$|^every$/.test(ctx.sourceEvent?.type);

  on("htmx:config:request", ({ detail: { ctx } }) => {
    ctx.request.headers["X-CSRFToken"] = document.querySelector("meta[name=csrf-token]").content;
  });

  // htmx swaps in any response, but an error page, a proxy's too, or the sign-in page must not replace a part of this one.
  on("htmx:after:request", (event) => {
    const { ctx } = event.detail;
    const { ok, status, redirected, url } = ctx.response.raw;
    if (isRefresh(ctx)) {
      if (!ok || redirected) event.preventDefault();
    } else if (redirected && new URL(url).pathname.startsWith("/accounts/login")) {
      event.preventDefault();
      location.reload();
    } else if (status >= 400) {
      const page = new DOMParser().parseFromString(ctx.text, "text/html").querySelector("[data-error-page]");
      if (status === 422 && !page) return;
      event.preventDefault();
      toast(page ? `${page.querySelector("h1").textContent}. ${page.querySelector("p").textContent}` : `The server answered ${status}. Try again.`);
    }
  });

  on("htmx:error", ({ detail: { ctx } }) => {
    if (ctx && !ctx.response && !isRefresh(ctx)) toast("The server did not answer. Check your connection and try again.");
  });

  // Live topics. Other sockets on the page are left alone.

  const onLive = (type, listener) => on(type, (event) => event.target.id === "live" && listener(event.detail));
  let offlineTimer = null;

  onLive("htmx:ws:after:message:incoming", async ({ message }) => {
    const { topic } = await message.json();
    if (topic) document.body.dispatchEvent(new CustomEvent(`${topic}-changed`));
  });

  onLive("htmx:ws:after:connection", () => {
    clearTimeout(offlineTimer);
    offlineTimer = null;
    document.getElementById("live").textContent = "";
  });

  // Stale figures should not pass for live ones, but a short gap is not worth a notice.
  onLive("htmx:ws:close", () => {
    if (document.hidden) return;
    offlineTimer ??= setTimeout(() => (document.getElementById("live").textContent = "Reconnecting…"), 3000);
  });

  window.omaweb = { toast };
})();
