// The editor of `build code`. Each script's draft is kept until it has been saved.

import { byId } from "./dom.js";
import { maskedText } from "./secrets.js";
import { kept } from "./storage.js";

const END = /(^|\n)\.(abort)?[ \t]*\n$/;

export class Editor {
  #area = byId("code");
  #title = "";
  /** The stored code that the draft began from. */
  #base = "";
  #answer = null;

  constructor() {
    byId("editor").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#reply(this.#area.value);
    });
    byId("give-up").addEventListener("click", () => this.#reply(null));
    this.#area.addEventListener("input", () => this.#changed());
    byId("editor").addEventListener("keydown", (event) => {
      event.stopPropagation();
      if (event.key === "Escape") this.#reply(null);
      else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#reply(this.#area.value);
      else if (event.key === "Tab" && !event.shiftKey && event.target === this.#area) {
        event.preventDefault();
        this.#area.setRangeText("    ", this.#area.selectionStart, this.#area.selectionEnd, "end");
      }
    });
  }

  get isOpen() {
    return !byId("editor").hidden;
  }

  /** `typed` is what was typed or pasted before it opened. */
  open(title, { text, problem }, typed, answer) {
    const unsaved = kept("drafts")?.[title];
    const resumed = !this.isOpen && !typed && unsaved !== undefined && unsaved.text !== text;
    if (!this.isOpen) [this.#area.value, this.#base] = resumed ? [unsaved.text, unsaved.base] : [typed || text, text];
    if (resumed && unsaved.base !== text) problem = `It was changed after you began this draft. Saving replaces this:\n${text}`;
    [this.#title, this.#answer, this.#area.readOnly] = [title, answer, false];
    byId("editing").textContent = `Code of ${title}${resumed ? ", as you left it unsaved" : ""}`;
    byId("problem").textContent = problem;
    [byId("editor").hidden, byId("prompt").hidden] = [false, true];
    this.#area.focus();
    this.#changed();
  }

  /** Returns the text. */
  close(saved) {
    if (saved) this.#keep(undefined);
    [byId("editor").hidden, byId("prompt").hidden, this.#answer] = [true, false, null];
    byId("line").focus();
    return this.#area.value;
  }

  forget() {
    this.close(false);
    kept("drafts", null);
    this.#area.value = "";
  }

  /** A lone full stop ends the code, as on telnet. */
  #changed() {
    const [end, , abort] = this.#area.value.match(END) ?? [];
    if (end) this.#area.value = this.#area.value.replace(END, "$1");
    const text = this.#area.value;
    this.#keep(text !== this.#base && text === maskedText(text) ? { text, base: this.#base } : undefined);
    if (end) this.#reply(abort ? null : text);
  }

  #keep(draft) {
    kept("drafts", { ...kept("drafts"), [this.#title]: draft });
  }

  #reply(text) {
    this.#answer?.(text);
    [this.#answer, this.#area.readOnly] = [null, true];
  }
}
