/** Myers's diff in linear space. It settles ties as git does, because ties decide which edits of a merge touch. */

/** Steps left for searching. Counting steps and not time gives every machine the same result. */
export interface Effort {
  steps: number;
}

/** Enough for some 6,000 moved or repeated lines. Lines that only one side has cost nothing. */
export function fullEffort(): Effort {
  return { steps: 20_000_000 };
}

/** The items from `a` up to `aEnd` on one side, and from `b` up to `bEnd` on the other. */
type Box = [a: number, aEnd: number, b: number, bEnd: number];

/** Calls `match` for each pair that a shortest edit keeps. Once effort runs out, what is left to search stays unmatched. */
export function matchItems(
  left: number[],
  right: number[],
  effort: Effort,
  match: (a: number, b: number) => void,
): void {
  // Indexed by diagonal (a - b), shifted to stay positive.
  const shift = right.length + 1;
  const forward = new Int32Array(left.length + right.length + 3);
  const backward = new Int32Array(forward.length);

  /** A point halfway along a shortest edit, where a search from the start meets one from the end. */
  function middle([aStart, aEnd, bStart, bEnd]: Box): [a: number, b: number] | undefined {
    const [lowest, highest] = [aStart - bEnd + shift, aEnd - bStart + shift];
    let forwardLow = aStart - bStart + shift;
    let forwardHigh = forwardLow;
    let backwardLow = aEnd - bEnd + shift;
    let backwardHigh = backwardLow;
    const odd = (forwardLow - backwardLow) % 2 !== 0;
    forward[forwardLow] = aStart;
    backward[backwardLow] = aEnd;
    while (effort.steps > 0) {
      if (forwardLow > lowest) forward[--forwardLow - 1] = -1;
      else forwardLow++;
      if (forwardHigh < highest) forward[++forwardHigh + 1] = -1;
      else forwardHigh--;
      for (let k = forwardHigh; k >= forwardLow; k -= 2) {
        const from = Math.max((forward[k - 1] ?? 0) + 1, forward[k + 1] ?? 0);
        let a = from;
        while (a < aEnd && a - k + shift < bEnd && left[a] === right[a - k + shift]) a++;
        forward[k] = a;
        effort.steps -= 1 + a - from;
        if (odd && k >= backwardLow && k <= backwardHigh && (backward[k] ?? 0) <= a) return [a, a - k + shift];
      }
      if (backwardLow > lowest) backward[--backwardLow - 1] = forward.length;
      else backwardLow++;
      if (backwardHigh < highest) backward[++backwardHigh + 1] = forward.length;
      else backwardHigh--;
      for (let k = backwardHigh; k >= backwardLow; k -= 2) {
        const from = Math.min(backward[k - 1] ?? 0, (backward[k + 1] ?? 0) - 1);
        let a = from;
        while (a > aStart && a - k + shift > bStart && left[a - 1] === right[a - k + shift - 1]) a--;
        backward[k] = a;
        effort.steps -= 1 + from - a;
        if (!odd && k >= forwardLow && k <= forwardHigh && a <= (forward[k] ?? 0)) return [a, a - k + shift];
      }
    }
    return undefined;
  }

  const boxes: Box[] = [[0, left.length, 0, right.length]];
  for (let box = boxes.pop(); box; box = boxes.pop()) {
    let [a, aEnd, b, bEnd] = box;
    while (a < aEnd && b < bEnd && left[a] === right[b]) match(a++, b++);
    while (a < aEnd && b < bEnd && left[aEnd - 1] === right[bEnd - 1]) match(--aEnd, --bEnd);
    const point = a < aEnd && b < bEnd ? middle([a, aEnd, b, bEnd]) : undefined;
    if (point) boxes.push([a, point[0], b, point[1]], [point[0], aEnd, point[1], bEnd]);
  }
}
