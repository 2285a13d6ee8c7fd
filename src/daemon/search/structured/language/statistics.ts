/** Each takes at least one number. */

export const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
export const mean = (numbers: number[]) => sum(numbers) / numbers.length;

export function median(numbers: number[]): number {
  const middle = (numbers.length - 1) / 2;
  return mean(
    Array.from(
      Float64Array.from(numbers)
        .sort()
        .subarray(Math.floor(middle), Math.ceil(middle) + 1),
    ),
  );
}

export function deviation(numbers: number[]): number {
  const centre = mean(numbers);
  return Math.sqrt(mean(numbers.map((each) => (each - centre) ** 2)));
}
