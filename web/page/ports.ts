// Which of several files is for which input or output. A dialog gives them in an order of its own.

/** What is left of "serving/ids:0" and of the "serving_ids" of "serving_ids.npy" alike. */
function plain(name: string): string {
  return name.replace(/:0$/, "").replace(/[^\p{L}\p{N}]+/gu, "_");
}

/** For each file, the port that it is named after, or "" if the engine can tell without a name. */
export function portsOf(files: string[], ports: string[]): string[] {
  if (ports.length < 2) return files.map(() => "");
  const hasKeys = (file: string) => /\.npz$/i.test(file);
  const chosen = files.map((file) => {
    const stem = file.replace(/\.\w+$/, "");
    const alike = ports.filter((port) => plain(port) === plain(stem));
    if (hasKeys(file)) return "";
    return alike.length === 1 ? alike[0] : (ports.find((port) => port === stem) ?? "");
  });
  const unnamed = files.filter((file, i) => chosen[i] === "" && !hasKeys(file));
  const open = ports.filter((port) => !chosen.includes(port));
  if (unnamed.length > 1 && open.length > 1) {
    throw new Error(
      `It is unclear what ${unnamed.join(" and ")} are for. ` +
        `Name each file after one of these: ${open.map(plain).join(", ")}.`,
    );
  }
  return chosen;
}
