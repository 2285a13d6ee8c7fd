/** Every release that the present build must stay compatible with, oldest first. A new release adds its line. */
export const RELEASES = [
  // The commit is given in full, because an abbreviation can become ambiguous as the history grows.
  { version: "0.1.0", commit: "9959eae3a2a08f07cca0281be58855d14527b06a" },
];
