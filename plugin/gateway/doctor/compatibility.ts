/** Finds out what this gateway lacks, and says so in `status`. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Finding } from "../../operator/finding.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { allGaps, reportGaps } from "../sdk/gaps.ts";
import { TESTED_RELEASES } from "../sdk/needs.ts";
import { bindSdk, sdk } from "../sdk/sdk.ts";
import type { Service } from "../service/service.ts";
import { ageOf, missingFrom } from "../sessions/runtime.ts";

const part = "compatibility";
const UPGRADE = `Use an OpenClaw release from ${TESTED_RELEASES.oldest} to ${TESTED_RELEASES.newest}, or upgrade openclaw-peers.`;

export async function bindGateway({ runtime, logger }: OpenClawPluginApi): Promise<void> {
  const texts = [...(await bindSdk()), ...missingFrom(runtime)].map((name) => `the gateway lacks ${name}`);
  if (ageOf(runtime.version) === "older") {
    texts.unshift(
      `OpenClaw ${runtime.version} is older than ${TESTED_RELEASES.oldest}, and does not tell hooks where a turn comes from`,
    );
  }
  for (const text of texts) logger.error(`peers: guarded calls are blocked and mail is held, because ${text}`);
  reportGaps(
    "gateway",
    texts.map((text) => ({ text, closes: true })),
  );
}

export function checkCompatibility(service: Service): void {
  service.checks.push(
    () => checkGaps(service),
    () => checkRelease(service.api.runtime.version),
    () => checkSessions(service),
  );
}

async function checkGaps({ hookCheck, connection }: Service): Promise<Finding[]> {
  const unproved = connection.problem && !hookCheck.isRepairing ? undefined : await hookCheck.prove().catch(messageOf);
  const findings = allGaps().map(({ text, closes, fix }): Finding => {
    const meanwhile = closes ? " Until then, the gateway's session tools are blocked and mail is held." : "";
    return { part, level: "error", text, fix: fix ?? UPGRADE + meanwhile };
  });
  if (unproved && findings.length === 0) {
    const text = `the plugin cannot tell whether its hooks run: ${unproved}`;
    findings.push({ part: "hooks", level: "error", text, fix: "Correct that, or restart the gateway." });
  }
  if (sdk.redactToolPayloadText) return findings;
  const text = "the gateway lacks redactToolPayloadText, so previews and history hide their whole text";
  return [...findings, { part, level: "warning", text, fix: UPGRADE }];
}

function checkRelease(version: string): Finding[] {
  const age = ageOf(version);
  if (age === "older") return [];
  if (age === "tested") return [{ part, level: "ok", text: `OpenClaw ${version} is among the tested releases` }];
  const text = `OpenClaw ${version} is newer than any release that this plugin was tested on, the newest being ${TESTED_RELEASES.newest}`;
  return [{ part, level: "warning", text, fix: "Run openclaw peers selftest after each upgrade." }];
}

/** An export can be there and still not work as it did. Working out each agent's powers calls nearly all of them. */
async function checkSessions({ directory }: Service): Promise<Finding[]> {
  try {
    const mains = (await directory.all()).filter(({ main }) => main);
    for (const { id } of mains) void (await directory.get(id))?.powers;
    return [];
  } catch (error) {
    const text = `sessions cannot be read, so messages are held or refused: ${messageOf(error)}`;
    return [{ part, level: "error", text, fix: `If the gateway was upgraded: ${UPGRADE}` }];
  }
}
