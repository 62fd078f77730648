import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { nkeys } from "@nats-io/transport-node";
import { skip, startBroker } from "../harness/broker.ts";
import { startFleet, type Fleet } from "../harness/fleet.ts";
import { checkout } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { until } from "../harness/until.ts";

const manual = readFileSync(path.join(checkout, "docs/remote.md"), "utf8");

/** By the manual's own command. */
function certificate(name = "DNS:localhost"): { certFile: string; keyFile: string } {
  const cwd = throwawayFolder();
  const [, ...args] = /^openssl .*/m.exec(manual)![0].replace("DNS:broker.example.com", name).split(" ");
  execFileSync("openssl", args, { cwd, stdio: "pipe" });
  return { certFile: path.join(cwd, "broker.crt"), keyFile: path.join(cwd, "broker.key") };
}

async function exchanges({ gateways: [from, to] }: Fleet): Promise<void> {
  await from.reaches(await from.send(`dev@${to.config.name}`, "hello"), "delivered");
  assert.deepEqual(to.given(), ["hello"]);
}

/** Restarts the first gateway with these settings, and gives its status once it has been turned away. */
async function turnedAway({ gateways: [gateway] }: Fleet, settings: object): Promise<string> {
  Object.assign(gateway.config, settings);
  await gateway.restart();
  await until(() => gateway.remote.fault);
  assert.equal(gateway.remote.link, undefined);
  return gateway.status();
}

describe("access to the broker", { skip, concurrency: 4 }, () => {
  test("the manual's config: TLS, and a password for each gateway", async () => {
    const { certFile, keyFile } = certificate();
    const config = /```conf\n([^`]+)```/
      .exec(manual)![1]
      .replace("broker.crt", certFile)
      .replace("broker.key", keyFile);
    const broker = await startBroker(config, { LAPTOP_PASSWORD: "secret-laptop", DESKTOP_PASSWORD: "secret-desktop" });
    await using fleet = await startFleet(["laptop", "desktop"], {
      broker,
      prepare: ({ config }) =>
        Object.assign(config, {
          servers: `tls://localhost:${broker.port}`,
          tls: { caFile: certFile },
          credentials: { user: config.name, password: `secret-${config.name}` },
        }),
    });
    await exchanges(fleet);
    assert.doesNotMatch(await fleet.gateways[0].status(), /secret/);

    const status = await turnedAway(fleet, { credentials: { user: "laptop", password: "secret-but-wrong" } });
    assert.match(status, /Authorization Violation/i);
    assert.doesNotMatch(status, /secret/);
    assert.match(await turnedAway(fleet, { servers: `tls://127.0.0.1:${broker.port}` }), /altnames/);
    assert.match(await turnedAway(fleet, { servers: `tls://localhost:${broker.port}`, tls: true }), /self-signed/);
  });

  test("a client certificate, and a broker known by its IP address", async () => {
    const { certFile, keyFile } = certificate("IP:127.0.0.1");
    const broker = await startBroker(
      `tls { cert_file: "${certFile}", key_file: "${keyFile}", ca_file: "${certFile}", verify: true }`,
    );
    const settings = { servers: `127.0.0.1:${broker.port}`, tls: { caFile: certFile, certFile, keyFile } };
    await using fleet = await startFleet(["a", "b"], {
      broker,
      prepare: ({ config }) => Object.assign(config, settings),
    });
    await exchanges(fleet);
    assert.match(await turnedAway(fleet, { tls: { caFile: certFile } }), /not connected/);
  });

  test("a token, which is not sent in plain text where TLS is asked for", async () => {
    const broker = await startBroker('authorization { token: "secret-token" }');
    const prepare = ({ config }) => (config.credentials = { token: "secret-token" });
    await using fleet = await startFleet(["a", "b"], { broker, prepare });
    await exchanges(fleet);
    assert.match(await turnedAway(fleet, { servers: `tls://127.0.0.1:${broker.port}` }), /tls/);
  });

  test("a creds file, saved with a BOM and CRLF", async () => {
    const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
    const user = nkeys.createUser();
    const unlimited = { subs: -1, data: -1, payload: -1 };
    const limits = { ...unlimited, conn: -1, disk_storage: -1, streams: -1, consumer: -1, wildcards: true };
    const broker = await startBroker(`
      operator: "${jwt(operator, operator, { type: "operator" })}"
      system_account: ${system.getPublicKey()}
      resolver: MEMORY
      resolver_preload {
        ${system.getPublicKey()}: "${jwt(operator, system, { type: "account" })}"
        ${account.getPublicKey()}: "${jwt(operator, account, { type: "account", limits })}"
      }`);
    const block = (name: string, text: string) =>
      `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------\r\n\r\n`;
    const file = path.join(broker.folder, "user.creds");
    const token = block("NATS USER JWT", jwt(account, user, { type: "user", ...unlimited }));
    writeFileSync(file, `\uFEFF${token}${block("USER NKEY SEED", Buffer.from(user.getSeed()).toString())}`, {
      mode: 0o600,
    });
    await using fleet = await startFleet(["a", "b"], {
      broker,
      prepare: ({ config }) => (config.credentials = { file }),
    });
    await exchanges(fleet);
  });
});

/** What the `nsc` tool would issue. */
function jwt(issuer, subject, nats: object): string {
  const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } };
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}
