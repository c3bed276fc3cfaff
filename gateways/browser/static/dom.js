// Every node is made here. Strings become text nodes, so nothing is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const isWebAddress = (address) => URL.canParse(address) && /^https?:$/.test(new URL(address).protocol);

/** A link if the address is http(s), and otherwise only the words. */
export const link = (address, words) =>
  isWebAddress(address)
    ? el("a", { href: new URL(address).href, target: "_blank", rel: "noopener noreferrer" }, words)
    : el("span", {}, words);

/** Text, with the addresses in it made links. */
export const linked = (text) =>
  text
    .split(/(https?:\/\/(?:[^\s<>"()]|\([^\s<>"()]*\))*(?:[^\s<>"().,;:!?'\]]|\([^\s<>"()]*\)))/)
    .map((part, n) => (n % 2 ? link(part, part) : part));

/** A button that runs a command, or with `data-draft` only types it. The page listens for both. */
export const command = (line, words = line, attributes = {}) =>
  el("button", { type: "button", "data-line": line, ...attributes }, words);

export const draft = (line, words = line, attributes = {}) =>
  el("button", { type: "button", "data-draft": line, ...attributes }, words);

export const tag = (text) => el("span", { class: "tag" }, text);

/** Cells wrap. A table that is still too wide scrolls by itself, also from the keyboard. */
export function table(head, body, words) {
  const cell = (name) => (text) => el(name, { class: text.length <= 12 ? "short" : text.length > 40 && "long" }, words(text));
  const rows = (name, all) => all.map((row) => el("tr", {}, row.map(cell(name))));
  return el("div", { class: "table" }, el("table", {}, el("thead", {}, rows("th", head)), el("tbody", {}, rows("td", body))));
}

/** The date alone at midnight, else the time too. */
export const moment = (iso) => iso.replace(/T00:00:00(Z|\+00:00)/, "").replace(/T(\d\d:\d\d).*/, " $1 UTC");
