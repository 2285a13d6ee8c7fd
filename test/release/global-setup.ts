/** Builds the releases before any test runs: outside the time limits, and with the user's own npm configuration. */
import { buildRelease, historyHolds } from "./build.ts";
import { RELEASES } from "./releases.ts";

function prepare({ version, commit }) {
  if (!historyHolds(commit)) {
    const reason = `git's history lacks ${commit.slice(0, 7)}. Use a full clone, or run \`git fetch --unshallow\`.`;
    return { version, [process.env.CI === "true" ? "failure" : "skipped"]: reason };
  }
  try {
    return { version, program: buildRelease(commit) };
  } catch (error) {
    // Throwing here would also stop the tests that need no release.
    return { version, failure: error.message };
  }
}

export default function setup(project) {
  project.provide("releases", RELEASES.map(prepare));
}
