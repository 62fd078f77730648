import type { PolicyDocument } from "../../../schemas/policy.generated.d.ts";
import { checkSource } from "../../policy/check.ts";
import { formatDiagnostic } from "../../policy/document/diagnostic.ts";
import type { LayerName } from "../../policy/policy.ts";

/** Reads a file or `preset:NAME` as one whole layer, with all that it extends. It throws the draft's errors. */
export function readDraft(file: string, layer: LayerName = "gateway"): PolicyDocument {
  const origin = /^preset:/i.test(file) ? { name: "draft", value: { extends: file }, folder: "." } : { file };
  const { errors, document } = checkSource(() => ({ origins: [origin] }), layer);
  if (document) return document;
  throw new Error(`the draft is invalid: ${errors.map(formatDiagnostic).join("; ")}`);
}
