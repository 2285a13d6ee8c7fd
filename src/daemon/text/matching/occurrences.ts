/** `indexOf` takes quadratic time on a long, repetitive needle, so it is given only this much of one. */
const LEAD = 16;

/** Every offset at which a non-empty needle starts, overlaps included, in linear time (Knuth-Morris-Pratt). */
export function* occurrences(haystack: string, needle: string): Generator<number, void> {
  const borders = new Int32Array(needle.length + 1);
  const extend = (matched: number, code: number) => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== code) length = borders[length] ?? 0;
    return needle.charCodeAt(length) === code ? length + 1 : 0;
  };
  for (let index = 1; index < needle.length; index++) {
    borders[index + 1] = extend(borders[index] ?? 0, needle.charCodeAt(index));
  }

  const lead = needle.slice(0, LEAD);
  let matched = 0;
  for (let index = 0; index < haystack.length; index++) {
    if (matched === 0) index = haystack.indexOf(lead, index);
    if (index < 0) return;
    matched = extend(matched, haystack.charCodeAt(index));
    if (matched === needle.length) {
      yield index + 1 - matched;
      matched = borders[matched] ?? 0;
    }
  }
}
