/** "1 note", "2 notes". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** At most the first `length` UTF-16 units, never ending in half of a surrogate pair. */
export function startOf(text: string, length: number): string {
  return text.slice(0, length).replace(/\p{Surrogate}$/u, "");
}

/** The form in which a repository's name equals its project's: "My_App" and "my app" are both "my-app". */
export function looseName(name: string): string {
  return name
    .normalize("NFC")
    .toLowerCase()
    .replace(/[\s._-]+/g, "-");
}
