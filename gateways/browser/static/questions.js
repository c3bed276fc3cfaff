// The server's questions, and what is typed before one of them has arrived.

import { Editor } from "./editor.js";
import { asksSecret } from "./secrets.js";

/** Whether the command will open the editor, unless it turns out to need no code. */
export const asksCode = (line) =>
  (/^\s*build\s+code\s+\S/i.test(line) && !/\s--\s+\S/.test(line)) || /^\s*macro\s+create\s+\S+\s*$/i.test(line);

export class Questions {
  #link;
  #prompt;
  #transcript;
  #editor = new Editor();
  /** The command that asks, or is about to: its id, whether for a secret, and the lines typed ahead. */
  #asker = null;
  #open = null;

  constructor(link, prompt, transcript) {
    [this.#link, this.#prompt, this.#transcript] = [link, prompt, transcript];
  }

  sent(line, id) {
    if (this.#asker || !(asksSecret(line) || asksCode(line))) return;
    this.#asker = { id, secret: asksSecret(line), ahead: [] };
    this.#prompt.ask(this.#asker.secret ? "…" : "Code", this.#asker.secret);
  }

  /** True if the line was for a question, and so is no command. */
  take(line) {
    if (!this.#asker) return false;
    if (this.#open) this.#answer(line);
    else this.#asker.ahead.push(line);
    return true;
  }

  ask({ text, secret, draft }) {
    const expected = Boolean(this.#asker);
    this.#asker ??= { id: this.#link.running, secret, ahead: [], interrupted: this.#prompt.clear() };
    const { ahead } = this.#asker;
    if (draft) {
      const end = ahead.findIndex((line) => /^\.(abort)?\s*$/.test(line));
      const lines = ahead.splice(0, end < 0 ? Infinity : end + 1);
      const typed = [...lines, expected && end < 0 ? this.#prompt.clear() : ""].join("\n");
      return this.#editor.open(text, draft, typed, (code) => this.#link.answer(code, true));
    }
    this.#open = { text: text.trim(), secret };
    this.#prompt.ask(this.#open.text, secret);
    if (secret && ahead.length) this.#answer(ahead.shift());
  }

  /** Its command has had its reply, or will get none. */
  ended(id, saved) {
    if (!this.#asker || this.#asker.id !== id) return;
    const { secret, ahead, interrupted } = this.#asker;
    const unfinished = secret || this.#open ? this.#prompt.clear() : "";
    [this.#asker, this.#open] = [null, null];
    this.#prompt.stopAsking(interrupted);
    if (this.#editor.isOpen) this.#transcript.add({ kind: "code", text: this.#editor.close(saved).trimEnd() });
    const commands = ahead.filter((line) => line.trim()).map((line) => ({ line }));
    if (secret && (commands.length || unfinished)) {
      this.#transcript.add({ kind: "event", text: "What you typed after that was hidden, and was not sent." });
    } else if (commands.length) this.#transcript.add({ kind: "held", text: "Not sent yet:", yes: "Run", commands });
  }

  withdrawn() {
    this.#open = null;
  }

  forget() {
    [this.#asker, this.#open] = [null, null];
    this.#editor.forget();
  }

  /** After a secret the input stays hidden, since the next question may be for another. */
  #answer(line) {
    const { text, secret } = this.#open;
    this.#open = null;
    this.#link.answer(line);
    this.#asker.secret = secret;
    if (secret) return this.#prompt.ask("…", true);
    this.#transcript.add({ kind: "event", text: `${text} ${line}`, passing: true });
    this.#prompt.stopAsking(this.#asker.interrupted);
    this.#asker = null;
  }
}
