// The log of entries: drawing them, keeping them over a reload, and saying what is out of sight.

import { byId, command, el, linked } from "./dom.js";
import { replyView } from "./replies.js";
import { masked, maskedQuote, maskedText } from "./secrets.js";
import { kept } from "./storage.js";

const MAX_ENTRIES = 1000;
const MAX_KEPT_CHARS = 1_500_000;
const NEAR_PX = 80;
const SPEECH = ["say", "emote", "tell", "shout", "announce"];
const QUOTED_VIEWS = ["link", "markdown", "download"];

/** For `JSON.stringify`, which passes the object that holds the value as `this`. */
function withoutSecrets(key, value) {
  if (key === "image") return "";
  if (typeof value !== "string") return value;
  return SPEECH.includes(this.type) || QUOTED_VIEWS.includes(this.kind) ? maskedQuote(value) : maskedText(value);
}

export class Transcript {
  #log = byId("transcript");
  #entries = new Map();
  #unseen = new Set();
  #on;

  /** `on` has `run(command)`, falsy if that could not be sent; `waiting()`, the commands with no reply; and `isKnown(line)`. */
  constructor(on) {
    this.#on = on;
    this.#log.addEventListener("scroll", () => this.#sign());
    byId("below").addEventListener("click", () => {
      this.showUnseen();
      byId("line").focus();
    });
    new ResizeObserver(() => this.#sign()).observe(this.#log);
    addEventListener("pagehide", () => this.#keep());
    document.addEventListener("visibilitychange", () => this.#keep());
  }

  restore() {
    for (const entry of kept("transcript") ?? []) this.#append(entry);
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  forget() {
    this.#log.replaceChildren();
    this.#entries.clear();
    this.#unseen.clear();
    kept("transcript", null);
  }

  /** Follow the end only if the reader is there, and stop at the top of an entry taller than the view. */
  add(entry) {
    const [log, before] = [this.#log, this.#log.lastChild];
    const own = entry.kind === "typed" || entry.kind === "held";
    const follow = own || log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_PX;
    const node = this.#append(entry);
    if (follow) log.scrollTop = (before?.matches(".typed") && !own ? before : node).offsetTop - 12;
    this.#unseen.add(node);
    this.#sign();
  }

  /** Its command has ended. It is kept only if it was one, and not, say, a misplaced password. */
  settle(id, wasCommand) {
    for (const [node, entry] of this.#entries) {
      if (entry.kind !== "typed" || entry.id !== id) continue;
      node.classList.remove("waiting");
      Object.assign(entry, { id: null, passing: !wasCommand });
    }
  }

  /** The first tell that is out of sight, or else whatever is next. */
  showUnseen() {
    const tell = [...this.#unseen].find((node) => node.dataset.type === "tell");
    const [next] = this.#unseen;
    this.#log.scrollTop = (tell ?? next)?.offsetTop - 12 || this.#log.scrollHeight;
  }

  turnPage(direction) {
    this.#log.scrollBy(0, direction * this.#log.clientHeight * 0.9);
  }

  #append(entry) {
    const node = this.#log.appendChild(this.#draw(entry));
    this.#entries.set(node, entry);
    if (this.#entries.size > MAX_ENTRIES) {
      for (const known of [this.#entries, this.#unseen]) known.delete(this.#log.firstChild);
      this.#log.firstChild.remove();
    }
    return node;
  }

  #draw(entry) {
    const { kind, text, type } = entry;
    if (kind === "reply") return replyView(entry);
    if (kind === "held") return this.#held(entry);
    if (kind === "typed") return el("p", { class: entry.id ? "typed waiting" : "typed" }, text);
    if (kind === "code") return el("pre", { class: "code" }, text);
    const review = entry.approval && [" ", command(`approvals ${entry.approval}`, "Review")];
    return el("p", { class: "event", "data-type": type }, linked(text), review);
  }

  /** Commands that wait for a yes or a no. */
  #held(entry) {
    const choices = el("div", { class: "chips" });
    const close = () => {
      entry.closed = true;
      choices.remove();
      byId("line").focus();
    };
    const send = () => {
      entry.left = (entry.left ?? entry.commands).filter((command) => !this.#on.run(command));
      if (!entry.left.length) close();
    };
    choices.append(el("button", { type: "button", onclick: send }, entry.yes), el("button", { type: "button", onclick: close }, "Discard"));
    const lines = entry.commands.map(({ line }) => masked(line).slice(0, 2000));
    if (entry.unkept) lines.push(`(${entry.unkept} not kept, in case of a secret)`);
    return el("div", { class: "held" }, el("p", {}, entry.text), el("pre", {}, lines.join("\n")), !entry.closed && entry.commands.length > 0 && choices);
  }

  #sign() {
    const log = this.#log;
    const bottom = log.scrollTop + log.clientHeight;
    for (const node of this.#unseen) if (node.offsetTop < bottom - 16) this.#unseen.delete(node);
    const tells = [...this.#unseen].filter((node) => node.dataset.type === "tell").length;
    const news = `${this.#unseen.size} new below${tells ? `, with ${tells === 1 ? "a tell" : `${tells} tells`}` : ""}`;
    byId("below").textContent = this.#unseen.size ? news : "More below";
    byId("below").classList.toggle("primary", this.#unseen.size > 0);
    byId("below").hidden = !this.#unseen.size && log.scrollHeight - bottom < NEAR_PX / 2;
  }

  /** What a reload would cut short. The server runs one command at a time, and forgets the rest. */
  #interrupted() {
    const [running, ...queued] = this.#on.waiting();
    return [
      { text: "The page was reloaded before the reply. This may or may not have run:", yes: "Run again", commands: running ? [running] : [] },
      { text: "Not run, because the page was reloaded:", yes: "Run", commands: queued },
    ].flatMap((held) => (held.commands.length ? { kind: "held", ...held } : []));
  }

  /** Held commands without any that has a secret, or might be a misplaced password. */
  #vetted(entry) {
    if (entry.unkept !== undefined) return entry;
    const all = entry.left ?? entry.commands;
    const commands = all.filter(({ line }) => line === masked(line) && this.#on.isKnown(line));
    return { ...entry, commands, left: null, unkept: all.length - commands.length };
  }

  /** The newest entries that fit, without pictures or secrets. */
  #keep() {
    const newest = [];
    let room = MAX_KEPT_CHARS;
    for (const entry of [...this.#entries.values(), ...this.#interrupted()].reverse()) {
      if (entry.passing || entry.closed || (entry.kind === "typed" && entry.id)) continue;
      const text = JSON.stringify(entry.commands ? this.#vetted(entry) : entry, withoutSecrets);
      if ((room -= text.length) < 0) break;
      newest.push(JSON.parse(text));
    }
    kept("transcript", newest.length ? newest.reverse() : null);
  }
}
