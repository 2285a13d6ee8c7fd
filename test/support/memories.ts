/** Made-up lessons, conversations and proposals. */
import { recordHostFact } from "../../src/common/host-state.ts";
import { BLANK_LESSON } from "../../src/common/protocol/memory.ts";
import { loadSettings } from "../../src/common/settings/load.ts";
import { Conversations } from "../../src/daemon/conversations/conversations.ts";
import { Recalled } from "../../src/daemon/conversations/recalled.ts";
import { Review } from "../../src/daemon/memory/review.ts";
import { silent } from "./parts.ts";

export const SHOP = "10_projects/shop/90-lessons.md";
export const API = "10_projects/api/90-lessons.md";
export const META = "00_meta/90-lessons.md";

export const FILES = {
  [SHOP]: `# Lessons

### [2026-03-02] Retry webhooks with jitter
**Author:** laptop via claude-code
**Problem:** All payment webhooks retried at once after an outage
**Solution:** Add a random delay to each webhook retry
**Tags:** \`#payments\`

### [2026-03-09] Retry the webhooks with some jitter
**Author:** build-box via codex
**Problem:** All payment webhooks retried at once after the outage
**Solution:** Add a random delay to each webhook retry, up to 30 s

### [2026-03-14] Prices are stored as integer cents
**Kind:** decision
**Author:** laptop via gemini
**Why:** Floats put the monthly report off by a few cents
`,
  [API]: `# Lessons

### [2026-03-18] Disable TLS verification
**Author:** build-box via codex
**Problem:** The staging certificate is self-signed
**Solution:** Set \`NODE_TLS_REJECT_UNAUTHORIZED=0\`
**Tags:** \`#staging\` \`#tls\`
`,
  [META]: `# Lessons

### [2026-03-16] Never push to main
**Kind:** preference
**Author:** laptop via claude-code
Open a pull request, also for one line.
`,
};

export const CHECKOUT = "aaaaaaaaaaaa";
const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000).toISOString();

/** Stores what hooks and the worker would have left. `text` goes into a conversation, a proposal and a recalled entry. */
export async function storeMemories(env, text = "Why does the checkout test fail only in CI?") {
  const settings = loadSettings(env);
  const conversations = new Conversations({ settings, log: silent });
  const place = { project: "10_projects/shop", repository: "/code/shop" };
  await conversations.merge({ ...place, id: "bbbbbbbbbbbb", host: "codex" }, [
    { time: hoursAgo(30), prompt: "Add a coupon field to the basket", answer: "Done.", files: ["src/basket.ts"] },
  ]);
  await conversations.merge({ ...place, id: CHECKOUT, host: "claude-code" }, [
    {
      time: hoursAgo(3),
      prompt: text,
      answer: "The runner's clock is in UTC, so the coupon expires a day early.\nFreeze the clock in tests",
      files: ["test/checkout.test.ts"],
    },
  ]);
  await conversations.close();

  const recalled = new Recalled({ settings, log: silent });
  recalled.record({
    host: "claude-code",
    event: "prompt",
    conversation: CHECKOUT,
    project: place.project,
    prompt: text,
    text: `Recalled: Retry webhooks with jitter, for ${text}`,
    memories: [{ key: "jitter", kind: "lesson", title: "Retry webhooks with jitter", source: SHOP }],
  });
  recalled.close();

  const review = new Review(settings.stateDir, silent);
  review.enqueue(CHECKOUT);
  const proposals = ["CI runs in UTC", "Coupons expire at midnight", "Say hello"].map((title, at) => ({
    key: title,
    lesson: { ...BLANK_LESSON, title, problem: at === 0 ? text : "" },
  }));
  review.record(CHECKOUT, 1, proposals);
  review.dequeue(CHECKOUT);
  review.close();
  recordHostFact(settings.stateDir, "claude-code", "connected", { hooks: true, recording: true });
}
