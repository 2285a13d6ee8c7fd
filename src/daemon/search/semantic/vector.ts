/** A vector as it is stored and compared: a byte for each dimension, and a bit for its sign. */
export type Vector = Int8Array;

export function quantize(values: Float32Array): Vector {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return Int8Array.from(values, (value) => Math.round((127 * value) / largest));
}

export function cosine(a: Vector, b: Vector): number {
  let product = 0;
  let squaresA = 0;
  let squaresB = 0;
  for (let at = 0; at < a.length; at++) {
    const x = a[at] ?? 0;
    const y = b[at] ?? 0;
    product += x * y;
    squaresA += x * x;
    squaresB += y * y;
  }
  return product / Math.sqrt(squaresA * squaresB || 1);
}

export function signsOf(vector: Vector): Int32Array {
  const signs = new Int32Array(Math.ceil(vector.length / 32));
  for (let at = 0; at < vector.length; at++) {
    if ((vector[at] ?? 0) > 0) signs[at >> 5] = (signs[at >> 5] ?? 0) | (1 << (at & 31));
  }
  return signs;
}

/** In how many dimensions `signs` differ from those that start at `offset` in `table`. */
export function differingSigns(signs: Int32Array, table: Int32Array, offset: number): number {
  let count = 0;
  for (let word = 0; word < signs.length; word++) {
    let bits = (signs[word] ?? 0) ^ (table[offset + word] ?? 0);
    bits -= (bits >>> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
    count += Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return count;
}
