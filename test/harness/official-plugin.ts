/** The gateway's own optional plugins, at pinned versions. The gateway trusts one only if it has installed it itself. */
import { readFileSync } from "node:fs";
import assert from "node:assert/strict";
import path from "node:path";
import { createHome, mergePatch, replaceFile, type GatewayOptions } from "./gateway-home.ts";
import { Gateway } from "./gateway.ts";
import { Model } from "./model.ts";
import { cached, provide, shell, type Program } from "./programs.ts";

const VERSIONS = { discord: "2026.9.6", slack: "2026.9.6", irc: "2026.9.5", codex: "2026.9.5" };

export type OfficialPlugin = keyof typeof VERSIONS;

const specOf = (name: OfficialPlugin): string => `@openclaw/${name}@${VERSIONS[name]}`;

/** Its `path` is an npm cache that holds the plugin, so that the gateway installs it with no network. */
export function officialPlugin(name: OfficialPlugin): Program {
  return provide(`${specOf(name)} could not be fetched`, () => {
    const folder = cached(`${name}-plugin-${VERSIONS[name]}`, (into) => {
      const npm = "npm --cache cache --prefix . --no-audit --no-update-notifier";
      shell(`${npm} install --ignore-scripts --legacy-peer-deps ${specOf(name)} && ${npm} view ${specOf(name)}`, into);
      shell("rm -r node_modules", into);
    });
    return path.join(folder, "cache");
  });
}

/** Starts a gateway that has the plugin. `optionsFor` is given the scripted model, for a runtime that calls it itself. */
export async function startGatewayWith(
  name: OfficialPlugin,
  optionsFor: (model: Model) => GatewayOptions | Promise<GatewayOptions>,
): Promise<Gateway> {
  const model = await Model.start();
  const gateway = new Gateway(await createHome(await optionsFor(model), model.url), model);
  const { configFile, env } = gateway.home;
  env.npm_config_cache = officialPlugin(name).path;
  // With a config that names the plugin, the gateway would first look for it on ClawHub.
  const config = readFileSync(configFile, "utf8");
  replaceFile(configFile, { update: { checkOnStart: false } });
  const { code, stdout, stderr } = await gateway.cli(
    "plugins",
    "install",
    `npm:${specOf(name)}`,
    "--accept-capabilities",
  );
  assert.equal(code, 0, stdout + stderr);
  replaceFile(configFile, mergePatch(JSON.parse(readFileSync(configFile, "utf8")), JSON.parse(config)));
  await gateway.restart();
  return gateway;
}
