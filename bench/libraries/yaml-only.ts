/** Gives up on every header, so that the `yaml` package reads them all. */
export function parseFlatYaml(): undefined {}
