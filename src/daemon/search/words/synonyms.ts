/**
 * Words that programmers use for the same thing. A small sentence model knows everyday language, but not that a
 * rollout is a deploy, and without a model nothing else bridges two wordings.
 */
import { stemOf } from "./languages.ts";

const GROUPS = `deploy/deployment/rollout/release/ship rollback/revert/undo timeout/deadline hang/freeze/stall/stuck
  crash/panic/segfault error/exception/failure bug/defect/regression flaky/intermittent/sporadic slow/sluggish/latency
  fix/repair/resolve delete/remove/erase/purge create/add update/upgrade/bump install/setup start/launch/boot/startup
  stop/shutdown/terminate/kill restart/reboot build/compile test/spec ci/pipeline repository/repo directory/folder/dir
  config/configuration/settings environment/env production/prod development/dev database/db postgres/postgresql
  kubernetes/k8s javascript/js typescript/ts dependency/package/library authentication/auth/login/signin
  credential/secret/password certificate/cert tls/ssl permission/privilege/rights memory/ram/heap/oom disk/storage
  docs/documentation argument/parameter/param flag/option function/method endpoint/route url/link/address
  image/picture/photo email/mail message/notification throttle/ratelimit/quota concurrent/parallel/simultaneous
  duplicate/twice/double missing/absent invalid/malformed/corrupt stale/outdated/obsolete retry/reattempt
  schedule/cron script/command terminal/shell/console backup/snapshot restore/recover fetch/download/retrieve
  increase/raise decrease/reduce/lower enable/activate disable/deactivate show/display hide/conceal change/modify/edit
  find/search/locate`;

const BY_STEM = new Map<string, readonly string[]>();
for (const group of GROUPS.split(/\s+/)) {
  const words = group.split("/");
  for (const word of words) BY_STEM.set(stemOf(word, "en"), words);
}

/** Takes a word in lower case and in any of its forms. */
export function synonymsOf(word: string): string[] {
  const stem = stemOf(word, "en");
  return (BY_STEM.get(stem) ?? []).filter((other) => stemOf(other, "en") !== stem);
}
