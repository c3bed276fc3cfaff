// The input line: history, completion, and answers to the server's questions.

import { byId } from "./dom.js";

const MAX_HISTORY = 500;
const KEYS = "Tab completes · ↑ ↓ history · Esc stops · help lists the verbs";

// In each, the first group is kept and the rest is a secret. Some allow for a slip of the finger.
const SECRETS = [
  /^(\s*pas+w\w*\s+)\S.*/gis,
  /^(\s*con\w*\s+auth\w*\s+\S+\s+)(?!(?:none|bearer)\s*$)\S.*/gis,
  /^(\s*con\w*\s+add\s+\S+\s+)\S.*/gis,
  /^(\s*con\w*\s+(?:import\s+(?=\{)|login\s+\S+\s+))\S.*/gis,
  /(\btr_)[0-9a-f]{32,}/g,
  /(:\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g,
  /([?&#][\w.-]*(?:token|key|secret|password|auth|sig|signature)=)[^\s&#]+/gi,
];

/** A line as it may be shown or kept. */
export const masked = (line) => SECRETS.reduce((text, secret) => text.replace(secret, "$1••••"), line);

export class Prompt {
  #input = byId("line");
  #history = [];
  #at = 0;
  #unsent = "";
  #cycle = null;
  #answer = null;
  #stop;
  #usage = {};
  #verbs = [];
  #nouns = [];

  /** `run(line)` returns false if the line was not taken, and `stop()` if nothing was running. */
  constructor(run, stop) {
    this.#stop = stop;
    byId("prompt").addEventListener("submit", (event) => {
      event.preventDefault();
      const line = this.#input.value;
      if (this.#answer) this.#reply(line);
      else if (line.trim() && run(line)) {
        if (line === masked(line) && line !== this.#history.at(-1)) this.#history.push(line);
        this.#history = this.#history.slice(-MAX_HISTORY);
        this.#at = this.#history.length;
        this.type("");
      }
    });
    this.#input.addEventListener("keydown", (event) => this.#key(event));
    this.#input.addEventListener("input", () => this.#changed());
    this.#changed();
  }

  know({ usage, room }) {
    this.#usage = usage;
    this.#verbs = [...new Set([...room.verbs, ...Object.keys(room.exits), ...Object.keys(usage).sort()])];
    this.#nouns = [...room.present, ...room.items, ...Object.keys(room.exits)];
    this.#hint();
  }

  type(line) {
    this.#input.value = line;
    this.#changed();
    this.focus();
  }

  focus() {
    this.#input.focus();
  }

  ask({ text, secret }, answer) {
    this.#answer = answer;
    this.#input.type = secret ? "password" : "text";
    byId("question").textContent = text.trim();
    byId("prompt").classList.add("asking");
    this.type("");
  }

  stopAsking() {
    if (!this.#answer) return;
    this.#answer = null;
    this.type("");
    this.#input.type = "text";
    byId("question").textContent = "Command";
    byId("prompt").classList.remove("asking");
  }

  forget() {
    this.stopAsking();
    [this.#history, this.#at, this.#unsent] = [[], 0, ""];
    this.type("");
  }

  #reply(line) {
    this.#answer(line);
    this.stopAsking();
  }

  #key(event) {
    if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (this.#answer) {
      if (event.key === "Escape") this.#reply(null);
    } else if (event.key === "Escape") {
      if (!this.#stop()) this.type("");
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
    byId("hint").textContent = this.#answer ? "Escape cancels" : this.#usage[verb] || offers || KEYS;
  }
}
