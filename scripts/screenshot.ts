/** Makes docs/page.png from a real gateway. Given a folder, it also puts the other looks there, to check by eye. */
import path from "node:path";
import { signIn, startBrowser } from "../test/harness/browser.ts";
import { startGateway, type Session } from "../test/harness/gateway.ts";
import { reaches } from "../test/harness/mailroom.ts";
import { checkout } from "../test/harness/packed-plugin.ts";
import { chromium } from "../test/harness/programs.ts";

const [folder] = process.argv.slice(2);
const program = chromium();
if (program.skip) throw new Error(program.skip);

const rules = [{ id: "not-from-support", from: { agent: "support" }, to: { agent: "ops" }, inbound: "refuse" }];
const gateway = await startGateway({
  agents: { ops: {}, support: {} },
  policy: { reach: "all", rules },
  config: { gateway: { controlUi: { experimental: { customPlugins: true } } } },
});
const planner = await gateway.session({ name: "planner", mode: "read-only" });
const reviewer = await gateway.session({ name: "reviewer", mode: "read-only" });
const deployer = await gateway.session({ name: "deployer", mode: "full", agent: "ops" });
const helpdesk = await gateway.session({ name: "helpdesk", mode: "read-only", agent: "support" });
const send = (from: Session, to: Session, message: string) => gateway.call(from, "peers_send", { to: to.key, message });

await reaches(gateway, await send(planner, reviewer, "Is the plan for 2.4 sound?"), "delivered");
await send(helpdesk, deployer, "Restart everything");
await send(planner, deployer, "The review passed. Please deploy 2.4 to staging, then run the smoke tests.");

const browser = await startBrowser(program.path);
const page = await signIn(browser, gateway);
await page.getByRole("button", { name: "planner to deployer" }).click();
await page.getByText("To change it").waitFor();
const whole = (await page.locator(".peers-page").boundingBox())!;
const { y: bottom } = (await page.locator(".peers-traffic").boundingBox())!;
await page.screenshot({ path: path.join(checkout, "docs/page.png"), clip: { ...whole, height: bottom - whole.y - 4 } });

if (folder) {
  const chat = await signIn(browser, gateway, deployer);
  await chat.getByRole("button", { name: "Allow once", exact: true }).waitFor();

  await chat.screenshot({ path: path.join(folder, "card.png") });
  await page.bringToFront();
  for (const [name, colorScheme, width] of [
    ["light", "light", 1280],
    ["dark", "dark", 1280],
    ["phone", "dark", 390],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 1800 });
    await page.screenshot({ path: path.join(folder, `${name}.png`), animations: "disabled" });
  }
}
await browser.close();
await gateway.stop();
