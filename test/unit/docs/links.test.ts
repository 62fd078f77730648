/** What holds for every page. Each reference page also has a test of its own, against the schema or the code. */
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

const pages = ["README.md", ...globSync("docs/*.md")];
const read = (page) => readFileSync(page, "utf8");
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link leads to a file, and to a heading in it", () => {
  for (const page of pages) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      assert.ok(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${page}: ${link}`);
    }
  }
});

test("the README links every page", () => {
  for (const page of pages.slice(1)) assert.ok(read("README.md").includes(`](${page})`), page);
});

test("every source file and npm script that a page names exists", () => {
  const { scripts } = JSON.parse(read("package.json"));
  const sources = globSync("{plugin,scripts,test,schemas}/**/*.{ts,json}");
  for (const page of pages) {
    for (const [, file] of read(page).matchAll(/`([\w/.-]+\.(?:ts|schema\.json))`/g)) {
      assert.ok(
        sources.some((source) => `/${source}`.endsWith(`/${file}`)),
        `${page}: ${file}`,
      );
    }
    for (const [, script] of read(page).matchAll(/npm run (?:-s )?([\w:]+)/g))
      assert.ok(script in scripts, `${page}: ${script}`);
  }
});
