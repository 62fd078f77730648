/** `openclaw-peers replay`: judges an exported log again under a draft. */
import { open } from "node:fs/promises";
import { timeOf, type Ends } from "../operator/lookup.ts";
import { readDraft } from "../operator/replay/draft-file.ts";
import { Replay, type Logged } from "../operator/replay/replay.ts";
import { reportOf } from "../operator/replay/report.ts";
import { messageOf } from "../policy/document/diagnostic.ts";
import { decodeText } from "../policy/document/text-file.ts";
import type { LayerName } from "../policy/policy.ts";
import { print, printJson, WrongUse } from "./output.ts";

interface Options {
  log: string;
  layer?: LayerName;
  since?: string;
  json?: boolean;
}

export async function replay(file: string, { log, layer = "gateway", since, json }: Options): Promise<void> {
  const start = startOf(since);
  const run = new Replay(layer, readDraft(file, layer));
  await using exported = await open(log);
  let number = 0;
  for await (const line of exported.readLines({ encoding: "latin1" })) {
    number++;
    if (line.trim() === "") continue;
    try {
      const entry = JSON.parse(decodeText(Buffer.from(line, "latin1"), "the line")) as Logged & Ends;
      if (typeof entry.event !== "string" || typeof entry.at !== "number") throw new Error("it has no event or time");
      if (entry.at >= start) run.add(entry, ({ from, fromName, to, toName }) => ({ from, fromName, to, toName }));
    } catch (cause) {
      const problem = `this is not a line of openclaw peers log --export: ${messageOf(cause)}`;
      throw new Error(`${log}:${number}: ${problem}`, { cause });
    }
  }
  if (json) printJson(run.result());
  else for (const line of reportOf(run.result())) print(line);
}

function startOf(since?: string): number {
  try {
    return timeOf(since && /^\d+$/.test(since) ? Number(since) : since, Date.now()) ?? 0;
  } catch (error) {
    throw new WrongUse(messageOf(error));
  }
}
