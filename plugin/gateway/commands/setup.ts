/** `openclaw peers setup`: shows what the config lacks, and writes it with the gateway's own config writer. */
import { join } from "node:path";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { WizardPrompter } from "openclaw/plugin-sdk/setup-runtime";
import { plainText } from "../../mail/text/plain-text.ts";
import { show, suggest } from "../../policy/document/diagnostic.ts";
import { importSdk } from "../sdk/modules.ts";
import { offerNativeSendDenial } from "./setup-native-send.ts";
import {
  applyEdit,
  describeOffer,
  describeOwners,
  describeRuntimes,
  offerPreset,
  offersFor,
  POLICY,
  policyIn,
  presetOf,
  PRESETS,
  type Offer,
} from "./setup-plan.ts";

const NONE = "none";
const OPTIONAL = ["cards", "scripts", "page", "path"];

export interface SetupOptions {
  denySessionsSend?: boolean;
  preset?: string;
  replacePolicy?: boolean;
  skip?: string[];
  yes?: boolean;
}

export async function setUp(options: SetupOptions): Promise<void> {
  const { mutateConfigFile, readConfigFileSnapshotForWrite } = await importSdk("config-mutation", [
    "mutateConfigFile",
    "readConfigFileSnapshotForWrite",
  ]);
  const { resolveStateDir } = await importSdk("state-paths", ["resolveStateDir"]);
  const { snapshot } = await readConfigFileSnapshotForWrite();
  const config = snapshot.sourceConfig;
  const asks = !options.yes && process.stdin.isTTY && process.stdout.isTTY;
  const prompter = asks ? (await importSdk("setup-runtime", ["createClackPrompter"])).createClackPrompter() : undefined;

  const skipped = (options.skip ?? []).map((name) => choice(name, OPTIONAL, "a setting that can be skipped"));
  const lacking = offersFor(config, join(resolveStateDir(), "peers", "bin")).filter(
    ({ name }) => !skipped.includes(name),
  );
  const offers = [
    ...(await choosePolicy(config, options, prompter)),
    ...(await chooseSettings(lacking, prompter)),
    ...(await chooseDenial(config, options, prompter)),
  ];
  say(...describeOwners(snapshot.runtimeConfig), ...describeRuntimes(config), "");
  if (offers.length === 0) return say(`Nothing to change in ${snapshot.path}.`);

  say(`Changes to ${snapshot.path}`, "", ...offers.flatMap(describeOffer), "");
  if (!options.yes) {
    if (!prompter) throw new Error("nothing was written, because there is no terminal to ask in. Add --yes.");
    if (!(await prompter.confirm({ message: "Write these changes?", initialValue: true }))) {
      return say("Nothing was written.");
    }
  }
  await mutateConfigFile({
    baseHash: snapshot.hash,
    afterWrite: { mode: "auto" },
    mutate: (draft) => offers.flatMap(({ edits }) => edits).forEach((edit) => applyEdit(draft, edit)),
  });
  say("Written. Next, openclaw peers status says whether the gateway has taken it up or needs a restart.");
}

async function choosePolicy(
  config: OpenClawConfig,
  options: SetupOptions,
  prompter?: WizardPrompter,
): Promise<Offer[]> {
  const policy = policyIn(config);
  const typed = options.preset ?? (policy === undefined ? await askForPreset(prompter) : undefined);
  if (typed === NONE && !options.preset)
    return [
      {
        name: "policy",
        why: "Let the permission classes alone decide",
        edits: [{ path: POLICY, before: policy, after: {} }],
      },
    ];
  if (!typed) return [];
  const preset = choice(typed.replace(/^preset:/i, ""), Object.keys(PRESETS), "a preset");
  if (presetOf(policy) === preset) return [];
  if (policy !== undefined && !presetOf(policy) && !options.replacePolicy) {
    const message = `Replace your own policy with the ${preset} preset?`;
    if (!prompter) throw new Error("the config has a policy of your own. Leave out --preset, or add --replace-policy.");
    if (!(await prompter.confirm({ message, initialValue: false }))) return [];
  }
  return [offerPreset(config, preset)];
}

async function askForPreset(prompter?: WizardPrompter): Promise<string | undefined> {
  const presets = Object.entries(PRESETS).map(([value, hint]) => ({ value, label: value, hint }));
  const none = {
    value: NONE,
    label: NONE,
    hint: "Sessions reach other sessions of their own agent, and the permission classes decide",
  };
  const message = "Which policy should it start with?";
  return prompter?.select({ message, options: [...presets, none], initialValue: "recommended" });
}

async function chooseSettings(offers: Offer[], prompter?: WizardPrompter): Promise<Offer[]> {
  const optional = offers.filter(({ needed }) => !needed);
  if (!prompter || optional.length === 0) return offers;
  const chosen = await prompter.multiselect({
    message: "Which of these do you want? Space ticks one on or off.",
    options: optional.map(({ name, why }) => ({ value: name, label: name, hint: why })),
    initialValues: optional.map(({ name }) => name),
  });
  return offers.filter(({ name, needed }) => needed || chosen.includes(name));
}

/** Denying `sessions_send` takes a tool from every agent, so `--yes` alone does not choose it. */
async function chooseDenial(
  config: OpenClawConfig,
  options: SetupOptions,
  prompter?: WizardPrompter,
): Promise<Offer[]> {
  if (!options.denySessionsSend && !prompter) return [];
  const offer = offerNativeSendDenial(config);
  if (!offer && options.denySessionsSend)
    say("sessions_send is denied already, or left only to agents on Codex, which would lose their MCP servers.");
  if (!offer) return [];
  if (options.denySessionsSend || !prompter) return [offer];
  await prompter.note(offer.notes!.join("\n\n"), offer.why);
  return (await prompter.confirm({ message: "Deny sessions_send?", initialValue: false })) ? [offer] : [];
}

function choice(typed: string, choices: string[], what: string): string {
  const name = typed.trim().toLowerCase();
  if (!choices.includes(name)) throw new Error(`${show(typed)} is not ${what}; ${suggest(typed, choices)}`);
  return name;
}

function say(...lines: string[]): void {
  process.stdout.write(`${plainText(lines.join("\n"))}\n`);
}
