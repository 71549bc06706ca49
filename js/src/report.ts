/** A free size is a name or an expression. Null is a shape of unknown rank. */
export type ReportedShape = (number | string)[] | null;

export interface ReportedTensor {
  name: string;
  dtype: string;
  shape: ReportedShape;
}

/** Something wrong with a model, its data or a file. `trueshape explain CODE` says more. */
export interface Finding {
  code: string;
  severity: "error" | "warning" | "note";
  message: string;
  at: string;
  cause: string;
  help: string;
  trace: { name: string; op: string; shape: ReportedShape }[];
  /** As the command prints it. */
  text: string;
}

export interface Report {
  verdict: "ok" | "error" | "unverified";
  format: string | null;
  inputs: ReportedTensor[];
  outputs: ReportedTensor[];
  requires: string[];
  findings: Finding[];
  adjustments: string[];
  /** As the command prints it. */
  text: string;
}

/** Trueshape refuses a model, its data or a file. The findings come root cause first. */
export class TrueshapeError extends Error {
  override readonly name = "TrueshapeError";

  constructor(readonly findings: Finding[]) {
    super(findings.map((finding) => finding.text).join("\n"));
  }
}

export function badFile(cause: string, message: string): TrueshapeError {
  const text = `error[bad-file]: ${message}`;
  return new TrueshapeError([
    { code: "bad-file", severity: "error", message, at: "", cause, help: "", trace: [], text },
  ]);
}
