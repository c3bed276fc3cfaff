// The browser's storage. It may be turned off or full, and then the page only forgets sooner.

/** Read a value, after writing it if one is given. null removes it. */
export function stored(area, key, value) {
  try {
    if (value === null) window[area].removeItem(key);
    else if (value !== undefined) window[area].setItem(key, JSON.stringify(value));
    return value === undefined ? JSON.parse(window[area].getItem(key)) : value;
  } catch {
    return value ?? null;
  }
}

/** For this tab alone, until it is closed or logs out. */
export const kept = (name, value) => stored("sessionStorage", `toolrooms.${name}`, value);
