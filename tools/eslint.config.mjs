import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/", ".venv/", ".cache/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  // These are pasted into one page, as plain scripts.
  { files: ["web/*.js"], languageOptions: { sourceType: "script" } },
];
