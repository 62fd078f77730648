import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import JSON5 from "json5";
import { createKeyFile, publicKeyText } from "../../../plugin/remote/keys.ts";
import { readSettings } from "../../../plugin/remote/settings.ts";
import { checkout } from "../../harness/packed-plugin.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const folder = throwawayFolder();
const publicKey = publicKeyText(createKeyFile(path.join(folder, "key.pem")));
const pem = readFileSync(path.join(folder, "key.pem"), "utf8");
const read = (changes: object) =>
  readSettings({ name: "a", servers: "127.0.0.1", keyFile: "key.pem", ...changes }, folder);

function file(name: string, text: string | Buffer, mode = 0o600): string {
  writeFileSync(path.join(folder, name), text, { mode });
  return name;
}

test("names, keys and key files are read as people save them", () => {
  const settings = read({
    name: " Laptop ",
    keyFile: file("windows.pem", `\uFEFF${pem.replaceAll("\n", " \r\n  ")}`),
    gateways: { LAPTOP: { publicKey }, Desktop: { publicKey: [` ${publicKey}=`, publicKey] } },
  });
  assert.deepEqual([settings.name, [...settings.gateways.keys()]], ["laptop", ["desktop"]]);
  assert.equal(publicKeyText(settings.key), publicKey);
  assert.equal(settings.gateways.get("desktop")!.keys[0].export({ format: "jwk" }).x, publicKey);
});

test("nothing is published unless a selector says so", () => {
  const session = { agent: "dev", kind: "main", class: "prompting" } as const;
  const published = [undefined, [], [{ agent: "ops" }], [{ agent: "D*" }]].map((publish) =>
    read({ publish }).publishes(session),
  );
  assert.deepEqual(published, [false, false, false, true]);
});

const otherKey = generateKeyPairSync("x25519").privateKey.export({ type: "pkcs8", format: "pem" });
const mistakes: [object, RegExp][] = [
  [{ name: "my laptop" }, /remote\.name: "my laptop" is not a gateway's name/],
  [{ publsh: [] }, /did you mean publish/],
  [{ publish: [{ agnet: "dev" }] }, /did you mean agent/],
  [{ servers: "https://127.0.0.1" }, /remote\.servers: .*nats:\/\/host:port/],
  [{ servers: "nats://user:s3cret@127.0.0.1" }, /move that to remote\.credentials/],
  [{ credentials: "s3cret" }, /remote\.credentials: give \{user, password\}/],
  [{ credentials: { password: "s3cret" } }, /remote\.credentials: give \{user, password\}/],
  [{ credentials: { file: file("open.creds", "s3cret", 0o644) } }, /credentials\.file: other users have access/],
  [{ keyFile: "missing.pem" }, /remote\.keyFile: the file does not exist/],
  [{ keyFile: `${pem}s3cret${"x".repeat(300)}` }, /remote\.keyFile: give the path/],
  [{ keyFile: file("open.pem", pem, 0o640) }, /chmod 600/],
  [{ keyFile: file("empty.pem", "") }, /not an unencrypted Ed25519 private key/],
  [{ keyFile: file("other.pem", otherKey) }, /not an unencrypted Ed25519 private key/],
  [{ gateways: { b: { publicKey: "s3cret" } } }, /gateways\.b\.publicKey: it is not 32 bytes/],
  [{ gateways: { b: { publicKey }, B: { publicKey } } }, /b is listed twice/],
];
for (const [mistake, expected] of mistakes) {
  test(`the error names the cause, and no secret: ${expected.source}`, () => {
    assert.throws(() => read(mistake), expected);
    assert.throws(
      () => read(mistake),
      (error: Error) => !error.message.includes("s3cret"),
    );
  });
}

test("an address in place of the whole config is not repeated", () => {
  assert.throws(
    () => readSettings("nats://user:s3cret@127.0.0.1", folder),
    /^Error: remote: give a mapping with [\w ,]+$/,
  );
});

test("keygen makes a private key, prints config that works, and never replaces a key", () => {
  const HOME = throwawayFolder();
  const command = [path.join(checkout, "plugin/cli/main.ts"), "keygen", "--name", "Desk.top"];
  const keygen = () => execFileSync(process.execPath, command, { env: { HOME }, encoding: "utf8" }).match(/^ {2}.*/gm)!;
  const lines = keygen();
  assert.equal(statSync(path.join(HOME, ".openclaw/peers/key.pem")).mode & 0o777, 0o600);
  const own = read(JSON5.parse(`{${lines[0]}${lines[1]}}`));
  const other = read({ gateways: JSON5.parse(`{${lines[2]}}`) });
  assert.equal(other.gateways.get(own.name)!.keys[0].export({ format: "jwk" }).x, publicKeyText(own.key));
  assert.deepEqual(keygen(), lines);
});
