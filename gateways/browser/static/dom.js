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

/** A link if the address is http(s), and otherwise only the words. */
export function link(address, words) {
  let url = null;
  try {
    url = new URL(address);
  } catch {
    // Not an address at all.
  }
  return /^https?:$/.test(url?.protocol)
    ? el("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, words)
    : el("span", {}, words);
}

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

/** The date alone at midnight, else the time too. */
export const moment = (iso) => iso.replace("T00:00:00Z", "").replace(/T(\d\d:\d\d).*/, " $1 UTC");
