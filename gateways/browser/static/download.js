// Text to take away, with Copy and Download.

import { el } from "./dom.js";

/** Browsers give `navigator.clipboard` only to HTTPS and loopback. Elsewhere the selection is copied. */
async function copy(shown) {
  if (navigator.clipboard) return navigator.clipboard.writeText(shown.textContent).then(() => true, () => false);
  getSelection().selectAllChildren(shown);
  return document.execCommand("copy");
}

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/markdown;charset=utf-8" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function download({ name, text }) {
  const shown = el("pre", { class: "code" }, text);
  const outcome = el("span", { class: "dim", role: "status" });
  const copied = async () => (outcome.textContent = (await copy(shown)) ? "Copied." : "The browser refused. Select the text, or download it.");
  const button = (label, onclick) => el("button", { type: "button", onclick }, label);
  return el("div", {}, el("div", { class: "chips" }, button("Copy", copied), button("Download", () => save(name, text)), outcome), shown);
}
