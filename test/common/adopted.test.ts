import { expect, test } from "vitest";
import { adoptVariables } from "../../src/common/settings/passthrough-env.ts";

test("hive.env fills the gaps in the environment, and adds absolute folders to the PATH", () => {
  const env = { PATH: "/bin", https_proxy: "own" };
  const file = { PATH: "$PATH:/opt/git:/bin:.", HTTPS_PROXY: "other", AWS_REGION: "eu", NODE_OPTIONS: "--x" };
  expect(adoptVariables(env, file)).toEqual({ PATH: "/bin:/opt/git", https_proxy: "own", AWS_REGION: "eu" });
});

test("AWS credentials are never mixed from two sources", () => {
  const env = { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "b" };
  expect(adoptVariables(env, { AWS_SESSION_TOKEN: "old" })).toEqual(env);
});
