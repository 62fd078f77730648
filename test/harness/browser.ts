/** Headless Chromium with a throwaway HOME and profile, signed in to a test gateway's Control UI. */
import assert from "node:assert/strict";
import path from "node:path";
import axe from "axe-core";
import { chromium as driver, type BrowserContext, type Locator, type Page } from "playwright-core";
import type { Gateway, Session } from "./gateway.ts";
import { chromium } from "./programs.ts";
import { throwawayFolder } from "./throwaway.ts";

export const program = chromium();

export function startBrowser(executablePath: string): Promise<BrowserContext> {
  const home = throwawayFolder();
  return driver.launchPersistentContext(home, {
    executablePath,
    env: { HOME: home, TMPDIR: home },
    // No name resolves, so the browser can reach nothing but the gateway.
    args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    viewport: { width: 1280, height: 900 },
    reducedMotion: "reduce",
  });
}

/** Opens the Peers page, or else a session's chat, in a new tab. */
export async function signIn(
  browser: BrowserContext,
  { home }: Gateway,
  session?: Pick<Session, "key">,
): Promise<Page> {
  const tab = await browser.newPage();
  tab.setDefaultTimeout(90_000);
  const route = session ? `chat?session=${encodeURIComponent(session.key)}` : "plugin?plugin=peers&id=peers";
  await tab.goto(`http://127.0.0.1:${home.port}/${route}#token=${home.auth.token}`);
  return tab;
}

interface Look {
  /** Scrolled into view for each look. */
  show?: Locator;
  checkMore?: () => Promise<void>;
}

/** At both widths and in both themes: axe finds nothing serious, nothing overflows, and no text became markup. `SCREENSHOTS=FOLDER` keeps each look. */
export async function assertLooksRight(tab: Page, name: string, { show, checkMore }: Look = {}) {
  await tab.evaluate(axe.source);
  const problems = [];
  for (const width of [390, 1280]) {
    for (const colorScheme of ["dark", "light"]) {
      await tab.setViewportSize({ width, height: 850 });
      await tab.emulateMedia({ colorScheme });
      await tab.locator(`html[data-theme-mode="${colorScheme}"]`).waitFor();
      await show?.scrollIntoViewIfNeeded();
      const file = process.env.SCREENSHOTS && path.join(process.env.SCREENSHOTS, `${name}-${width}-${colorScheme}.png`);
      await tab.screenshot({ path: file, animations: "disabled" });
      await checkMore?.();
      const { violations } = await tab.evaluate(`axe.run(".peers-page", { resultTypes: ["violations"] })`);
      for (const { id, impact, nodes } of violations) {
        if (["serious", "critical"].includes(impact))
          problems.push(`${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
      }
      if (await tab.locator(".peers-page").evaluate((page) => page.scrollWidth > page.clientWidth))
        problems.push(`too wide at ${width}`);
    }
  }
  assert.deepEqual(problems, []);
  assert.equal(await tab.locator('img[src="x"], a[href*="x.invalid"]').count(), 0);
  assert.equal(await tab.evaluate("window.hacked"), undefined);
}
