/** The pause before the next attempt: `first` after no failure, growing by `factor` with each, up to `longest`. */
export function backoffMs(first: number, factor: number, longest: number, failures: number): number {
  return Math.min(longest, first * factor ** failures);
}
