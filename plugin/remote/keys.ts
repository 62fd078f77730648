/** A gateway's identity: an Ed25519 key in a file, and its public half as it stands in a config. */
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { readText } from "../policy/document/text-file.ts";

/** Never replaces a file. */
export function createKeyFile(file: string): KeyObject {
  const { privateKey } = generateKeyPairSync("ed25519");
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, privateKey.export({ type: "pkcs8", format: "pem" }), { flag: "wx", mode: 0o600 });
  return privateKey;
}

export function readKeyFile(file: string): KeyObject {
  const pem = readSecret(file);
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType === "ed25519") return key;
  } catch {
    // The error below is more helpful than OpenSSL's.
  }
  throw new Error("it is not an unencrypted Ed25519 private key in PEM; make one with openclaw-peers keygen");
}

/** The lines, trimmed, of a file that its owner alone can use. */
export function readSecret(file: string): string {
  const text = readText(file, { maxBytes: 65_536 });
  if (process.platform !== "win32" && statSync(file).mode & 0o077) {
    throw new Error("other users have access to it; run chmod 600 on it");
  }
  return text
    .split("\n")
    .map((line) => line.trim())
    .join("\n");
}

export function publicKeyText(privateKey: KeyObject): string {
  return createPublicKey(privateKey).export({ format: "jwk" }).x!;
}

export function parsePublicKey(text: string): KeyObject {
  const x = text.trim();
  if (!/^[\w-]{43}=?$/.test(x)) throw new Error("it is not 32 bytes in base64url; paste what keygen printed there");
  return createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
}
