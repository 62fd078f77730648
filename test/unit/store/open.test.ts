import assert from "node:assert/strict";
import { realpathSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { journalModeFor } from "../../../plugin/store/journal.ts";
import { open, openOnFullDisk } from "../../../plugin/store/open.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

for (const folder of [
  "Users/Zoe\u0308/Library/Application Support/#1 100%?",
  String.raw`C:\Users\Zoë O'Neil\AppData`,
]) {
  test(`a store in ${folder} keeps what was written, and syncs past a drive's cache`, () => {
    const file = path.join(throwawayFolder(), folder, "store.sqlite");
    {
      using first = open(file);
      first.exec("INSERT INTO audit (at, record) VALUES (1, '{}')");
    }
    for (const reopen of [open, openOnFullDisk]) {
      using again = reopen(file);
      assert.equal(again.prepare("SELECT count(*) AS entries FROM audit").get().entries, 1);
      assert.equal(again.prepare("PRAGMA fullfsync").get().fullfsync, 1);
    }
  });
}

for (const [real, mode] of [
  [String.raw`C:\Users\me\.openclaw`, "wal"],
  [String.raw`\\server\homes\me\.openclaw`, "delete"],
]) {
  test(`on Windows, the journal in ${real} is ${mode}`, (t) => {
    t.mock.method(realpathSync, "native", () => real);
    assert.equal(journalModeFor(String.raw`H:\.openclaw`, "win32"), mode);
  });
}
