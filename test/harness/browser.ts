/** Headless Chromium with a throwaway HOME and profile, signed in to a test gateway's Control UI. */
import { chromium as driver, type BrowserContext, type Page } from "playwright-core";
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
