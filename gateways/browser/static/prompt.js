// The input line: history, completion, and the label of a question.

import { byId } from "./dom.js";
import { masked } from "./secrets.js";
import { kept } from "./storage.js";

const MAX_HISTORY = 500;
const KEYS = "Tab completes · ↑ ↓ history · Esc stops · help lists the verbs";

export class Prompt {
  #input = byId("line");
  #history = kept("history") ?? [];
  #at = this.#history.length;
  #unsent = "";
  #cycle = null;
  #asking = false;
  #on;
  #usage = {};
  #verbs = [];
  #nouns = [];

  /** `on` has `line(text)`, `paste(before, text)`, true if it took them, and `stop()`, true if it stopped something. */
  constructor(on) {
    this.#on = on;
    byId("prompt").addEventListener("submit", (event) => {
      event.preventDefault();
      const line = this.clear();
      if (!this.#asking && line.trim() && line === masked(line) && line !== this.#history.at(-1)) this.#history.push(line);
      this.#history = this.#history.slice(-MAX_HISTORY);
      this.#at = this.#history.length;
      on.line(line);
    });
    this.#input.addEventListener("paste", (event) => {
      const text = event.clipboardData.getData("text").replace(/\r\n?/g, "\n");
      if (!text.trim().includes("\n")) return;
      const before = this.clear();
      if (on.paste(before, text)) event.preventDefault();
      else this.type(before);
    });
    this.#input.addEventListener("keydown", (event) => this.#key(event));
    this.#input.addEventListener("input", () => this.#changed());
    this.#changed();
  }

  /** Keep a line over a reload, now that it is known to be a command. */
  remember(line) {
    const history = kept("history") ?? [];
    if (line === masked(line) && line !== history.at(-1)) kept("history", [...history, line].slice(-MAX_HISTORY));
  }

  know({ usage, room }) {
    this.#usage = usage;
    this.#verbs = [...new Set([...room.verbs, ...Object.keys(room.exits), ...Object.keys(usage).sort()])];
    this.#nouns = [...room.present, ...room.items, ...Object.keys(room.exits)];
    this.#hint();
  }

  /** Whether the line begins as a command does here. */
  isKnown(line) {
    const [word] = line.trim().toLowerCase().split(/\s+/);
    return /^(['":]|[a-z]{1,2}$)/.test(word) || this.#verbs.some((verb) => verb.split(" ")[0] === word);
  }

  type(line) {
    this.#input.value = line;
    this.#changed();
    this.focus();
  }

  focus() {
    this.#input.focus();
  }

  /** Returns what it held. */
  clear() {
    const line = this.#input.value;
    this.type("");
    return line;
  }

  /** What has been typed already stays, as the start of the answer. */
  ask(question, secret) {
    this.#asking = true;
    this.#input.type = secret ? "password" : "text";
    byId("question").textContent = question;
    byId("prompt").classList.add("asking");
    this.#changed();
    this.focus();
  }

  /** `interrupted` is the line that was being typed when the question came. */
  stopAsking(interrupted) {
    this.#asking = false;
    this.#input.type = "text";
    byId("question").textContent = "Command";
    byId("prompt").classList.remove("asking");
    this.type(this.#input.value || (interrupted ?? ""));
  }

  forget() {
    this.clear();
    this.stopAsking();
    [this.#history, this.#at, this.#unsent] = [[], 0, ""];
    kept("history", null);
  }

  #key(event) {
    if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (event.key === "Escape") {
      if (!this.#on.stop()) this.clear();
    } else if (this.#asking) {
      // An answer has no history and no completions.
    } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      event.preventDefault();
      if (this.#at === this.#history.length) this.#unsent = this.#input.value;
      this.#at = Math.max(0, Math.min(this.#history.length, this.#at + (event.key === "ArrowUp" ? -1 : 1)));
      this.type(this.#history[this.#at] ?? this.#unsent);
    } else if (event.key === "Tab" && this.#complete()) event.preventDefault();
  }

  /** Take the next completion. After the last there is none, so Tab never traps the focus. */
  #complete() {
    const cycle = this.#cycle ?? this.#completions();
    if (!cycle.length) return false;
    this.type(`${cycle[0]} `);
    this.#cycle = cycle.slice(1);
    byId("completed").textContent = cycle[0];
    return true;
  }

  #completions() {
    const line = this.#input.value.trimStart();
    const begun = (words, start) => words.filter((word) => word.toLowerCase().startsWith(start.toLowerCase()));
    const verbs = line ? begun(this.#verbs, line) : [];
    const [, before, last] = line.match(/^(.*\s)(\S+)$/) ?? [];
    if (verbs.length || !last) return verbs;
    return begun(/^help\s/i.test(line) ? this.#verbs : this.#nouns, last).map((word) => before + word);
  }

  #changed() {
    this.#cycle = null;
    this.#hint();
  }

  #hint() {
    const [first, second] = this.#input.value.trim().toLowerCase().split(/\s+/);
    const verb = [`${first} ${second}`, first].find((name) => Object.hasOwn(this.#usage, name));
    const offers = this.#completions().slice(0, 8).join("   ");
    byId("hint").textContent = this.#asking ? "Escape cancels" : this.#usage[verb] || offers || KEYS;
  }
}
