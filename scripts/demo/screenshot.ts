/** `npm run demo -- --screenshot docs/approval.png` renews the README's picture. */
import assert from "node:assert/strict";
import { program, signIn, startBrowser } from "../../test/harness/browser.ts";
import type { Gateway } from "../../test/harness/gateway.ts";

/** Saves a picture of the approval card that the Control UI shows in this session. */
export async function saveCard(gateway: Gateway, key: string, file: string): Promise<void> {
  assert.ok(!program.skip, String(program.skip));
  const browser = await startBrowser(program.path);
  try {
    const tab = await signIn(browser, gateway, { key });
    await tab.locator(".exec-approval-card").first().screenshot({ path: file, animations: "disabled" });
  } finally {
    await browser.close();
  }
}
