// The socket. It sends one line at a time, and comes back by itself with the tab's ticket.

const TICKET = "toolrooms.ticket";
const LONGEST_WAIT_MS = 15000;
const MAX_WAITING = 200;
const MAX_LINE_CHARS = 8192;

/** Storage may be turned off, and then the page only forgets sooner. */
export function stored(area, key, value) {
  try {
    if (value === null) window[area].removeItem(key);
    else if (value !== undefined) window[area].setItem(key, JSON.stringify(value));
    return JSON.parse(window[area].getItem(key));
  } catch {
    return value ?? null;
  }
}

export class Link {
  #on;
  #socket = null;
  #resume = stored("sessionStorage", TICKET);
  #waiting = [];
  #ready = false;
  #busy = false;
  #tries = 0;
  #timer;

  /** `on` has a handler for each kind of frame, and for `sent` and `lost`. */
  constructor(on) {
    this.#on = on;
    addEventListener("online", () => this.#socket || this.resume());
  }

  get ready() {
    return this.#ready;
  }

  resume() {
    if (this.#resume) this.open(this.#resume);
    return Boolean(this.#resume);
  }

  open(hello) {
    this.#drop();
    const socket = (this.#socket = new WebSocket(new URL("play", location.href).href.replace("http", "ws")));
    socket.onopen = () => socket.send(JSON.stringify(hello));
    socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
    socket.onclose = () => this.#lost();
  }

  /** False if too many lines are waiting already. */
  send(line) {
    if (this.#waiting.length >= MAX_WAITING) return false;
    this.#waiting.push(line);
    this.#next();
    return true;
  }

  answer(line) {
    // One character over is enough for the server to refuse it by name.
    this.#socket.send(JSON.stringify({ line: line?.slice(0, MAX_LINE_CHARS + 1).replace(/\p{Cs}/gu, "\ufffd") ?? null }));
  }

  /** Log out at once, whatever the connection is doing. */
  leave() {
    if (this.#ready && !this.#busy) this.answer("quit");
    this.#hear({ kind: "bye", text: "" });
  }

  #next() {
    if (!this.#ready || this.#busy || !this.#waiting.length) return;
    const line = this.#waiting.shift();
    this.#busy = true;
    this.answer(line);
    this.#on.sent(line);
  }

  #hear(frame) {
    if (frame.ticket) {
      this.#resume = stored("sessionStorage", TICKET, { how: "resume", name: frame.name, secret: frame.ticket });
    }
    if (frame.kind === "welcome") [this.#ready, this.#tries] = [true, 0];
    if (frame.kind === "reply") this.#busy = false;
    if (frame.kind === "bye") {
      this.#resume = stored("sessionStorage", TICKET, null);
      this.#waiting = [];
      this.#drop();
    }
    this.#on[frame.kind]?.(frame);
    this.#next();
  }

  #lost() {
    const unanswered = this.#busy;
    this.#drop();
    this.#on.lost({ unanswered, retrying: Boolean(this.#resume) });
    const wait = Math.min(LONGEST_WAIT_MS, 400 * 2 ** this.#tries++);
    this.#timer = setTimeout(() => this.resume(), wait * (0.5 + Math.random() / 2));
  }

  #drop() {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    [this.#socket, this.#ready, this.#busy] = [null, false, false];
  }
}
